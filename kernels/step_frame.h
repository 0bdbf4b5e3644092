/* What the host passes to a step. Both sides compile this file. */
#ifndef CONV_KERNELS_STEP_FRAME_H
#define CONV_KERNELS_STEP_FRAME_H

/* A GPU thread takes STEP_RUN pixels of a row, a group's size apart. */
enum { STEP_OPERANDS = 6, STEP_AXES = 5, STEP_RUN = 4 };

enum { STEP_LOAD, STEP_FINISH, STEP_COMPARE, STEP_CORRECT };

/* Operand 0 is written. A load reads SOURCE. A finish reads the sums, and as SOURCE what the load
 * made of the samples under its outputs. */
enum { TARGET, SOURCE, FIRST_SUM };

/* A deconvolution's steps also read their TARGET. To compare, SOURCE is the image. */
enum { CORRECTION = SOURCE, COVERAGE, LAST_ESTIMATE };

/* Below this share of the PSF, the image tells less of a place than a transform's rounding does. */
#define LEAST_COVERAGE 1e-5f

/* A step's flags. */
enum {
    HAS_MISSING = 1 << 0, /* NaN is missing, and so is `nodata` */
    HAS_MASK = 1 << 1,    /* in the channel after the last */
    HAS_ALPHA = 1 << 2,   /* in the last channel */
    HAS_WEIGHTS = 1 << 3, /* a loaded sample is a pair: itself times its weight, and that weight */
    WEIGHS_BY_ALPHA = 1 << 4,
    KEEPS_ALPHA = 1 << 5,
    KEEPS_HOLES = 1 << 6,
    IS_SRGB = 1 << 7,
    TAKES_HYPOT = 1 << 8,
    TAKES_ABSOLUTE = 1 << 9,
    SKIPS_MISSING = 1 << 10, /* by giving it no weight */
    HAS_MOMENTUM = 1 << 11
};

/* An operand's type is one of these plus its size in bytes. */
enum { UNSIGNED_TYPE = 0, SIGNED_TYPE = 16, FLOAT_TYPE = 32 };

typedef struct operand {
    int64_t offset, strides[STEP_AXES]; /* bytes, along x, y, z, channels and items */
    int64_t type;
} operand;

/* A float or a double, by its bits: not every device has doubles. */
typedef int64_t real_bits;

typedef struct step_frame {
    int kind, flags, border, sums;
    int64_t size[STEP_AXES]; /* of the work */
    int64_t rows;            /* of all pages of all items */
    operand operands[STEP_OPERANDS];
    int origin[3],
        extent[3];    /* of a load: the target's place in the source, and the source's size */
    real_bits nodata; /* a finish stores this for NaN, and moves valid results off it */
    real_bits white, border_colour, border_alpha;
    real_bits gains[STEP_OPERANDS - FIRST_SUM], scale, bias, alpha_gain;
    real_bits lowest, highest, opaque; /* in the target's type */
    real_bits below_nodata, above_nodata;
} step_frame;

#endif
