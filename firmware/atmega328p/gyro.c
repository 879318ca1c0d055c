/* An MPU-6050, lying face up, on I2C. No wait here is unbounded: a wire may come loose. */
#include <util/delay.h>
#include <util/twi.h>

#include "board.h"
#include "pins.h"

#define ADDRESS (0x68 << 1)
#define REGISTER_FILTER 0x1A
#define REGISTER_RATE_Z 0x47
#define REGISTER_POWER 0x6B
#define FILTER_42_HZ 3
#define AWAKE_ON_GYRO_CLOCK 1
#define COUNTS_PER_DEG_S 131
#define POWER_UP_MS 100
#define SAMPLE_MS 5
#define SAMPLES_PER_SET_UP 50
#define BUS_HZ 400000
#define MAX_POLLS 250 /* About four bytes' time. */

static bool act(uint8_t control, uint8_t expected_status) {
    TWCR = 1 << TWINT | 1 << TWEN | control;
    for (uint8_t polls = MAX_POLLS; polls; polls--) {
        if (TWCR & 1 << TWINT) return TW_STATUS == expected_status;
    }
    return false;
}

static bool put(uint8_t byte, uint8_t expected_status) {
    TWDR = byte;
    return act(0, expected_status);
}

static bool select_register(uint8_t number) {
    return act(1 << TWSTA, TW_START) && put(ADDRESS | TW_WRITE, TW_MT_SLA_ACK) &&
           put(number, TW_MT_DATA_ACK);
}

/* A reset in mid-byte leaves the gyro holding SDA low, until it has been clocked to the end. */
static void clear_bus(void) {
    TWCR = 0;
    for (uint8_t pulses = 9; pulses && IS_LOW(PIN_SDA); pulses--) {
        SET(PIN_SCL, false);
        MAKE_OUTPUT(PIN_SCL);
        _delay_us(5);
        PULL_UP(PIN_SCL);
        _delay_us(5);
    }
}

static bool release_bus(bool went_well) {
    TWCR = 1 << TWINT | 1 << TWEN | 1 << TWSTO;
    for (uint8_t polls = MAX_POLLS; polls && TWCR & 1 << TWSTO; polls--) {}
    if (!went_well) clear_bus();
    return went_well;
}

static bool write_register(uint8_t number, uint8_t value) {
    return release_bus(select_register(number) && put(value, TW_MT_DATA_ACK));
}

static bool read_rate(int16_t *rate) {
    if (!select_register(REGISTER_RATE_Z) || !act(1 << TWSTA, TW_REP_START) ||
        !put(ADDRESS | TW_READ, TW_MR_SLA_ACK) || !act(1 << TWEA, TW_MR_DATA_ACK)) {
        return false;
    }
    const uint16_t high = TWDR;
    if (!act(0, TW_MR_DATA_NACK)) return false;
    *rate = (int16_t)(high << 8 | TWDR);
    return true;
}

static void set_up(void) {
    write_register(REGISTER_POWER, AWAKE_ON_GYRO_CLOCK);
    write_register(REGISTER_FILTER, FILTER_42_HZ);
}

void gyro_start(void) {
    PULL_UP(PIN_SDA);
    PULL_UP(PIN_SCL);
    TWBR = (F_CPU / BUS_HZ - 16) / 2;
    _delay_ms(POWER_UP_MS);
    set_up();
}

void gyro_each_ms(uint32_t *angle_mdeg) {
    static uint8_t wait_ms, samples;
    static int32_t remainder;
    if (wait_ms--) return;
    wait_ms = SAMPLE_MS - 1;
    int16_t rate = 0;
    release_bus(read_rate(&rate));
    if (++samples == SAMPLES_PER_SET_UP) { /* After a dip in its supply it is asleep again. */
        samples = 0;
        set_up();
    }
    remainder += (int32_t)rate * SAMPLE_MS;
    *angle_mdeg += (uint32_t)(remainder / COUNTS_PER_DEG_S);
    remainder %= COUNTS_PER_DEG_S;
}
