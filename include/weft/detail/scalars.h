/* The scalars that the C macros take. Each name x has a type weft_x_t and a constant weft_kind_x. */
#ifndef WEFT_DETAIL_SCALARS_H
#define WEFT_DETAIL_SCALARS_H

#include <stdbool.h>
#include <weft/types.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): an argument is a type. */
#define WEFT_DEFINE_SCALAR_(scalar, kind, type) \
    typedef type weft_##scalar##_t;             \
    enum { weft_kind_##scalar = WEFT_KIND_##kind }
WEFT_DEFINE_SCALAR_(int8, SIGNED, int8_t);
WEFT_DEFINE_SCALAR_(int16, SIGNED, int16_t);
WEFT_DEFINE_SCALAR_(int32, SIGNED, int32_t);
WEFT_DEFINE_SCALAR_(int64, SIGNED, int64_t);
WEFT_DEFINE_SCALAR_(uint8, UNSIGNED, uint8_t);
WEFT_DEFINE_SCALAR_(uint16, UNSIGNED, uint16_t);
WEFT_DEFINE_SCALAR_(uint32, UNSIGNED, uint32_t);
WEFT_DEFINE_SCALAR_(uint64, UNSIGNED, uint64_t);
WEFT_DEFINE_SCALAR_(hex8, HEX, uint8_t);
WEFT_DEFINE_SCALAR_(hex16, HEX, uint16_t);
WEFT_DEFINE_SCALAR_(hex32, HEX, uint32_t);
WEFT_DEFINE_SCALAR_(hex64, HEX, uint64_t);
WEFT_DEFINE_SCALAR_(float, FLOAT, float);
WEFT_DEFINE_SCALAR_(double, FLOAT, double);
WEFT_DEFINE_SCALAR_(bool, BOOL, bool);
WEFT_DEFINE_SCALAR_(pointer, HEX, const void*);
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
