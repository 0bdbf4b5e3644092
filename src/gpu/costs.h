/* The fitted costs by which a GPU's variants are priced, from an H100 or, for `narrow` and long
 * transforms, an H200. A wrong one can only cost time. Each device's own rates (profile.h) turn
 * them into milliseconds.
 *
 * A plain cost counts instructions for one output sample. PASSES counts trips over both arrays in
 * memory, UNALIGNED is the slowdown unless gpu_is_aligned(), and CODE counts instructions to build.
 */
#ifndef CONV_GPU_COSTS_H
#define CONV_GPU_COSTS_H

/* ---- That device's rates, in multiply-adds of floats. The last two also serve any other until it
 * has been measured. ---- */
#define REFERENCE_DEVICE "H100"
#define REFERENCE_BYTE_COST 11
#define NOMINAL_DOUBLE_COST 2
#define NOMINAL_PRODUCT_COST 230.4

/* ---- Launches, transfers and builds ---- */
#define LAUNCH_MS 0.005 /* an empty kernel, among others in a queue */
#define ROUND_TRIP_MS 0.03
#define TRANSFER_BYTES_PER_MS 25e6 /* PCIe 5 moves 537 MB, half each way, in 14 to 21 ms */
#define TILE_KERNEL_CODE 1500      /* staging, borders and stores, in a kernel with a tile */

/* ---- Loading and finishing a sample, in any designed kernel ---- */
#define STORE_COST 2   /* scaling and storing */
#define UNPACK_COST 3  /* an integer input */
#define PACK_COST 2    /* rounding and packing an integer output */
#define CLAMP_COST 4   /* two limits and a count */
#define DIVIDE_COST 10 /* by alpha */

/* ---- general ---- */
#define GENERAL_SAMPLE_COST 100 /* its position, and finishing by rules read at run time */
#define GENERAL_ROW_COST 8.0    /* for each row of the filter */
#define GENERAL_TAP_COST 12     /* a load, worth 8, a multiply, an add and a share of the loop */
#define GENERAL_WEIGHTED_TAP_COST 40 /* two loads, and folding each position */
#define GENERAL_BORDER_FACTOR 3.0
#define GENERAL_PASSES 1.2

/* ---- rolled ---- */
#define ROLLED_SAMPLE_COST 80 /* finishing by rules read at run time */
#define ROLLED_TAP_COST 1.5   /* with a share of its chunk's loads */
#define ROLLED_ROW_COST 8.0   /* the loop over a row of the filter, and its last chunk */
#define ROLLED_BLOCK_COST 60  /* staging the input under one block of the filter */
#define ROLLED_PASSES 1.2

/* ---- blocked and packed ---- */
#define BLOCKED_CODE_SLOWDOWN 0.002 /* for each product, as the code outgrows its cache */
#define BLOCKED_FLOAT_LOAD_COST 2   /* with its address */
#define BLOCKED_INTEGER_LOAD_COST 4 /* and its conversion */
#define BLOCKED_MAGNITUDE_COST 14   /* for each term after the first */
#define DOT_PRODUCT_COST 2          /* NVIDIA's instruction runs at half rate */
#define EMULATED_DOT_PRODUCT_COST 12
#define BLOCKED_PASSES 1.02
#define BLOCKED_UNALIGNED 2.5
#define BLOCKED_PRODUCT_CODE 2.0
#define BLOCKED_LOAD_CODE 8.0

/* ---- narrow ---- */
#define NARROW_THREAD_COST 80 /* finding its sample */
#define NARROW_FOLD_COST 8.0
#define NARROW_LOAD_COST 6.0
#define NARROW_SAMPLE_COST 24 /* its row's place, and a store of its own */
#define NARROW_PASSES 1.4

/* ---- tiled ---- */
#define TILED_TAP_COST 1.04
#define TILED_WEIGHT_COST 0.06 /* zero or not: a load from local memory for every 16 */
#define TILED_ROW_COST 2.0     /* the loop over a row of the filter */
#define TILED_STAGING_COST 8   /* for each staged sample */
#define TILED_PASSES 1.1
#define TILED_FLOAT_UNALIGNED 1.2
#define TILED_INTEGER_UNALIGNED 1.5

