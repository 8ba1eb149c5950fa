#include <weft/firmware.h>

void start_tracer(void) {}

void record_five(uint32_t round) {
    WEFT_RECORD(tick);
    WEFT_RECORD(irq_entry, (uint8_t)round);
    WEFT_RECORD(task_switch, round, round + 1);
    WEFT_RECORD(sample, 3, (int16_t)round, round);
    WEFT_RECORD(message, 1, "sensor ready");
}

void send_full_packets(void) { weft_drain(); }

void stop_tracer(void) {
    weft_flush();
    weft_drain();
}
