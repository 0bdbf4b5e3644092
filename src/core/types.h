/* The table of sample types. */
#ifndef CONV_CORE_TYPES_H
#define CONV_CORE_TYPES_H

#include <math.h>

#include "conv.h"
#include "kernels/halves.h"

/* X(conv_type, C type, name, lowest, highest). A 64-bit highest is the nearest double below it. */
#define INTEGER_TYPES(X)                                                                           \
    X(CONV_U8, uint8_t, "u8", 0, UINT8_MAX)                                                        \
    X(CONV_U16, uint16_t, "u16", 0, UINT16_MAX)                                                    \
    X(CONV_I16, int16_t, "i16", INT16_MIN, INT16_MAX)                                              \
    X(CONV_U32, uint32_t, "u32", 0, UINT32_MAX)                                                    \
    X(CONV_I32, int32_t, "i32", INT32_MIN, INT32_MAX)                                              \
    X(CONV_I8, int8_t, "i8", INT8_MIN, INT8_MAX)                                                   \
    X(CONV_U64, uint64_t, "u64", 0, 0x1p64 - 2048)                                                 \
    X(CONV_I64, int64_t, "i64", -0x1p63, 0x1p63 - 1024)
#define SAMPLE_TYPES(X)                                                                            \
    INTEGER_TYPES(X)                                                                               \
    X(CONV_F32, float, "f32", -INFINITY, INFINITY)                                                 \
    X(CONV_F64, double, "f64", -INFINITY, INFINITY)

/* C has no type for the two floats of 16 bits, which come last. */
enum { C_TYPE_COUNT = CONV_I64 + 1, TYPE_COUNT = CONV_BF16 + 1 };

typedef struct type_facts {
    const char *name;
    int size;
    double lowest, highest;
} type_facts;

static inline const type_facts *facts_of(conv_type type) {
#define TYPE_ROW(id, c_type, name, lowest, highest) [id] = {name, sizeof(c_type), lowest, highest},
    static const type_facts table[TYPE_COUNT] = {[CONV_F16] = {"f16", 2, -INFINITY, INFINITY},
                                                 [CONV_BF16] = {"bf16", 2, -INFINITY, INFINITY},
                                                 SAMPLE_TYPES(TYPE_ROW)};
#undef TYPE_ROW
    return &table[type];
}

static inline const char *type_name(conv_type type) {
    return facts_of(type)->name;
}

static inline int type_size(conv_type type) {
    return facts_of(type)->size;
}

static inline bool type_is_half(conv_type type) {
    return type == CONV_F16 || type == CONV_BF16;
}

static inline bool type_is_float(conv_type type) {
    return type == CONV_F32 || type == CONV_F64 || type_is_half(type);
}

/* Whether a float32 would round some of its values, so that it takes float64 arithmetic. */
static inline bool type_is_wide(conv_type type) {
    return type_size(type) >= 4 && type != CONV_F32;
}

/* The largest value of an integer type, and opaque alpha in any type. */
static inline double type_full_scale(conv_type type) {
    return type_is_float(type) ? 1 : facts_of(type)->highest;
}

static inline double sample_load(const void *row, conv_type type, int64_t index) {
    switch (type) {
#define LOAD_CASE(id, c_type, ...)                                                                 \
    case id:                                                                                       \
        return (double)((const c_type *)row)[index];
        SAMPLE_TYPES(LOAD_CASE)
#undef LOAD_CASE
    case CONV_F16:
        return f16_value(((const uint16_t *)row)[index]);
    case CONV_BF16:
        return bf16_value(((const uint16_t *)row)[index]);
    }
    return 0;
}

/* For an integer type, `value` is whole and in range. */
static inline void sample_store(void *row, conv_type type, int64_t index, double value) {
    switch (type) {
#define STORE_CASE(id, c_type, ...)                                                                \
    case id:                                                                                       \
        ((c_type *)row)[index] = (c_type)value;                                                    \
        break;
        SAMPLE_TYPES(STORE_CASE)
#undef STORE_CASE
    case CONV_F16:
        ((uint16_t *)row)[index] = f16_bits((float)value);
        break;
    case CONV_BF16:
        ((uint16_t *)row)[index] = bf16_bits((float)value);
        break;
    }
}

/* The value as a type of float holds it. Any other type leaves it alone. */
static inline double type_round_float(conv_type type, double value) {
    return type == CONV_F32    ? (float)value
           : type == CONV_F16  ? f16_value(f16_bits((float)value))
           : type == CONV_BF16 ? bf16_value(bf16_bits((float)value))
                               : value;
}

/* The type's next value after one of its own, upward if `side` is 1 and downward if it is -1. */
static inline double type_next(conv_type type, double value, int side) {
    if (type == CONV_F32)
        return nextafterf((float)value, (float)side * INFINITY);
    if (type_is_half(type) && value != side * (double)INFINITY) {
        uint16_t bits;
        sample_store(&bits, type, 0, value == 0 ? side * 0.0 : value);
        bits += value * side < 0 ? -1 : 1;
        return sample_load(&bits, type, 0);
    }
    double next = nextafter(value, side * (double)INFINITY);
    return type_is_float(type) || fabs(next - value) > 1 ? next : value + side;
}

#endif
