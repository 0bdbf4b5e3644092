/* The inner loops, compiled once for each instruction set and chosen at run time. */
#ifndef CONV_CPU_LEVEL_H
#define CONV_CPU_LEVEL_H

#include "core/problem.h"
#include "cpu/taps.h"

enum {
    CACHE_LINE = 64,
    TILE_ROWS = 3, /* output rows that share each load of a sample */
};

/* Up to TILE_ROWS rows of output, and how sums become their samples. */
typedef struct target {
    const problem *task;
    int rows;
    int64_t samples;
    char *out;
    const char *in; /* the input under `out` */
    const char *in_ahead,
        *out_ahead; /* rows to fetch meanwhile, or NULL; the output's are floats */
    int64_t out_stride, in_stride;
} target;

/* Sums the taps over `rows`, which start at the filter's top left. Counts the clamped samples. */
typedef int64_t tile_filter(const tap_list *taps, void *const *rows, const target *to);

/* Counts are in samples. Image rows are touched only within the count; rows of floats are scratch
 * memory and must have room for whole tiles. */
typedef struct simd_level {
    const char *name;
    int rank; /* 0 for the baseline, 1 for AVX2, 2 for AVX-512 */
    size_t real_size;
    int lanes;         /* reals in a vector */
    int tile_samples;  /* the width of a register tile */
    double step_ns;    /* roughly one multiply-add of whole vectors in a full pipeline */
    double pair_steps; /* the same for pairs of integers, in those steps */
    const struct simd_level *doubles; /* the same in float64, without integers or alpha */

    void (*copy)(const void *from, int64_t bytes, void *to);
    /* Integer samples as floats. */
    void (*widen)(const void *from, conv_type type, int64_t count, float *to);
    /* Each byte with the one `step` after it, as two 16-bit integers in the room of a float. */
    void (*widen_to_pairs)(const uint8_t *from, int step, int64_t count, float *to);
    void (*weight_by_alpha)(float *row, int channels, int64_t count);
    /* Turns sums into output samples as the reference does, and counts the clamped ones. `in` is
     * the input under `out`. */
    int64_t (*store)(const problem *task, const void *sums, const void *in, int64_t count,
                     void *out);

    tile_filter *filter_floats, *filter_pairs;
    /* Adds one filter row's own sum to `sums`, with the reference's operations. */
    void (*add_filter_row)(const void *weights, int width, int channels, const void *row,
                           int64_t count, void *sums);

    /* totals += row; result = weight * totals + rest. `rest` may be NULL. */
    void (*accumulate)(double *totals, const float *row, float weight, const float *rest,
                       int64_t count, float *result);
    /* result[x] = rest[x] + row[x] + row[x + step] + ..., `terms` of them. `rest` may be NULL. */
    void (*add_shifted)(const float *row, int64_t step, int terms, const float *rest, int64_t count,
                        float *result);

    /* totals += entering - leaving, which are whole numbers. */
    void (*slide)(int32_t *totals, const float *entering, const float *leaving, int64_t count);
    void (*weigh_integers)(const int32_t *sums, float weight, int64_t count, float *result);

    /* Does nothing but arithmetic, and returns the number of operations. */
    double (*exercise)(int steps);
} simd_level;

extern const simd_level baseline_level, avx2_level, avx512_level;
extern const simd_level baseline_doubles, avx2_doubles, avx512_doubles;

/* The best level that the processor has, but none above the one that CONV_CPU names. */
conv_status level_choose(const simd_level **level, conv_error *error);

/* False for AVX-512 on a processor without its integer dot products. */
bool level_can_filter_pairs(const simd_level *level);

#endif
