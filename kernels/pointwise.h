/* A pointwise program: loads, arithmetic and stores that run once for each sample of a box. The
 * host and the device both compile this file. */
#ifndef CONV_KERNELS_POINTWISE_H
#define CONV_KERNELS_POINTWISE_H

/* X(name, arguments, value). Each step of a value is rounded, so the bits are the same everywhere.
 * MINIMUM and MAXIMUM give b for a NaN, and LEAST and GREATEST give NaN. */
#define ARITHMETIC_OPERATIONS(X)                                                                   \
    X(ADD, 2, a + b)                                                                               \
    X(SUBTRACT, 2, a - b)                                                                          \
    X(MULTIPLY, 2, (a * b))                                                                        \
    X(MULTIPLY_GRADIENT, 2, select_real(a == 0, 0, a * b))                                         \
    X(DIVIDE, 2, a / b)                                                                            \
    X(DIVIDE_OR, 3, select_real(b == 0, c, a / b))                                                 \
    X(SCALE, 3, (a * b) + c)                                                                       \
    X(SCALE_ABSOLUTE, 3, fabs((a * b)) + c)                                                        \
    X(ABSOLUTE, 1, fabs(a))                                                                        \
    X(MINIMUM, 2, select_real(a < b, a, b))                                                        \
    X(MAXIMUM, 2, select_real(a > b, a, b))                                                        \
    X(HYPOT, 3, hypot_of_three(a, b, c))                                                           \
    X(GREATER, 2, select_real(a > b, 1, 0))                                                        \
    X(AT_LEAST, 2, select_real(a >= b, 1, 0))                                                      \
    X(EQUAL, 2, select_real(a == b, 1, 0))                                                         \
    X(LEAST, 2, select_real((a < b) | (a != a), a, b))                                             \
    X(GREATEST, 2, select_real((a > b) | (a != a), a, b))                                          \
    X(SQRT, 1, sqrt(a))                                                                            \
    X(EXP, 1, exponential(a))                                                                      \
    X(LOG, 1, logarithm(a))                                                                        \
    X(POWER, 2, raised(a, b))                                                                      \
    X(SIN, 1, sine(a, 0))                                                                          \
    X(COS, 1, sine(a, 1))                                                                          \
    X(ATAN2, 2, arctangent(a, b))                                                                  \
    X(KEEP_HOLES, 3, select_real((b == b) & (c == c), a, NOT_A_NUMBER))                            \
    X(IS_NUMBER, 1, select_real(a == a, 1, 0))                                                     \
    X(COALESCE, 2, select_real(a == a, a, b))                                                      \
    X(SELECT, 3, select_real(a != 0, b, c))                                                        \
    X(SNAP_TO_OPAQUE, 2, select_real(fabs(a - b) <= b * (PRECISE ? 1e-13f : 1e-5f), b, a))         \
    X(SRGB_DECODE, 2, (b * srgb_decode(a / b)))                                                    \
    X(SRGB_ENCODE, 2, (b * srgb_encode(a / b)))

#define OPERATION_CODE(name, ...) OP_##name,
enum { OP_LOAD, OP_STORE, OP_IMPORT, OP_EXPORT, ARITHMETIC_OPERATIONS(OPERATION_CODE) OP_COUNT };

/* These keep a frame within the 4 KiB that CUDA allows a kernel's arguments. */
enum { MOST_VIEWS = 16, MOST_INSTRUCTIONS = 192, MOST_CONSTANTS = 32, MOST_VARIABLES = 32 };

/* The constants follow the variables. */
enum { POINTWISE_REGISTERS = MOST_VARIABLES + MOST_CONSTANTS };

/* An instruction's fields, of FIELD_BITS each:
 *
 *     OPERATION   VALUE     A          B               C
 *     arithmetic  written   argument   argument        argument
 *     OP_LOAD     written   view       nodata          what lies in a constant border
 *     OP_STORE    read      view       stored for NaN  nodata, the value below, the value above
 *     OP_IMPORT   written   number
 *     OP_EXPORT   read      number     view            1 to give 0 where that view lies outside
 *
 * The last two are only for fused.cl. All but views and numbers are registers. FIELD_ONCE is 1 if
 * it serves every channel of a pixel. */
enum { FIELD_OPERATION, FIELD_VALUE, FIELD_A, FIELD_B, FIELD_C, FIELD_ONCE, FIELD_BITS = 6 };
#define FIELD(instruction, field) ((int)((instruction) >> (field)*FIELD_BITS & 63))

/* A view's format. Its type is one of the first four plus a sample's bytes. */
enum {
    UNSIGNED_TYPE = 0,
    SIGNED_TYPE = 16,
    FLOAT_TYPE = 32,
    BFLOAT_TYPE = 48,
    TYPE_BITS = 63,
    BORDER_SHIFT = 6,       /* to a load's conv_border, in three bits */
    HAS_NODATA = 1 << 9,    /* a load makes it NaN, and a store moves valid results off it */
    REPLACES_NAN = 1 << 10, /* with B */
    COUNTS_CLAMPED = 1 << 11,
    COUNTS_NAN = 1 << 12,   /* as clamped */
    STORES_LEAST = 1 << 13, /* of all channels, in the one that it has */
    UPSAMPLES = 1 << 14,    /* a load, by the steps along x, y and z from B on */
    FOLDS = 1 << 15,        /* a load, with the margins before and after each axis from B on */
    STAYS_INSIDE = 1 << 16  /* a load never meets its border, unless it is fused with sums */
};

/* A GPU thread takes so many pixels of a row, a group's size apart. */
enum { THREAD_RUN = 4 };

typedef struct pointwise_view {
    int64_t offset, strides[5]; /* bytes, along x, y, z, channels and items */
    int origin[3], extent[3];   /* of a load: the box's place in the array, and the array's size */
} pointwise_view;

/* What a GPU may build into a kernel. */
typedef struct pointwise_program {
    int instruction_count, constant_count;
    unsigned instructions[MOST_INSTRUCTIONS];
    int formats[MOST_VIEWS];
    int is_precise; /* float64 arithmetic */
} pointwise_program;

/* A float or a double, by its bits: not every device has doubles. */
typedef int64_t real_bits;

typedef struct pointwise_frame {
    pointwise_program program;
    int size[5];        /* of the box */
    int counts_z_first; /* of the rows, instead of y */
    int64_t rows;       /* of all pages of all items */
    pointwise_view views[MOST_VIEWS];
    real_bits constants[MOST_CONSTANTS];
} pointwise_frame;

#endif
