/* The ATmega328P's peripherals, as main.c uses them. */
#ifndef DUSTLOOP_BOARD_H
#define DUSTLOOP_BOARD_H

#include "drive.h"

void motors_start(void);
void motors_follow(const Drive *drive);
void motors_off(void);

void sensors_start(void);
void sensors_each_ms(Sensors *sensors);

/* With no gyro fitted, the angle stays 0. */
void gyro_start(void);
void gyro_each_ms(uint32_t *angle_mdeg);

void uart_start(void);
bool uart_has_byte(void);
uint8_t uart_take_byte(void);
void uart_send(const uint8_t *line, uint8_t length);

#endif
