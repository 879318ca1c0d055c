#include "wheel.h"

/* For a geared motor that runs free at about 0.7 m/s. The last term makes up for a different one. */
#define DUTY_AGAINST_FRICTION 50
#define DUTY_PER_2_MM_S 3
#define DUTY_PER_MM_S_TOO_SLOW 5
#define UM_BEHIND_PER_DUTY 32

#define MAX_COUNTS_PER_PERIOD 2000 /* Keeps the arithmetic within 32 bits. */
#define MAX_ERROR_UM 20000

static int32_t clamp(int32_t value, int32_t limit) {
    return value > limit ? limit : value < -limit ? -limit : value;
}

void wheel_control(Wheel *wheel, uint32_t counts, int32_t counts_per_m) {
    const int32_t turned = clamp((int32_t)(counts - wheel->last_counts), MAX_COUNTS_PER_PERIOD);
    const int32_t wanted_mm_s = wheel->wanted_mm_s;
    wheel->last_counts = counts;
    if (wanted_mm_s == 0) return;

    const int32_t travel_um = turned * 1000000 / counts_per_m;
    const int32_t short_um = clamp(wanted_mm_s * WHEEL_PERIOD_MS - travel_um, MAX_ERROR_UM);
    wheel->behind_um = clamp(wheel->behind_um + short_um, MAX_ERROR_UM);

    int32_t duty = clamp(wanted_mm_s * DUTY_AGAINST_FRICTION, DUTY_AGAINST_FRICTION);
    duty += wanted_mm_s * DUTY_PER_2_MM_S / 2;
    duty += short_um / (WHEEL_PERIOD_MS / DUTY_PER_MM_S_TOO_SLOW);
    duty += wheel->behind_um / UM_BEHIND_PER_DUTY;
    wheel->duty = (int16_t)clamp(duty, WHEEL_FULL_DUTY);
}

void wheel_set(Wheel *wheel, int16_t speed_mm_s) {
    wheel->wanted_mm_s = speed_mm_s;
    if (speed_mm_s == 0) wheel->behind_um = wheel->duty = 0;
}
