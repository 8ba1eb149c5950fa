/* What the driver asks of each tracer, and gives it. */
#ifndef DRIVER_H
#define DRIVER_H

#include "board.h"

#define PACKET_BYTES 1024

void start_tracer(void);
void record_five(uint32_t round);
/* Called after every eight rounds, as from an idle task. */
void send_full_packets(void);
/* Sends the rest. */
void stop_tracer(void);

void send_packet(const void* data, size_t bytes);

#endif
