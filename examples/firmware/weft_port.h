/* What Weft needs to know of the board. */
#ifndef WEFT_PORT_H
#define WEFT_PORT_H

#include "application.h" /* the constants that weft_events.def names */
#include "board.h"

#define WEFT_CLOCK_HZ BOARD_HZ
#define WEFT_CLOCK_BITS 32

/* Not SysTick: an RTOS makes that wrap at each of its ticks, and every wrap would count as 2^24 cycles. */
static inline uint32_t weft_port_clock(void) { return ~TRACE_TIMER_VALUE; }

static inline uintptr_t weft_port_mask(void) {
    uintptr_t state;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(state) : : "memory");
    return state;
}

static inline void weft_port_unmask(uintptr_t state) { __asm__ volatile("msr primask, %0" : : "r"(state) : "memory"); }

static inline void weft_port_send(const void* data, size_t bytes) { board_write(data, bytes); }

#endif
