#include <avr/cpufunc.h>
#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "board.h"
#include "device.h"

#define MAX_OVERDUE_MS 10

static volatile uint8_t overdue_ms;

/* A hung main loop loses the motors here at once, long before the watchdog restarts it. */
ISR(TIMER2_COMPA_vect) {
    if (overdue_ms < MAX_OVERDUE_MS) overdue_ms++;
    else motors_off();
}

static void clock_start(void) {
    TCCR2A = 1 << WGM21;
    TCCR2B = 1 << CS22;
    OCR2A = F_CPU / 64 / 1000 - 1;
    TIMSK2 = 1 << OCIE2A;
}

/* The bootloader hides the cause of a reset, so hosts learn of one from this number. */
static uint16_t count_boot(void) {
    uint16_t *const place = 0;
    const uint16_t boot = eeprom_read_word(place) + 1;
    eeprom_update_word(place, boot);
    return boot;
}

/* Sleeps until there is work. True if a millisecond is due. */
static bool wait_for_work(void) {
    cli();
    while (!overdue_ms && !uart_has_byte()) {
        sei(); /* The next instruction runs before any interrupt, so no wake-up is missed. */
        sleep_cpu();
        _NOP(); /* simavr takes a pending interrupt one instruction later than the chip does. */
        cli();
    }
    const bool is_due = overdue_ms;
    overdue_ms -= is_due;
    sei();
    return is_due;
}

int main(void) {
    static Device device;
    static Sensors sensors;

    MCUSR = 0;
    wdt_enable(WDTO_500MS);
    motors_start();
    device_start(&device, count_boot(), uart_send);
    sensors_start();
    gyro_start();
    uart_start();
    clock_start();
    set_sleep_mode(SLEEP_MODE_IDLE);
    sleep_enable();

    for (;;) {
        if (wait_for_work()) {
            sensors_each_ms(&sensors);
            gyro_each_ms(&sensors.gyro_mdeg);
            device_each_ms(&device, &sensors);
            motors_follow(&device.drive);
            wdt_reset();
        } else {
            device_receive(&device, uart_take_byte());
        }
    }
}
