/* The writer for firmware: C99 for GCC or Clang, with no heap, C library or operating system. See docs/firmware.md.
 *
 * It is made of the C files of src/core, and two files of yours on the include path. weft_port.h says what the board
 * has, and weft_events.def declares the events:
 *
 *     WEFT_EVENT(send, "send", WEFT_FIELD(int32, peer), WEFT_STRING(note))
 *
 * Then, from any task, interrupt or CPU, and with nothing to set up:
 *
 *     WEFT_RECORD(send, 1, "halo");
 */
#ifndef WEFT_FIRMWARE_H
#define WEFT_FIRMWARE_H

#include <weft/core.h>
#include <weft/detail/each.h>

/* It defines WEFT_CLOCK_HZ and WEFT_CLOCK_BITS, and declares or defines these:
 *     uint32_t weft_port_clock(void);                         a counter that counts up; uint64_t if it is wider
 *     uintptr_t weft_port_mask(void);                         masks this CPU's interrupts, and returns the old state
 *     void weft_port_unmask(uintptr_t state);
 *     void weft_port_send(const void* data, size_t bytes);    returns when it is done with the data
 *     unsigned weft_port_cpu(void);                           only if WEFT_CPUS is above 1 */
#include "weft_port.h"

/* After the port, which may choose the levels that are compiled in. */
#include <weft/detail/scalars.h>
#include <weft/types.h>

#if !defined(WEFT_CLOCK_HZ) || !defined(WEFT_CLOCK_BITS)
#error "weft_port.h must define WEFT_CLOCK_HZ and WEFT_CLOCK_BITS: the rate and the width of weft_port_clock()"
#endif
#ifndef WEFT_CPUS
#define WEFT_CPUS 1
#endif
#ifndef WEFT_PACKETS
#define WEFT_PACKETS 4 /* for each CPU */
#endif
#ifndef WEFT_PACKET_BYTES
#define WEFT_PACKET_BYTES 1024
#endif
#ifndef WEFT_RING
#define WEFT_RING 0 /* with 1, new packets overwrite the oldest, and none waits to be sent */
#endif
#ifndef WEFT_SEND_TEXT
#define WEFT_SEND_TEXT 0 /* with 1, weft_port_send() is given lines of text */
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* WEFT_RECORD(id, values...) says whether the event was written. If it is compiled out, nothing is evaluated. */
#define WEFT_RECORD(id, ...) weft_may_be_ignored(weft_compiled_##id&& weft_record_##id(__VA_ARGS__))
WEFT_INLINE bool weft_may_be_ignored(bool is_written) { return is_written; }

/* Reads the clock. On some CPU, this or an event must do so at least twice in each period of the counter. */
void weft_tick(void);

/* Sends the description of the events, so that the capture can be read without the ELF file. It sends nothing if
 * the linker script keeps the description out of the target's memory. */
void weft_send_description(void);

/* Sends a copy of every packet in memory, the open ones too. It changes nothing, so a fault handler may call it. */
void weft_send_memory(void);

/* All that a dump must hold. */
extern uint64_t weft_memory[WEFT_CPUS][WEFT_PACKETS][WEFT_PACKET_BYTES / 8];

#if !WEFT_RING
/* Ends this CPU's open packet, so that it can be sent before it is full. */
void weft_flush(void);

/* Sends the packets that wait, of all CPUs, with interrupts enabled. For one task at a time. */
void weft_drain(void);

/* The two halves of weft_drain(), for a transfer that ends later. weft_take_packet() gives the CPU's oldest waiting
 * packet, or null. The packet is valid until weft_release_packet(). */
const void* weft_take_packet(unsigned cpu, size_t* bytes);
void weft_release_packet(unsigned cpu);
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and the names of parameters. */

/* What weft_events.def may hold, besides WEFT_EVENT_AT(level, id, "name", fields...), WEFT_LABEL(set, name, value) and
 * WEFT_ENVIRONMENT(name, "text"). An event has up to 16 fields. `scalar` is one of the names in detail/scalars.h. */
#define WEFT_EVENT(id, ...) WEFT_EVENT_AT(WEFT_LEVEL_INFO, id, __VA_ARGS__)

#define WEFT_FIELD(scalar, name) (name, ONE, weft_kind_##scalar, weft_##scalar##_t, 1, )
#define WEFT_ENUM(scalar, name, set) (name, LABELLED, weft_kind_##scalar, weft_##scalar##_t, 1, set)
#define WEFT_STRING(name) (name, STRING, WEFT_KIND_STRING, char, 1, ) /* a null string is an empty one */
#define WEFT_ARRAY(scalar, name, length) (name, ARRAY, weft_kind_##scalar, weft_##scalar##_t, length, )
/* These two take a pointer and a count. */
#define WEFT_SEQUENCE(scalar, name) (name, SEQUENCE, weft_kind_##scalar, weft_##scalar##_t, 1, )
#define WEFT_BLOB(name) (name, BLOB, WEFT_KIND_HEX, uint8_t, 1, )

/* The rest is machinery. A field is a tuple: (name, form, weft_kind, type of a value, length, label set). */

#define WEFT_PARAMETER_(name, form, kind, type, length, set) , WEFT_PARAMETER_##form(name, type, length)
#define WEFT_PARAMETER_ONE(name, type, length) type name
#define WEFT_PARAMETER_LABELLED WEFT_PARAMETER_ONE
#define WEFT_PARAMETER_STRING(name, type, length) const char* name
#define WEFT_PARAMETER_ARRAY(name, type, length) const type name[length]
#define WEFT_PARAMETER_SEQUENCE(name, type, length) const type *name, size_t weft_count_##name
#define WEFT_PARAMETER_BLOB(name, type, length) const void *name, size_t weft_count_##name

/* WEFT_PARAMETERS_("name", fields...) is `void`, or the parameters without the comma before the first. */
/* clang-format off */
#define WEFT_PARAMETERS_(...) WEFT_PICK_(__VA_ARGS__, SOME, SOME, SOME, SOME, SOME, SOME, SOME, SOME, SOME, SOME, \
                                         SOME, SOME, SOME, SOME, SOME, SOME, NONE, ~)(__VA_ARGS__)
/* clang-format on */
#define WEFT_EACH_NONE(name) void
#define WEFT_EACH_SOME(...) WEFT_WITHOUT_FIRST_(~WEFT_EACH_(WEFT_PARAMETER_, __VA_ARGS__))
#define WEFT_WITHOUT_FIRST_(...) WEFT_REST_(__VA_ARGS__)
#define WEFT_REST_(first, ...) __VA_ARGS__

#define WEFT_EVENT_AT(level, id, ...)                             \
    enum { weft_compiled_##id = (level) <= WEFT_COMPILED_LEVEL }; \
    bool weft_record_##id(WEFT_PARAMETERS_(__VA_ARGS__));
#define WEFT_LABEL(set, name, value)
#define WEFT_ENVIRONMENT(name, text)
#include "weft_events.def"
#undef WEFT_EVENT_AT
#undef WEFT_LABEL
#undef WEFT_ENVIRONMENT

/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __cplusplus
}
#endif

#endif
