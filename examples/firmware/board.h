/* Arm's MPS2 board with the AN385 image: a Cortex-M3, as `qemu-system-arm -M mps2-an385` has it. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

#define BOARD_HZ 25000000
#define TIMER_IRQ 8

struct systick {
    uint32_t control, reload, value;
};

/* NOLINTBEGIN(performance-no-int-to-ptr) */
#define SYSTICK ((volatile struct systick*)0xE000E010)
#define REGISTER(address) (*(volatile uint32_t*)(address))
/* NOLINTEND(performance-no-int-to-ptr) */

/* The second timer, which counts down through all 32 bits at BOARD_HZ. Only the trace uses it. */
#define TRACE_TIMER_VALUE REGISTER(0x40001004)

void board_write(const void* data, size_t bytes);
void board_print(const char* text);
void board_start_timer(uint32_t hz);
void board_acknowledge_timer(void);
void board_request_switch(void);
uint32_t board_fault_status(void);
__attribute__((noreturn)) void board_reset(void);

/* What the board calls. `frame` is what the processor stacked. */
int main(void);
void on_timer(void);
void on_switch(void);
void on_fault(const uint32_t* frame);

#endif