/* ---- separable ---- */
#define SEPARABLE_TERM_COST 20                /* two trips through local memory */
#define SEPARABLE_FLOAT_COLUMN_TAP_COST 1.5   /* with a share of a load */
#define SEPARABLE_INTEGER_COLUMN_TAP_COST 2.2 /* and of its conversion */
#define SEPARABLE_ROW_TAP_COST 1.2            /* with a share of a local load */
#define SEPARABLE_PASSES 1.02
#define SEPARABLE_UNALIGNED 2
#define SEPARABLE_SLOW_BUILD_TAPS 64.0 /* the live loads of so tall a column double a build */

/* ---- volume and separable volume ---- */
#define VOLUME_SAMPLE_COST 20
#define VOLUME_DENSE_TAP_COST 1.3
#define VOLUME_LINE_TAP_COST 2.1
#define VOLUME_STAGING_COST 12 /* for each staged sample */
#define VOLUME_PASSES 1.15
#define VOLUME_UNALIGNED 1.5
#define VOLUME_TAP_CODE 2.0

/* ---- fused ---- */
#define FUSED_THREAD_COST 60      /* finding its tile, and the barriers */
#define FUSED_VIEW_COST 20        /* finding a view's column, once in each thread */
#define FUSED_TABLE_COST 80       /* and a row, once in each group */
#define FUSED_ACCESS_COST 4.0     /* a load or a store, with its address */
#define FUSED_SCATTERED_FACTOR 48 /* on that, where no two threads share a line */
#define FUSED_PLANE_COST 0.4      /* for each byte that goes through local memory */
#define FUSED_BOX_COST 5.0        /* a line of equal weights, of any length */
#define FUSED_OPERATION_COST 3.0  /* of a store section */
#define FUSED_BUSY_THREADS 512    /* that fill a compute unit */
#define FUSED_STALL_FACTOR 1.3    /* it issues an instruction in about three cycles of four */
#define FUSED_PASSES 1.1

/* ---- lines and multipole ---- */
#define LINE_TAP_COST 1.4           /* in a line that is summed directly */
#define MULTIPOLE_SAMPLE_COST 44    /* its locals, and its store */
#define MULTIPOLE_NEAR_TAP_COST 3.5 /* an input that fills no block */
#define MULTIPOLE_MOMENTS_COST 20
#define MULTIPOLE_COUPLING_COST 1.5
#define MULTIPOLE_PASSES 1.1
#define LINE_UNALIGNED 1.35 /* neighbouring groups share sectors, and run far apart in time */

/* ---- transform ---- */
#define FFT_OWN_PASSES 3.0     /* over a page, to cut or paste it and for half of the product */
#define FFT_SAMPLE_COST 60.0   /* a transform's arithmetic, which matters where doubles are slow */
#define FFT_CUTTING_COST 100.0 /* and the same of cutting or pasting */
#define FFT_UNDER_128_FACTOR 1.3
/* A library's passes along an axis, where a side is a power of two and where it is not. */
#define FFT_ONE_STAGE_PASSES                                                                       \
    { 2, 2.4 }
#define FFT_TWO_STAGE_PASSES                                                                       \
    { 3.4, 4 }
#define FFT_THREE_STAGE_PASSES                                                                     \
    { 4.4, 5.8 }
#define LISTED_TAP_COST 60  /* finding the place of each, and its loads */
#define FFT_SPECTRUM_MS 0.2 /* preparing a filter, once the library's plan is made */

/* ---- Tensor cores ---- */
#define TENSOR_PRODUCT_OUTPUTS 128
#define BYTES_GRAY_PASSES 1.3
#define BYTES_COLOUR_PASSES 1.5
#define BYTES_UNALIGNED 1.65
#define BYTES_PRODUCT_CODE 3.0
#define BYTES_CODE 2500
#define HALVES_GRAY_SAMPLE_COST 30
#define HALVES_COLOUR_SAMPLE_COST 65
#define HALVES_STAGING_COST 14.0 /* for each staged sample */
#define HALVES_PASSES 1.1
#define HALVES_UNALIGNED 1.3
#define HALVES_ROW_CODE 8.0
#define HALVES_CODE 2000

#endif
