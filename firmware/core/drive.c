#include "drive.h"

#define COMMAND_TIMEOUT_MS 250
#define BEACON_HOLD_MS 30 /* Bridges the gaps between a beacon's bursts. */
#define HAZARDS (FLAG_BUMP | FLAG_CLIFF | FLAG_WHEEL_DROP)

void drive_stop(Drive *drive) {
    wheel_set(&drive->wheels[LEFT], 0);
    wheel_set(&drive->wheels[RIGHT], 0);
    drive->suction = false;
    drive->timeout_left_ms = 0;
}

void drive_command(Drive *drive, int16_t left_mm_s, int16_t right_mm_s, bool suction) {
    const uint8_t hazards = (drive->pressed | drive->unreported) & HAZARDS;
    const bool is_forward = (int32_t)left_mm_s + right_mm_s > 0;
    const bool is_blocked = (hazards & FLAG_WHEEL_DROP) || (hazards && is_forward);
    if (is_blocked) {
        drive_stop(drive);
        return;
    }
    wheel_set(&drive->wheels[LEFT], left_mm_s);
    wheel_set(&drive->wheels[RIGHT], right_mm_s);
    drive->suction = suction;
    drive->timeout_left_ms = left_mm_s || right_mm_s || suction ? COMMAND_TIMEOUT_MS : 0;
}

/* A switch changes once all its recent samples agree. Returns those that have just closed. */
static uint8_t debounce(Drive *drive, uint8_t sample) {
    uint8_t always = HAZARDS, ever = 0;
    for (uint8_t age = 0; age < DEBOUNCE_MS; age++) {
        always &= sample;
        ever |= sample;
        const uint8_t older = drive->recent_switches[age];
        drive->recent_switches[age] = sample;
        sample = older;
    }
    const uint8_t closed = always & (uint8_t)~drive->pressed;
    drive->pressed = (drive->pressed | always) & ever;
    return closed;
}

void drive_each_ms(Drive *drive, const Sensors *sensors) {
    uint8_t reasons_to_stop = debounce(drive, sensors->switches);
    if (drive->timeout_left_ms && --drive->timeout_left_ms == 0) reasons_to_stop |= FLAG_TIMED_OUT;
    if (reasons_to_stop) drive_stop(drive);
    drive->unreported |= reasons_to_stop;

    if (sensors->switches & FLAG_HOME) drive->beacon_left_ms = BEACON_HOLD_MS;
    else if (drive->beacon_left_ms) drive->beacon_left_ms--;

    if (drive->period_left_ms-- == 0) {
        drive->period_left_ms = WHEEL_PERIOD_MS - 1;
        for (uint8_t side = LEFT; side <= RIGHT; side++) {
            wheel_control(&drive->wheels[side], sensors->counts[side], drive->counts_per_m);
        }
    }
}

uint8_t drive_report(Drive *drive) {
    const uint8_t flags = drive->pressed | drive->unreported;
    drive->unreported = 0;
    return drive->beacon_left_ms ? flags | FLAG_HOME : flags;
}
