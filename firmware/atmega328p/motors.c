/* An H-bridge that takes PWM and a direction, and a switch for the suction motor. */
#include <stdlib.h>

#include "board.h"
#include "pins.h"

#define DUTY_PER_STEP ((WHEEL_FULL_DUTY + 1) / 512)

void motors_start(void) {
    /* 9 bits at 16 kHz. Phase-correct, since in the fast mode a duty of 0 still gives a pulse. */
    TCCR1A = 1 << COM1A1 | 1 << COM1B1 | 1 << WGM11;
    TCCR1B = 1 << CS10;
    MAKE_OUTPUT(PIN_LEFT_PWM);
    MAKE_OUTPUT(PIN_RIGHT_PWM);
    MAKE_OUTPUT(PIN_LEFT_BACK);
    MAKE_OUTPUT(PIN_RIGHT_BACK);
    MAKE_OUTPUT(PIN_SUCTION);
}

void motors_follow(const Drive *drive) {
    const int16_t left = drive->wheels[LEFT].duty, right = drive->wheels[RIGHT].duty;
    SET(PIN_LEFT_BACK, left < 0);
    SET(PIN_RIGHT_BACK, right < 0);
    SET(PIN_SUCTION, drive->suction);
    OCR1A = (uint16_t)abs(left) / DUTY_PER_STEP;
    OCR1B = (uint16_t)abs(right) / DUTY_PER_STEP;
}

void motors_off(void) {
    OCR1A = OCR1B = 0;
    SET(PIN_SUCTION, false);
}
