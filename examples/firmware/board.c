#include "board.h"

#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_DIVIDER REGISTER(0x40004010)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_RELOAD REGISTER(0x40000008)
#define TIMER_CLEAR REGISTER(0x4000000C)
#define TRACE_TIMER_CONTROL REGISTER(0x40001000)
#define TRACE_TIMER_RELOAD REGISTER(0x40001008)
#define INTERRUPT_ENABLE REGISTER(0xE000E100)
#define INTERRUPT_CONTROL REGISTER(0xE000ED04)
#define RESET_CONTROL REGISTER(0xE000ED0C)
#define HANDLER_PRIORITIES REGISTER(0xE000ED20)
#define FAULT_STATUS REGISTER(0xE000ED28)

/* From the linker script. */
extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

void board_write(const void* data, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) {
        while (UART_STATE & 1) continue;
        UART_DATA = ((const unsigned char*)data)[i];
    }
}

void board_print(const char* text) {
    for (; *text != 0; ++text) board_write(text, 1);
}

void board_start_timer(uint32_t hz) {
    TIMER_RELOAD = BOARD_HZ / hz - 1;
    TIMER_CONTROL = 1 << 3 | 1; /* with an interrupt */
    INTERRUPT_ENABLE = 1 << TIMER_IRQ;
}

void board_acknowledge_timer(void) { TIMER_CLEAR = 1; }

void board_request_switch(void) {
    INTERRUPT_CONTROL = 1 << 28; /* PendSV */
    __asm__ volatile("dsb\n isb" : : : "memory");
}

uint32_t board_fault_status(void) { return FAULT_STATUS; }

void board_reset(void) {
    RESET_CONTROL = 0x05FA0004;
    for (;;) continue;
}

void on_reset(void) {
    for (uint32_t *to = data_start, *from = data_image; to != data_end;) *to++ = *from++;
    for (uint32_t* to = bss_start; to != bss_end;) *to++ = 0;
    UART_DIVIDER = BOARD_HZ / 115200;
    UART_CONTROL = 1;
    SYSTICK->reload = 0xFFFFFF; /* a stopwatch for the program, until an RTOS takes it for its tick */
    SYSTICK->value = 0;
    SYSTICK->control = 1 << 2 | 1; /* at the processor's rate, without an interrupt */
    while (SYSTICK->value == 0) continue;
    TRACE_TIMER_RELOAD = UINT32_MAX;
    TRACE_TIMER_VALUE = UINT32_MAX;
    TRACE_TIMER_CONTROL = 1;
    HANDLER_PRIORITIES = 0xFF << 16; /* tasks are switched after all other interrupts */
    main();
    board_reset();
}

__attribute__((naked)) static void on_hard_fault(void) { __asm__("mov r0, sp\n b on_fault"); }

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t* stack;
    void (*exceptions[15])(void);
    void (*interrupts[TIMER_IRQ + 1])(void);
} vectors = {stack_top, {[0] = on_reset, [2] = on_hard_fault, [13] = on_switch}, {[TIMER_IRQ] = on_timer}};
