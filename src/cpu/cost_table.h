/* The costs by which the CPU's kernels are priced, with a column for each kind of processor. A
 * wrong one can only cost time. `make fit-costs` measures this machine's column.
 *
 * The unit of most is the FMA: the time of one multiply-add of whole vectors in a full pipeline.
 * Unless it says otherwise, a cost is for one vector of samples. Define COST first. */

// clang-format off
/*   name                baseline     AVX2  AVX-512  AMD's AVX-512 */
COST(fma_ns,                  0.3,    0.19,    0.21,   0.149)
COST(load_fmas,                 1,     1.6,     2.2,     2.2) /* of a vector that may straddle two lines */

/* Every strip */
COST(transfer_fmas,             3,       3,       3,    2.14) /* loading or storing, besides 1 a byte */
COST(strip_ns,                300,     300,     300,     268) /* starting on a strip */
COST(row_ns,                   25,      25,      25,      25) /* starting on a row */
COST(border_pixel_ns,         0.4,     0.4,     0.4,   0.357)
COST(spilling_factor,         1.3,     1.3,     1.3,    1.16) /* where rows outgrow their cache */
COST(memory_byte_ns,        0.085,   0.085,   0.085,  0.0482) /* for operands that exceed it */

/* Pointwise programs, for one sample */
COST(pointwise_operation_ns, 0.08,    0.08,    0.08,  0.0569)
COST(pointwise_byte_ns,       0.1,     0.1,     0.1,  0.0797)

/* Register tiles */
COST(tap_block_fmas,            1,       1,       1,   0.893) /* finding a block of taps */
COST(narrow_tile_factor,      1.5,     1.5,     1.5,     1.5) /* a tile of one vector */
COST(tap_fmas,                1.1,     1.1,     1.1,     1.1) /* where taps are too many to count */
COST(lone_tap_fmas,             2,       2,       2,       2) /* more for one that shares no loads */
COST(word_fmas, BASELINE_WORD_FMAS,   1.55,     1.1,    1.23) /* a tap of 16-bit pairs */
COST(widening_fmas,             8,       8,       8,    7.14) /* finishing 16-bit sums as floats */
COST(weight_setup_ns,          12,      12,      12,      12) /* writing one into a list of taps */

/* The reference's order */
COST(ordered_tap_fmas,          3,       3,       3,    2.68)
COST(ordered_row_fmas,          4,       4,       4,       4) /* for each row of the filter */

/* Rows then columns */
COST(between_passes_fmas,       8,       8,       8,    5.08) /* storing, and loading from L2 */
COST(phase_joining_fmas,        9,       9,       9,    5.72) /* shifting and adding a run's phases */

/* Line by line */
COST(block_ns,                200,     200,     200,     150) /* starting on a block */
COST(line_call_ns,             30,      30,      30,      20) /* starting on some outputs of a pass */
COST(line_pass_fmas,            4,       4,       5,       5) /* any pass, besides its taps */
COST(line_tap_fmas,           1.3,     1.6,     2.2,       2)
COST(row_tap_fmas,            1.3,     1.6,     2.4,     2.2) /* the same along x */
COST(picked_tap_fmas,         1.5,     1.5,       2,     1.4) /* the same along short rows */
COST(difference_fmas,         0.6,     0.6,     0.6,     0.3) /* more for a derivative's */
COST(loose_row_ns,              6,       6,       6,       5) /* converting one that joins no other */
COST(padding_row_fmas,          6,       8,       8,       8) /* copying a row with its border */
COST(padding_sample_fmas,       1,     1.5,     1.5,     1.5) /* each sample of that border */
COST(far_block_factor,        1.2,     1.2,     1.2,     1.2) /* where blocks outgrow the L1 cache */

/* Boxes */
COST(box_column_fmas,          14,      14,      14,    9.96) /* a tail and a head */
COST(box_pass_fmas,             3,       3,       3,    2.39) /* along a row, besides its loads */

/* Multipole, for a vector as long as a cache line */
COST(matrix_tap_fmas,         1.3,     1.3,     1.3,    1.04) /* its samples come from L2 */
COST(reload_fmas,              30,      30,      30,    26.8) /* loading a row a second time */
COST(transposing_fmas,         80,      80,      80,    63.8) /* from columns to rows and back */
COST(between_axes_fmas,        75,      75,      75,      84) /* the same where rows are summed directly */

/* The transform */
COST(fft_ns,                   12,      18,      14,    12.7) /* a complex vector, there and back */
COST(fft_bit_ns,              1.8,     0.6,       2,   0.681) /* more for each bit of the volume */
COST(fft_radix_3_bits,          2,       2,       2,    1.59) /* a pass of that radix */
COST(fft_radix_5_bits,        2.7,     2.7,     2.7,    2.41)
COST(fft_far_byte_ns,        0.25,    0.25,    0.25,  0.0627) /* of a tile that outgrows L2 */
COST(fft_image_byte_ns,      0.06,    0.06,    0.06,  0.0381)
COST(fft_row_ns,               60,      60,      60,    42.7)
COST(fft_short_row_ns,        100,     100,     100,    71.2) /* more for one too short to prefetch */
COST(fft_pair_ns,            3000,    3000,    3000,    2140) /* starting on a channel of two tiles */
COST(fft_spectrum_byte_ns,    0.8,     0.8,     0.8,   0.638) /* preparing the filter */
COST(fft_weight_ns,           1.5,     1.5,     1.5,     1.5) /* taking in one weight of a bank */
// clang-format on
