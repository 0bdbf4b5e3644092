/* Builds a level from the vector operations of the file that includes this one. */
#include "cpu/simd/box_sums.h"
#include "cpu/simd/differences.h"
#include "cpu/simd/line_sums.h"
#include "cpu/simd/ordered_sums.h"
#include "cpu/simd/row_sums.h"
#include "cpu/simd/rows.h"
#include "cpu/simd/stepped_sums.h"
#include "cpu/simd/tile_filters.h"
#include "cpu/simd/transpose.h"
#ifndef DOUBLES
#include "cpu/simd/sliding_sums.h"
#endif
#if defined HAS_BYTE_PRODUCTS && !defined DOUBLES
#include "cpu/simd/short_lines.h"
#endif
#ifdef SHIFTS_LANES
#include "cpu/simd/short_rows.h"
#endif

const simd_level BY_PRECISION(LEVEL, LEVEL_IN_DOUBLES) = {
    .name = LEVEL_NAME,
    .rank = RANK,
    .real_size = sizeof(real),
    .lanes = LANES,
    .tile_samples = TILE_SAMPLES,
    .prefetches_by_column = PREFETCHES_BY_COLUMN,
    .tallest_column = TALLEST_COLUMN,
#ifdef HAS_BYTE_PRODUCTS
    .multiplies_bytes = true,
#endif
#ifdef SHIFTS_LANES
    .shifts_lanes = true,
    .sum_short_rows = sum_short_rows,
#endif
    .doubles = &LEVEL_IN_DOUBLES,
    .copy = copy_bytes,
    .store = store_rows,
    .filter = filter_rows,
    .filter_row = filter_row,
    .take_differences = take_differences,
    .add_filter_row = add_filter_row,
    .sum_runs = sum_runs,
    .copy_runs = copy_runs,
    .pick_pixels = pick_pixels,
    .take_hypot = take_hypot,
    .split_pairs = split_pairs,
    .keep_every = keep_every,
    .add_running = add_running,
    .lengthen_spans = lengthen_spans,
    .finish_spans = finish_spans,
    .transpose_in = transpose_in,
    .transpose_out = transpose_out,
#ifndef DOUBLES
    .widen = widen,
    .widen_to_pairs = widen_to_pairs,
    .weight_by_alpha = weight_by_alpha,
    .slide_columns = slide_columns,
    .slide_along = slide_along,
    .exercise = exercise,
#ifdef HAS_BYTE_PRODUCTS
    .sum_byte_columns = sum_byte_columns,
    .finish_short_rows = finish_short_rows,
#endif
#endif
};
