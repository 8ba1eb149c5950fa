#ifndef WEFT_PORT_H
#define WEFT_PORT_H

#include "driver.h"

#define WEFT_CLOCK_HZ BOARD_HZ
#define WEFT_CLOCK_BITS 24
#define WEFT_PACKET_BYTES PACKET_BYTES

static inline uint32_t weft_port_clock(void) { return ~SYSTICK->value; }

static inline uintptr_t weft_port_mask(void) {
    uintptr_t state;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(state) : : "memory");
    return state;
}

static inline void weft_port_unmask(uintptr_t state) { __asm__ volatile("msr primask, %0" : : "r"(state) : "memory"); }

#define weft_port_send send_packet

#endif
