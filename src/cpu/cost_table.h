/* The costs by which the CPU's kernels are priced, with a column for each kind of processor. A
 * wrong one can only cost time. `make fit-costs` measures this machine's column.
 *
 * The unit of most is the FMA: the time of one multiply-add of whole vectors in a full pipeline.
 * Unless it says otherwise, a cost is for one vector of samples. Define COST first. */

// clang-format off
/*   name                baseline     AVX2  AVX-512  AMD's AVX-512 */
COST(fma_ns,                0.191,   0.135,   0.235,   0.119)
COST(load_fmas,                 1,    2.01,    3.09,    3.09) /* of a vector that may straddle two lines */

/* Every strip */
COST(transfer_fmas,          1.08,    1.36,    4.21,    1.36) /* loading or storing, besides 1 a byte */
COST(converting_fmas,           2,    2.64,     2.8,    2.51) /* more for integers, to or from floats */
COST(strip_ns,                191,     214,     336,     170) /* starting on a strip */
COST(row_ns,                 17.8,    22.3,    31.4,    19.9) /* starting on a row */
COST(border_pixel_ns,       0.502,   0.448,   0.285,   0.254)
COST(spilling_factor,           1,       1,     1.3,    1.04) /* where rows outgrow their cache */
COST(memory_byte_ns,       0.0384,  0.0307,  0.0678,  0.0218) /* for operands that exceed it */

/* Pointwise programs, for one sample */
COST(pointwise_operation_ns, 0.0638,  0.0405,  0.0508,   0.023)
COST(pointwise_byte_ns,    0.0452,  0.0452,  0.0893,  0.0322)

/* Register tiles */
COST(tap_block_fmas,        0.361,       2,       2,    1.97) /* finding a block of taps */
COST(narrow_tile_factor,     1.68,    2.11,     1.5,     1.5) /* a tile of one vector */
COST(tap_fmas,                1.1,     1.1,     1.1,     1.1) /* where taps are too many to count */
COST(lone_tap_fmas,             2,       2,       2,       2) /* more for one that shares no loads */
COST(word_fmas, BASELINE_WORD_FMAS,    1.38,    1.23,    1.23) /* a tap of 16-bit pairs */
COST(widening_fmas,             8,    5.69,    8.96,    5.69) /* finishing 16-bit sums as floats */
COST(weight_setup_ns,          12,      12,      12,    8.54) /* writing one into a list of taps */

/* The reference's order */
COST(ordered_tap_fmas,       2.14,    2.39,    3.36,    2.68)
COST(ordered_row_fmas,       2.54,    3.57,    3.57,    3.19) /* for each row of the filter */

/* Rows then columns */
COST(between_passes_fmas,    3.23,    4.54,       8,     5.7) /* storing, and loading from L2 */
COST(short_tap_fmas,          0.4,     0.4,     0.4,     0.4) /* in 16 bits, on either pass */
COST(phase_joining_fmas,        9,       9,       9,    5.72) /* shifting and adding a run's phases */

/* Line by line */
COST(block_ns,                179,     224,     224,     150) /* starting on a block */
COST(line_call_ns,           33.6,    37.6,    47.2,    25.1) /* starting on some outputs of a pass */
COST(line_pass_fmas,         3.57,    3.19,     5.6,    3.99) /* any pass, besides its taps */
COST(line_tap_fmas,          1.46,    1.79,    3.14,    2.81)
COST(row_tap_fmas,            1.3,    2.01,    3.36,    3.09) /* the same along x */
COST(picked_tap_fmas,         1.5,     1.5,     3.2,     2.2) /* the same along short rows */
COST(difference_fmas,       0.478,   0.427,   0.536,     0.3) /* more for a derivative's */
COST(loose_row_ns,              6,    5.36,       6,    4.46) /* converting one that joins no other */
COST(padding_row_fmas,          6,       8,    8.96,       8) /* copying a row with its border */
COST(padding_sample_fmas,    1.25,    2.11,    2.11,    1.88) /* each sample of that border */
COST(far_block_factor,          1,    1.07,    1.07,    1.07) /* where blocks outgrow the L1 cache */

/* Boxes */
COST(box_column_fmas,         8.9,     8.9,    7.63,    6.33) /* a tail and a head */
COST(box_pass_fmas,          2.68,    2.39,    2.14,    1.71) /* along a row, besides its loads */
COST(sliding_column_fmas,       3,       3,    3.57,       3) /* a row of integers in, and one out */
COST(sliding_row_fmas,          8,      10,    9.57,      10)

/* Multipole, for a vector as long as a cache line */
COST(matrix_tap_fmas,         1.3,     1.3,    1.04,   0.929) /* its samples come from L2 */
COST(reload_fmas,            26.8,    26.8,    23.9,    21.4) /* loading a row a second time */
COST(transposing_fmas,        100,      80,      80,    45.4) /* from columns to rows and back */
COST(between_axes_fmas,        75,      67,    59.8,    59.8) /* the same where rows are summed directly */

/* The transform */
COST(fft_ns,                 6.08,    11.4,    15.7,    9.04) /* a complex vector, there and back */
COST(fft_bit_ns,             1.14,   0.478,       2,   0.608) /* more for each bit of the volume */
COST(fft_radix_3_bits,       1.27,    1.79,       2,    1.78) /* a pass of that radix */
COST(fft_radix_5_bits,       1.92,    2.15,    3.02,     2.7)
COST(fft_far_byte_ns,        0.25,   0.223,    0.25,   0.056) /* of a tile that outgrows L2 */
COST(fft_image_byte_ns,    0.0536,  0.0536,    0.06,  0.0271)
COST(fft_row_ns,             42.7,    38.1,    53.6,    30.4)
COST(fft_short_row_ns,       71.2,    79.7,    89.3,    56.8) /* more for one too short to prefetch */
COST(fft_pair_ns,            2140,    1700,    2390,    1360) /* starting on a channel of two tiles */
COST(fft_spectrum_byte_ns,  0.508,   0.569,   0.714,   0.509) /* preparing the filter */
COST(fft_weight_ns,           1.5,     1.5,     1.5,     1.5) /* taking in one weight of a bank */
// clang-format on
