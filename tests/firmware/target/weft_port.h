/* A board whose time and CPU the scenarios set. */
#ifndef WEFT_PORT_H
#define WEFT_PORT_H

#include <stddef.h>
#include <stdint.h>

#ifndef WEFT_CLOCK_HZ
#define WEFT_CLOCK_HZ 1000000
#endif
#ifndef WEFT_CLOCK_BITS
#define WEFT_CLOCK_BITS 32
#endif
#define WEFT_PACKET_BYTES 512

uint64_t weft_port_clock(void);
uintptr_t weft_port_mask(void);
void weft_port_unmask(uintptr_t state);
void weft_port_send(const void* data, size_t bytes);
unsigned weft_port_cpu(void);

#endif
