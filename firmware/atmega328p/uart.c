/* 115200 baud, 8N1, through two rings, so that the main loop never waits. */
#include <avr/interrupt.h>

#include "board.h"

#define BAUD 115200
#define RING_BYTES 128 /* Divides 256, so that the indices may simply wrap. */

typedef struct {
    volatile uint8_t bytes[RING_BYTES];
    volatile uint8_t put, taken;
} Ring;

static Ring incoming, outgoing;

static inline __attribute__((always_inline)) uint8_t room_in(const Ring *ring) {
    return RING_BYTES - (uint8_t)(ring->put - ring->taken);
}

ISR(USART_RX_vect) {
    const uint8_t byte = UDR0;
    if (room_in(&incoming)) incoming.bytes[incoming.put++ % RING_BYTES] = byte;
}

ISR(USART_UDRE_vect) {
    if (outgoing.put == outgoing.taken) UCSR0B &= (uint8_t)~(1 << UDRIE0);
    else UDR0 = outgoing.bytes[outgoing.taken++ % RING_BYTES];
}

void uart_start(void) {
    UCSR0A = 1 << U2X0;
    UBRR0 = (F_CPU / 8 + BAUD / 2) / BAUD - 1;
    UCSR0B = 1 << RXCIE0 | 1 << RXEN0 | 1 << TXEN0;
}

bool uart_has_byte(void) {
    return incoming.put != incoming.taken;
}

uint8_t uart_take_byte(void) {
    const uint8_t byte = incoming.bytes[incoming.taken % RING_BYTES];
    incoming.taken++;
    return byte;
}

void uart_send(const uint8_t *line, uint8_t length) {
    if (length > room_in(&outgoing)) return;
    uint8_t put = outgoing.put;
    while (length--) outgoing.bytes[put++ % RING_BYTES] = *line++;
    outgoing.put = put;
    UCSR0B |= 1 << UDRIE0;
}
