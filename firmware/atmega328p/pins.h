/* All wiring, for an Arduino Uno or Nano. A pin is a port's letter and a bit. */
#ifndef DUSTLOOP_PINS_H
#define DUSTLOOP_PINS_H

#include <avr/io.h>

/* Encoders stay on port D, whose pin-change interrupt counts them. A leads B going forward. */
#define PIN_LEFT_A      D, 2 /* D2 */
#define PIN_LEFT_B      D, 3 /* D3 */
#define PIN_RIGHT_A     D, 4 /* D4 */
#define PIN_RIGHT_B     D, 5 /* D5 */

#define PIN_SUCTION     D, 6 /* D6: high is on */
#define PIN_LEFT_BACK   D, 7 /* D7: high is backward */
#define PIN_RIGHT_BACK  B, 0 /* D8 */
#define PIN_LEFT_PWM    B, 1 /* D9: timer 1 fixes these two */
#define PIN_RIGHT_PWM   B, 2 /* D10 */

/* Low is active. They are pulled up, so one that is not fitted reads as inactive. */
#define PIN_BUMPER      B, 3 /* D11 */
#define PIN_HOME        B, 4 /* D12 */
#define PIN_CLIFF       C, 2 /* A2 */
#define PIN_WHEEL_DROP  C, 3 /* A3 */

#define PIN_SDA         C, 4 /* A4: the chip fixes these two */
#define PIN_SCL         C, 5 /* A5 */

#define ADC_DIRT        0    /* A0: higher is dirtier */
#define ADC_BATTERY     1    /* A1 */
#define BATTERY_FULL_SCALE_MV 20000 /* 5 V, behind 30k over 10k */

/* Each takes two steps, so that a pin's name becomes two arguments. */
#define MASK(...)        MASK_(__VA_ARGS__)
#define IS_LOW(...)      IS_LOW_(__VA_ARGS__)
#define SET(...)         SET_(__VA_ARGS__)
#define MAKE_OUTPUT(...) MAKE_OUTPUT_(__VA_ARGS__)
#define PULL_UP(...)     PULL_UP_(__VA_ARGS__)
#define MASK_(port, bit)        (1 << (bit))
#define IS_LOW_(port, bit)      (!(PIN##port & 1 << (bit)))
#define SET_(port, bit, high)   ((high) ? (PORT##port |= 1 << (bit)) : (PORT##port &= ~(1 << (bit))))
#define PULL_UP_(port, bit)     (DDR##port &= ~(1 << (bit)), PORT##port |= 1 << (bit))
#define MAKE_OUTPUT_(port, bit) (DDR##port |= 1 << (bit))

#endif
