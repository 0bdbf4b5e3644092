/* Builds a level from the vector operations of the file that includes this one. */
#include "cpu/simd/ordered_sums.h"
#include "cpu/simd/rows.h"
#ifndef DOUBLES
#include "cpu/simd/box_sums.h"
#include "cpu/simd/tile_filters.h"
#endif

const simd_level BY_WIDTH(LEVEL, LEVEL_IN_DOUBLES) = {
    .name = LEVEL_NAME,
    .rank = RANK,
    .real_size = sizeof(real),
    .lanes = LANES,
    .tile_samples = TILE_SAMPLES,
    .step_ns = STEP_NS,
    .pair_steps = PAIR_STEPS,
    .doubles = &LEVEL_IN_DOUBLES,
    .copy = copy_bytes,
    .store = store_row,
    .add_filter_row = add_filter_row,
#ifndef DOUBLES
    .widen = widen,
    .widen_to_pairs = widen_to_pairs,
    .weight_by_alpha = weight_by_alpha,
    .filter_floats = filter_floats,
    .filter_pairs = filter_pairs,
    .accumulate = accumulate,
    .add_shifted = add_shifted,
    .slide = slide,
    .weigh_integers = weigh_integers,
    .exercise = exercise,
#endif
};
