/* Holding one wheel at a speed. */
#ifndef DUSTLOOP_WHEEL_H
#define DUSTLOOP_WHEEL_H

#include <stdint.h>

#define WHEEL_PERIOD_MS 10
#define WHEEL_FULL_DUTY 1023

typedef struct {
    int16_t wanted_mm_s;
    int16_t duty; /* Positive is forward. */
    int32_t behind_um;
    uint32_t last_counts;
} Wheel;

/* Call once a period, with the encoder's running total. */
void wheel_control(Wheel *wheel, uint32_t counts, int32_t counts_per_m);

/* A speed of 0 cuts the power at once, and forgets any distance owed. */
void wheel_set(Wheel *wheel, int16_t speed_mm_s);

#endif
