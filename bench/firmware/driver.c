/* Times a tracer on SysTick, which under `qemu -icount` counts instructions. The packets then go to the serial line,
 * with the count after them, so that measure.py can check that all events were really written. */
#include "driver.h"

enum { ROUNDS = 400 };

static uint32_t sending_ticks;

static uint32_t ticks_since(uint32_t start) { return (start - SYSTICK->value) & 0xFFFFFF; }

/* The link is not the tracer's cost. */
void send_packet(const void* data, size_t bytes) {
    const uint32_t start = SYSTICK->value;
    board_write(data, bytes);
    sending_ticks += ticks_since(start);
}

int main(void) {
    const uint32_t start = SYSTICK->value;
    start_tracer();
    for (uint32_t round = 0; round < ROUNDS; ++round) {
        record_five(round);
        if (round % 8 == 7) send_full_packets();
    }
    stop_tracer();
    const uint32_t ticks = ticks_since(start) - sending_ticks;
    board_write(&ticks, sizeof ticks);
    return 0;
}

void on_timer(void) {}
void on_switch(void) {}
void on_fault(__attribute__((unused)) const uint32_t* frame) { board_reset(); }
