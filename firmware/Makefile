# Needs Debian's gcc-avr and avr-libc.
BUILD ?= build
HEX ?= dustloop.hex
SOURCES := $(sort $(wildcard core/*.c atmega328p/*.c))
CFLAGS := -std=c99 -mmcu=atmega328p -DF_CPU=16000000UL -O2 -flto -Wall -Wextra -Werror -Icore

$(HEX): $(BUILD)/dustloop.elf
	avr-objcopy -O ihex -R .eeprom $< $@
	avr-size $<

$(BUILD)/dustloop.elf: $(SOURCES) $(wildcard core/*.h atmega328p/*.h) Makefile
	mkdir -p $(BUILD)
	avr-gcc $(CFLAGS) $(SOURCES) -o $@
