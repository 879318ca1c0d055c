/* The motors, and every reason to stop them. Knows nothing of hosts or registers. */
#ifndef DUSTLOOP_DRIVE_H
#define DUSTLOOP_DRIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "wheel.h"

/* As in a reading on the wire. */
enum { FLAG_BUMP = 1, FLAG_HOME = 2, FLAG_TIMED_OUT = 4, FLAG_CLIFF = 8, FLAG_WHEEL_DROP = 16 };
enum { LEFT, RIGHT };

/* Totals are unsigned, so that they wrap. */
typedef struct {
    uint32_t counts[2];
    uint32_t gyro_mdeg;
    uint16_t dirt_level;
    uint16_t battery_mv;
    uint8_t switches; /* The flags of those that are active this instant, bounce and all. */
} Sensors;

#define DEBOUNCE_MS 4

/* Start it zeroed. A port reads `wheels[].duty` and `suction`, and sets its pins by them. */
typedef struct {
    Wheel wheels[2];
    bool suction;
    int32_t counts_per_m;
    uint8_t timeout_left_ms;
    uint8_t period_left_ms;
    uint8_t beacon_left_ms;
    uint8_t recent_switches[DEBOUNCE_MS];
    uint8_t pressed;
    uint8_t unreported;
} Drive;

void drive_command(Drive *drive, int16_t left_mm_s, int16_t right_mm_s, bool suction);
void drive_stop(Drive *drive);
void drive_each_ms(Drive *drive, const Sensors *sensors);

/* The flags for a reading. What has come and gone since the last one is in them once. */
uint8_t drive_report(Drive *drive);

#endif
