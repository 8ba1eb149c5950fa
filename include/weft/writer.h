/* The writer for C99 (with GCC or Clang). See docs/writing-c.md.
 *
 *     WEFT_EVENT(send, "send", WEFT_FIELD(int32, peer), WEFT_STRING(note))
 *
 *     weft_trace* trace = weft_open("run.ctf", NULL, NULL);
 *     weft_stream* stream = weft_open_stream(trace, rank, NULL);
 *     WEFT_RECORD(send, stream, 1, "halo");
 */
#ifndef WEFT_WRITER_H
#define WEFT_WRITER_H

#include <weft/detail/each.h>
#include <weft/detail/scalars.h>
#include <weft/trace.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and the names of parameters. */

/* WEFT_EVENT(id, "name", fields...) declares an event with up to 16 fields, at file scope or in a header. */
#define WEFT_EVENT(id, ...) WEFT_EVENT_AT(WEFT_LEVEL_INFO, id, __VA_ARGS__)

#define WEFT_EVENT_AT(level, id, ...)                                                                                  \
    enum { weft_compiled_##id = (level) <= WEFT_COMPILED_LEVEL };                                                      \
    static const weft_field weft_fields_##id[] = {WEFT_EACH_(WEFT_DESCRIBE_, __VA_ARGS__){0, WEFT_TYPE_uint8}};        \
    static weft_event weft_event_##id = {                                                                              \
        WEFT_FIRST_(__VA_ARGS__, ~), weft_fields_##id, sizeof weft_fields_##id / sizeof(weft_field) - 1, level, 0, 0}; \
    __attribute__((constructor, no_instrument_function)) static void weft_register_##id(void) {                        \
        if (weft_compiled_##id) weft_register(&weft_event_##id);                                                       \
    }                                                                                                                  \
    WEFT_INLINE bool weft_record_##id(const uint64_t* weft_time_,                                                      \
                                      weft_stream* weft_stream_ WEFT_EACH_(WEFT_PARAMETERS_, __VA_ARGS__)) {           \
        uint64_t weft_bytes_ = 0;                                                                                      \
        WEFT_EACH_(WEFT_MEASURE_, __VA_ARGS__)                                                                         \
        weft_slot weft_slot_ = weft_begin(weft_stream_, &weft_event_##id, weft_bytes_, weft_time_);                    \
        if (!weft_slot_.at) return false;                                                                              \
        WEFT_EACH_(WEFT_WRITE_, __VA_ARGS__)                                                                           \
        weft_commit(weft_slot_);                                                                                       \
        return true;                                                                                                   \
    }

#define WEFT_ENABLED(id) (weft_compiled_##id && weft_is_enabled(&weft_event_##id))

/* WEFT_RECORD(id, stream, values...) says whether the event was written. If it is disabled, nothing is evaluated. */
#define WEFT_RECORD(id, ...) WEFT_CHECKED_(WEFT_ENABLED(id) && weft_record_##id((const uint64_t*)0, __VA_ARGS__))

/* WEFT_RECORD_AT(id, ns, stream, values...) is the same at a given time. */
#define WEFT_RECORD_AT(id, ns, ...)                             \
    WEFT_CHECKED_(WEFT_ENABLED(id) && ({                        \
                      const uint64_t weft_ns_ = (ns);           \
                      weft_record_##id(&weft_ns_, __VA_ARGS__); \
                  }))

/* The fields. `scalar` is one of the names in the table below. Sequences, blobs and counted text take two values: a
 * pointer and a count. A null string is an empty one. */
#define WEFT_FIELD(scalar, name) WEFT_SCALAR_(name, (WEFT_TYPE_##scalar), weft_##scalar##_t)

/* `labels` is an array of weft_label. `scalar` is an integer. */
#define WEFT_ENUM(scalar, name, labels)                                                        \
    WEFT_SCALAR_(name,                                                                         \
                 ({(weft_kind)weft_kind_##scalar, 8 * sizeof(weft_##scalar##_t), 0, 0, labels, \
                   sizeof(labels) / sizeof(weft_label)}),                                      \
                 weft_##scalar##_t)

#define WEFT_STRING(name)                                                                                            \
    (#name, ({WEFT_KIND_STRING, 0, 0, 0, 0, 0}), (const char* name),                                                 \
     (const size_t weft_length_##name = (name) ? __builtin_strlen(name) : 0; weft_bytes_ += weft_length_##name + 1), \
     (weft_put_string(weft_slot_.at, name, weft_length_##name)))

#define WEFT_ARRAY(scalar, name, length)                                                                       \
    (#name, ({WEFT_KIND_ARRAY, length, &weft_type_##scalar, 0, 0, 0}), (const weft_##scalar##_t name[length]), \
     (weft_bytes_ += (length) * sizeof *(name)), (weft_put(weft_slot_.at, name, (length) * sizeof *(name))))

#define WEFT_SEQUENCE(scalar, name) \
    WEFT_COUNTED_(name, ({WEFT_KIND_SEQUENCE, 0, &weft_type_##scalar, 0, 0, 0}), weft_##scalar##_t, sizeof *(name))
#define WEFT_BLOB(name) WEFT_COUNTED_(name, ({WEFT_KIND_BLOB, 0, 0, 0, 0, 0}), void, 1)
#define WEFT_UTF8(name) WEFT_COUNTED_(name, ({WEFT_KIND_UTF8, 0, 0, 0, 0, 0}), char, 1)

/* A structure with the weft_fields in the array `members`, recorded from a `const type*` by two functions:
 *     uint64_t size(const type*);
 *     unsigned char* write(unsigned char* at, const type*);    returns `at` plus the size */
#define WEFT_STRUCT(type, name, members, size, write)                                                         \
    (#name, ({WEFT_KIND_STRUCT, sizeof(members) / sizeof(weft_field), 0, members, 0, 0}), (const type* name), \
     (weft_bytes_ += size(name)), (write(weft_slot_.at, name)))

/* The scalars. WEFT_TYPE_x is an initializer for a weft_type. */
#define WEFT_TYPE_int8 WEFT_NUMBER_(SIGNED, 8)
#define WEFT_TYPE_int16 WEFT_NUMBER_(SIGNED, 16)
#define WEFT_TYPE_int32 WEFT_NUMBER_(SIGNED, 32)
#define WEFT_TYPE_int64 WEFT_NUMBER_(SIGNED, 64)
#define WEFT_TYPE_uint8 WEFT_NUMBER_(UNSIGNED, 8)
#define WEFT_TYPE_uint16 WEFT_NUMBER_(UNSIGNED, 16)
#define WEFT_TYPE_uint32 WEFT_NUMBER_(UNSIGNED, 32)
#define WEFT_TYPE_uint64 WEFT_NUMBER_(UNSIGNED, 64)
#define WEFT_TYPE_hex8 WEFT_NUMBER_(HEX, 8)
#define WEFT_TYPE_hex16 WEFT_NUMBER_(HEX, 16)
#define WEFT_TYPE_hex32 WEFT_NUMBER_(HEX, 32)
#define WEFT_TYPE_hex64 WEFT_NUMBER_(HEX, 64)
#define WEFT_TYPE_float WEFT_NUMBER_(FLOAT, 32)
#define WEFT_TYPE_double WEFT_NUMBER_(FLOAT, 64)
#define WEFT_TYPE_bool WEFT_NUMBER_(BOOL, 8)
#define WEFT_TYPE_pointer WEFT_NUMBER_(HEX, 8 * sizeof(void*))

/* The rest is machinery. */

#define WEFT_NUMBER_(kind, bits) \
    { WEFT_KIND_##kind, bits, 0, 0, 0, 0 }
#define WEFT_DEFINE_TYPE_(scalar) __attribute__((unused)) static const weft_type weft_type_##scalar = WEFT_TYPE_##scalar
WEFT_DEFINE_TYPE_(int8);
WEFT_DEFINE_TYPE_(int16);
WEFT_DEFINE_TYPE_(int32);
WEFT_DEFINE_TYPE_(int64);
WEFT_DEFINE_TYPE_(uint8);
WEFT_DEFINE_TYPE_(uint16);
WEFT_DEFINE_TYPE_(uint32);
WEFT_DEFINE_TYPE_(uint64);
WEFT_DEFINE_TYPE_(hex8);
WEFT_DEFINE_TYPE_(hex16);
WEFT_DEFINE_TYPE_(hex32);
WEFT_DEFINE_TYPE_(hex64);
WEFT_DEFINE_TYPE_(float);
WEFT_DEFINE_TYPE_(double);
WEFT_DEFINE_TYPE_(bool);
WEFT_DEFINE_TYPE_(pointer);

/* A field is a tuple: (name, (weft_type), (parameters), (statements that measure it), (expression that writes it)). */
#define WEFT_SCALAR_(name, description, type) \
    (#name, description, (type name), (weft_bytes_ += sizeof(type)), (weft_put(weft_slot_.at, &(name), sizeof(type))))
#define WEFT_COUNTED_(name, description, type, element_bytes)                \
    (#name, description, (const type* name, size_t weft_count_##name),       \
     (weft_bytes_ += weft_sequence_bytes(weft_count_##name, element_bytes)), \
     (weft_put(weft_put_count(weft_slot_.at, weft_count_##name), name, weft_count_##name * (element_bytes))))

#define WEFT_DESCRIBE_(name, description, parameters, measure, write) {name, WEFT_UNWRAP_ description},
#define WEFT_PARAMETERS_(name, description, parameters, measure, write) , WEFT_UNWRAP_ parameters
#define WEFT_MEASURE_(name, description, parameters, measure, write) WEFT_UNWRAP_ measure;
#define WEFT_WRITE_(name, description, parameters, measure, write) weft_slot_.at = write;

/* C only warns of most wrong arguments. C++ refuses them by itself, and does not know these options. */
/* clang-format off */
#ifdef __cplusplus
#define WEFT_CHECKED_(call) __extension__({ const bool weft_written_ = call; weft_written_; })
#else
#define WEFT_CHECKED_(call) __extension__({                                   \
    _Pragma("GCC diagnostic push")                                            \
    _Pragma("GCC diagnostic error \"-Wint-conversion\"")                      \
    _Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")          \
    const bool weft_written_ __attribute__((unused)) = call;                  \
    _Pragma("GCC diagnostic pop")                                             \
    weft_written_; })
#endif
/* clang-format on */

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
