/* The preprocessor's loop over the fields of an event. */
#ifndef WEFT_DETAIL_EACH_H
#define WEFT_DETAIL_EACH_H

#define WEFT_UNWRAP_(...) __VA_ARGS__

/* clang-format off */
/* WEFT_EACH_(f, name, tuples...) applies f to each tuple. The name is there since C99 has no empty `...`. */
#define WEFT_FIRST_(first, ...) first
#define WEFT_PICK_(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) WEFT_EACH_##count
#define WEFT_EACH_(f, ...) \
    WEFT_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)(f, __VA_ARGS__)
#define WEFT_EACH_0(f, name)
#define WEFT_EACH_1(f, name, x) f x
#define WEFT_EACH_2(f, name, x, ...) f x WEFT_EACH_1(f, name, __VA_ARGS__)
#define WEFT_EACH_3(f, name, x, ...) f x WEFT_EACH_2(f, name, __VA_ARGS__)
#define WEFT_EACH_4(f, name, x, ...) f x WEFT_EACH_3(f, name, __VA_ARGS__)
#define WEFT_EACH_5(f, name, x, ...) f x WEFT_EACH_4(f, name, __VA_ARGS__)
#define WEFT_EACH_6(f, name, x, ...) f x WEFT_EACH_5(f, name, __VA_ARGS__)
#define WEFT_EACH_7(f, name, x, ...) f x WEFT_EACH_6(f, name, __VA_ARGS__)
#define WEFT_EACH_8(f, name, x, ...) f x WEFT_EACH_7(f, name, __VA_ARGS__)
#define WEFT_EACH_9(f, name, x, ...) f x WEFT_EACH_8(f, name, __VA_ARGS__)
#define WEFT_EACH_10(f, name, x, ...) f x WEFT_EACH_9(f, name, __VA_ARGS__)
#define WEFT_EACH_11(f, name, x, ...) f x WEFT_EACH_10(f, name, __VA_ARGS__)
#define WEFT_EACH_12(f, name, x, ...) f x WEFT_EACH_11(f, name, __VA_ARGS__)
#define WEFT_EACH_13(f, name, x, ...) f x WEFT_EACH_12(f, name, __VA_ARGS__)
#define WEFT_EACH_14(f, name, x, ...) f x WEFT_EACH_13(f, name, __VA_ARGS__)
#define WEFT_EACH_15(f, name, x, ...) f x WEFT_EACH_14(f, name, __VA_ARGS__)
#define WEFT_EACH_16(f, name, x, ...) f x WEFT_EACH_15(f, name, __VA_ARGS__)
/* clang-format on */

#endif
