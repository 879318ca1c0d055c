/* The core on this machine. For each line of input it prints the frame that it read, or a dash. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "device.h"

static Device device;
static long readings;

static uint32_t draw(void) {
    return (uint32_t)rand() << 17 ^ (uint32_t)rand();
}

static void check_reply(const uint8_t *line, uint8_t length) {
    FrameReader reader = {0};
    Frame frame;
    for (uint8_t at = 0; at < length; at++) {
        assert(frame_read(&reader, line[at], &frame) == (at == length - 1));
    }
    readings += frame.kind == 'R';
}

/* A stranger's frames seldom guess the session, so say each again as its owner. */
static void repeat_in_session(Frame frame) {
    uint8_t line[FRAME_MAX_ENCODED_BYTES];
    if (frame.kind == 'D' || frame.kind == 'K') frame.fields[0] = device.session;
    const uint8_t length = frame_write(&frame, line);
    for (uint8_t at = 0; at < length; at++) device_receive(&device, line[at]);
}

static void pass_a_millisecond(void) {
    static Sensors sensors;
    sensors.counts[draw() % 2] += draw() >> draw() % 32;
    sensors.gyro_mdeg = draw();
    if (draw() % 50 == 0) sensors.switches = draw() & draw() & draw() & ~FLAG_TIMED_OUT;
    device_each_ms(&device, &sensors);
    for (int side = LEFT; side <= RIGHT; side++) {
        const int16_t duty = device.drive.wheels[side].duty;
        assert(abs(duty) <= WHEEL_FULL_DUTY);
        assert(!duty || (!device.closed_for && !(device.drive.pressed & FLAG_WHEEL_DROP)));
    }
}

int main(void) {
    FrameReader reader = {0};
    device_start(&device, 1, check_reply);
    for (int byte; (byte = getchar()) != EOF;) {
        Frame frame;
        uint8_t line[FRAME_MAX_ENCODED_BYTES];
        device_receive(&device, byte);
        if (frame_read(&reader, byte, &frame)) {
            fwrite(line, 1, frame_write(&frame, line), stdout);
            repeat_in_session(frame);
        } else if (byte == '\n') {
            puts("-");
        }
        if (byte == '\n') pass_a_millisecond();
    }
    fprintf(stderr, "%ld\n", readings);
}
