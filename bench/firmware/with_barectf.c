/* The least platform that barectf can have. It masks no interrupts, does not widen the counter, and sends each packet
 * from where it was written. */
#include "barectf.h"
#include "driver.h"

static struct barectf_main_ctx context;
static uint64_t packet[PACKET_BYTES / 8];

static CLOCK_TYPE read_clock(__attribute__((unused)) void* data) { return ~SYSTICK->value; }

static int is_backend_full(__attribute__((unused)) void* data) { return 0; }

static void open_packet(__attribute__((unused)) void* data) { barectf_main_open_packet(&context); }

static void close_packet(__attribute__((unused)) void* data) {
    barectf_main_close_packet(&context);
    send_packet(packet, sizeof packet);
}

void start_tracer(void) {
    const struct barectf_platform_callbacks callbacks = {read_clock, is_backend_full, open_packet, close_packet};
    barectf_init(&context, (uint8_t*)packet, sizeof packet, callbacks, NULL);
    open_packet(NULL);
}

void record_five(uint32_t round) {
    barectf_main_trace_tick(&context);
    barectf_main_trace_irq_entry(&context, (uint8_t)round);
    barectf_main_trace_task_switch(&context, round, round + 1);
    barectf_main_trace_sample(&context, 3, (int16_t)round, round);
    barectf_main_trace_message(&context, 1, "sensor ready");
}

void send_full_packets(void) {}

void stop_tracer(void) { close_packet(NULL); }
