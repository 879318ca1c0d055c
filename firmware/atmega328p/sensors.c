/* Encoders, switches and the two analogue inputs. */
#include <avr/interrupt.h>

#include "board.h"
#include "pins.h"

/* By the last A and B, then the new A and B. A jump over a state counts nothing. */
static const int8_t QUADRATURE_STEPS[16] = {0, -1, 1, 0, 1, 0, 0, -1, -1, 0, 0, 1, 0, 1, -1, 0};

static uint8_t phases[2];
/* Small, to keep the interrupt short. They are emptied each millisecond. */
static volatile int16_t new_counts[2];

static inline __attribute__((always_inline)) void count(uint8_t side, bool a, bool b) {
    uint8_t phase = (uint8_t)(phases[side] << 2) & 0xF;
    if (a) phase |= 2;
    if (b) phase |= 1;
    phases[side] = phase;
    new_counts[side] += QUADRATURE_STEPS[phase];
}

ISR(PCINT2_vect) {
    const uint8_t levels = PIND;
    count(LEFT, levels & MASK(PIN_LEFT_A), levels & MASK(PIN_LEFT_B));
    count(RIGHT, levels & MASK(PIN_RIGHT_A), levels & MASK(PIN_RIGHT_B));
}

static void convert(uint8_t channel) {
    ADMUX = 1 << REFS0 | channel;
    ADCSRA = 1 << ADEN | 1 << ADSC | 1 << ADPS2 | 1 << ADPS1 | 1 << ADPS0;
}

void sensors_start(void) {
    const uint8_t encoders =
        MASK(PIN_LEFT_A) | MASK(PIN_LEFT_B) | MASK(PIN_RIGHT_A) | MASK(PIN_RIGHT_B);
    PORTD |= encoders;
    PCMSK2 = encoders;
    PCICR = 1 << PCIE2;
    PULL_UP(PIN_BUMPER);
    PULL_UP(PIN_HOME);
    PULL_UP(PIN_CLIFF);
    PULL_UP(PIN_WHEEL_DROP);
    convert(ADC_DIRT);
}

void sensors_each_ms(Sensors *sensors) {
    for (uint8_t side = LEFT; side <= RIGHT; side++) {
        cli();
        const int16_t counts = new_counts[side];
        new_counts[side] = 0;
        sei();
        sensors->counts[side] += (uint32_t)(int32_t)counts;
    }

    sensors->switches = (IS_LOW(PIN_BUMPER) ? FLAG_BUMP : 0) | (IS_LOW(PIN_HOME) ? FLAG_HOME : 0) |
                        (IS_LOW(PIN_CLIFF) ? FLAG_CLIFF : 0) |
                        (IS_LOW(PIN_WHEEL_DROP) ? FLAG_WHEEL_DROP : 0);

    if (ADCSRA & 1 << ADSC) return; /* Still converting, as when catching up on a millisecond. */
    if ((ADMUX & 0xF) == ADC_DIRT) {
        sensors->dirt_level = ADC;
        convert(ADC_BATTERY);
    } else {
        sensors->battery_mv = (uint16_t)(ADC * (BATTERY_FULL_SCALE_MV * 64UL) >> 16);
        convert(ADC_DIRT);
    }
}
