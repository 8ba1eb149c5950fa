/* The size and the instructions of this are taken off the others'. */
#include "driver.h"

void start_tracer(void) {}
void record_five(__attribute__((unused)) uint32_t round) {}
void send_full_packets(void) {}
void stop_tracer(void) {}
