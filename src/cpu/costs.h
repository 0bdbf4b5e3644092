/* The fitted costs by which the CPU's variants are priced. A wrong one can only cost time.
 *
 * The unit of most is the FMA: the time of one multiply-add of whole vectors in a full pipeline.
 * Unless it says otherwise, a cost is for one vector of samples. */
#ifndef CONV_CPU_COSTS_H
#define CONV_CPU_COSTS_H

/* ---- Every strip ---- */
#define TRANSFER_FMAS 3.0    /* loading or storing, besides 1 for each byte of a sample */
#define STRIP_ROW_NS 40.0    /* starting on a row */
#define SPILLING_FACTOR 1.3  /* where a wide filter's rows outgrow their share of the cache */
#define MEMORY_BYTE_NS 0.085 /* one core's traffic, for operands that exceed the cache */

/* ---- Pointwise programs ---- */
#define POINTWISE_OPERATION_NS 0.08 /* one instruction on one sample */
#define POINTWISE_BYTE_NS 0.1

/* ---- Register tiles ---- */
#define TAP_BLOCK_FMAS 1.0   /* finding a block of taps: 12 cycles, over 12 or 24 vectors */
#define TAP_FMAS 1.1         /* a tap of a filter that is too large for its taps to be counted */
#define LONE_TAP_FMAS 2.0    /* more for one that shares no loads */
#define WIDENING_FMAS 8.0    /* finishing 16-bit sums as floats */
#define WEIGHT_SETUP_NS 12.0 /* writing one weight into a list of taps */

/* ---- The reference's order ---- */
#define ORDERED_TAP_FMAS 3.0
#define ORDERED_ROW_FMAS 4.0 /* for each row of the filter */

/* ---- Rows then columns ---- */
#define BETWEEN_PASSES_FMAS 8.0 /* storing and loading again, through the L2 cache */
#define PHASE_JOINING_FMAS 9.0  /* clearing, shifting and adding up one run's phases */

/* ---- Boxes ---- */
#define BOX_COLUMN_FMAS 14.0 /* a tail and a head */
#define BOX_PASS_FMAS 3.0    /* along a row, besides its loads */

/* ---- Multipole, for a vector as long as a cache line ---- */
#define MATRIX_TAP_FMAS 1.3    /* its samples come from the L2 cache */
#define RELOAD_FMAS 30.0       /* loading a row a second time */
#define TRANSPOSING_FMAS 80.0  /* the way from columns to rows, with both transposes */
#define BETWEEN_AXES_FMAS 75.0 /* the same where the rows are summed directly */

/* ---- The transform ---- */
#define FFT_ROW_NS 60.0
#define FFT_SHORT_ROW_NS 100.0      /* more for a row too short to prefetch, falling to 0 at... */
#define FFT_PREFETCHED_LENGTH 256.0 /* ...this length */
#define FFT_IMAGE_BYTE_NS 0.06
#define FFT_PAIR_NS 3000.0       /* starting on a channel of a pair of tiles */
#define FFT_SPECTRUM_BYTE_NS 0.8 /* preparing the filter */
#define FFT_WEIGHT_NS 1.5        /* taking in one weight of a bank */
#define FFT_RADIX_3_BITS 2.0     /* a pass of that radix, in passes of radix 2 */
#define FFT_RADIX_5_BITS 2.7
#define FFT_DOUBLES_FACTOR 2.5 /* a channel in float64, over one in float32 */

/* Within a pair of tiles, the unit is a tap of a cell: see fft/simd/direct.h. */
enum {
    FFT_READING_TAPS = 12,   /* for each complex vector: loading it and transforming the rows */
    FFT_FINISHING_TAPS = 24, /* and all the rest */
    FFT_CELL_ROW_TAPS = 4    /* a cell's starting on a row of samples */
};

/* ---- What depends on the instruction set ---- */

typedef struct level_costs {
    double fma_ns;
    double load_fmas; /* of a vector that may straddle two cache lines */
    double word_fmas; /* a tap of 16-bit pairs */
    /* Transforming a complex vector there and back: fixed, for each bit of the transform's volume,
     * and for each byte of a tile that outgrows the L2 cache. */
    double fft_ns, fft_bit_ns, fft_far_byte_ns;
} level_costs;

struct simd_level;
const level_costs *costs_of(const struct simd_level *simd);

#endif
