/* A timer wakes a task that takes samples, and that wakes one that averages them. The idle task sends the trace over
 * the serial line that is the console too. Built with WEFT_RING, it sends nothing, and ends in a fault. Built with
 * WITH_FLASH, it takes some samples late; docs/tutorial-rtos.md finds out why. */
#include <weft/firmware.h>

#include "board.h"
#include "tasks.h"

enum { SAMPLE_HZ = 100, SAMPLES = 100 };

static int16_t window[WINDOW_SAMPLES];
static volatile uint16_t samples;

void on_timer(void) {
    WEFT_RECORD(interrupt_enter, TIMER_IRQ);
    board_acknowledge_timer();
    task_wake(TASK_SENSOR);
    WEFT_RECORD(interrupt_exit, TIMER_IRQ);
}

static void sensor(void) {
    for (;; task_sleep()) {
        const int16_t millivolts = (int16_t)(samples * 37 % 200 - 100);
        WEFT_RECORD(sample, samples, millivolts);
        window[samples % WINDOW_SAMPLES] = millivolts;
        if (++samples % WINDOW_SAMPLES == 0) task_wake(TASK_FILTER);
    }
}

#ifdef WITH_FLASH
/* Stands for a flash memory that takes 14 ms to write a page. */
static void save_to_flash(void) {
    task_lock_scheduler();
    WEFT_RECORD(region_enter, "save to flash");
    const uint32_t start = TRACE_TIMER_VALUE;
    while (start - TRACE_TIMER_VALUE < BOARD_HZ / 1000 * 14) continue;
    WEFT_RECORD(region_exit, "save to flash");
    task_unlock_scheduler();
}
#endif

static void filter(void) {
    for (;; task_sleep()) {
        WEFT_RECORD(region_enter, "average");
        int32_t sum = 0;
        for (int i = 0; i < WINDOW_SAMPLES; ++i) sum += window[i];
        WEFT_RECORD(filtered, window, sum / WINDOW_SAMPLES);
        WEFT_RECORD(counter, "mean in mV", sum / WINDOW_SAMPLES);
        WEFT_RECORD(region_exit, "average");
#ifdef WITH_FLASH
        if (samples % 32 == 0) save_to_flash();
#endif
    }
}

/* Stays here, for a debugger to dump the memory. */
void on_fault(const uint32_t* frame) {
    WEFT_RECORD(fault, frame[6], board_fault_status());
    board_print("hard fault\r\n");
    for (;;) __asm__ volatile("wfi");
}

int main(void) {
    board_print("sensor firmware 1.0\r\n");
    WEFT_RECORD(boot, "1.0");
    task_create(TASK_SENSOR, "sensor", sensor);
    task_create(TASK_FILTER, "filter", filter);
    board_start_timer(SAMPLE_HZ);

    for (uint16_t told = 0; told < SAMPLES;) {
        if (samples >= told + 25) {
            board_print("25 more samples\r\n");
            told += 25;
        }
#if !WEFT_RING
        weft_drain();
#endif
    }
#if WEFT_RING
    __builtin_trap();
#else
    weft_flush();
    weft_drain();
    board_print("done\r\n");
    return 0;
#endif
}
