/* The inner loops, compiled once for each instruction set and chosen at run time. */
#ifndef CONV_CPU_LEVEL_H
#define CONV_CPU_LEVEL_H

#include "core/ones.h"
#include "core/problem.h"
#include "core/types.h"
#include "cpu/block.h"
#include "cpu/prefetch.h"
#include "cpu/row_taps.h"

enum { MOST_LANES = 16, MOST_CHANNELS = 4 };

/* Up to TILE_ROWS rows of output, and how sums become their samples. */
typedef struct output_rows {
    /* NULL for scratch, which takes the sums as they are and has room for whole tiles. */
    const problem *problem;
    int rows;
    int lead; /* see strip_align() */
    bool streams;
    double ones_margin; /* see core/ones.h */
    int64_t samples;
    char *out;
    const char *in; /* the input under `out`, for its alpha */
    int64_t out_stride, in_stride;
} output_rows;

static inline output_rows scratch_output(void *first_row, int64_t stride, int64_t samples) {
    return (output_rows){
        .rows = TILE_ROWS, .samples = samples, .out = first_row, .out_stride = stride};
}

static inline bool only_scales(const problem *problem) {
    return problem->alpha == ALPHA_ABSENT && !problem->absolute && problem->bias == 0;
}

static inline bool stores_plain_reals(const problem *problem) {
    return type_is_float(problem->out_type) && only_scales(problem);
}

/* Such sums may be written straight to the output. */
static inline bool stores_sums_unchanged(const problem *problem) {
    return stores_plain_reals(problem) && problem->scale == 1;
}

static inline float widen_sample(conv_type type, const void *row, int64_t x) {
    return type == CONV_U8    ? (float)((const uint8_t *)row)[x]
           : type == CONV_U16 ? (float)((const uint16_t *)row)[x]
                              : (float)((const int16_t *)row)[x];
}

/* What 16-bit sums are multiplied by to divide them, in units of 2^-15. */
static inline int short_reciprocal(int divisor) {
    return ((1 << 15) + divisor / 2) / divisor;
}

/* For each row in turn: totals += gain * from; to = totals, or with `adds` to += totals. It reads
 * whole vectors. */
typedef struct running_sums {
    runs rows;
    conv_type type; /* of `from` */
    double gain;
    double *totals;
    bool adds;
} running_sums;

enum { SPAN_RADIX = 4 };

/* For sums of the terms gain * row[x], gain * row[x + spacing]... */
typedef struct shifted_sums {
    const void *row;
    void *picks, *to;
    int64_t samples, spacing;
    int picked;
    bool adds; /* `picks` holds sums already */
    double gain;
    prefetcher *ahead; /* which is called once for each tile */
} shifted_sums;

enum { VECTORS_PER_CALL = 8 };

typedef struct line_tap {
    int64_t offset;
    double weight;
} line_tap;

/* SUM(weight * from[offset]), where offsets count bytes. On differences it is
 * level_gain * from[centre] + SUM(weight * (from[offset] - from[centre])). */
typedef struct line_sums {
    const line_tap *taps;
    int count;
    bool adds, on_differences;
    int64_t centre;
    double level_gain;
    double ones_margin;
    prefetcher *ahead; /* which it calls at least once for VECTORS_PER_CALL of long runs */
} line_sums;

enum { MOST_SHORT_ROW_PLACES = 160 }; /* in samples */

/* The same along short rows. Offsets count samples of a row with its border. */
typedef struct short_rows {
    line_sums line;
    const int32_t *pixels; /* the one at each place of such a row, or OUTSIDE */
    int place_count, channels;
    int in_samples; /* of a row without it */
    bool has_zeros;
} short_rows;

/* How many rows fit in two vectors; or 0. */
static inline int64_t short_rows_at_once(int64_t lanes, bool has_zeros, int64_t in_samples,
                                         int64_t out_samples) {
    return min64((2 * lanes - has_zeros) / in_samples, 2 * lanes / out_samples);
}

/* Boxes along a row of the columns' sums, times `weight`, or over `divisor` unless that is 0. */
typedef struct sliding_sums {
    const int32_t
        *columns; /* with zeros before them: a box's width, and two vectors more at most */
    int64_t samples;
    int width, channels;
    float weight, divisor;
} sliding_sums;

enum { LONGEST_SHORT_LINE = 15 };

/* The taps of a column or a row, for sums in 16 bits. A column has one for each row, and a row's
 * places count samples. */
typedef struct short_line {
    int count;
    int places[LONGEST_SHORT_LINE];
    int16_t weights[LONGEST_SHORT_LINE];
} short_line;

/* Counts are in samples. Image rows are touched only within the count; rows of reals are scratch
 * memory and must have room for whole tiles. */
typedef struct simd_level {
    const char *name;
    int rank; /* 0 for the baseline, 1 for AVX2, 2 for AVX-512 */
    size_t real_size;
    int lanes;          /* reals in a vector */
    int tile_samples;   /* the width of a register tile */
    int tallest_column; /* of taps that share their loads */
    bool
        prefetches_by_column; /* or else a tile calls on the prefetcher once for each running sum */
    bool multiplies_bytes;
    bool shifts_lanes; /* by any count, in one instruction */
    const struct simd_level *doubles;

    void (*copy)(const void *from, int64_t bytes, void *to);
    /* Turns rows of sums, `stride` bytes apart, into output samples as the reference does, and
     * counts the clamped ones. */
    int64_t (*store)(const void *sums, int64_t stride, const output_rows *to);
    /* Sums the taps over `rows`, from sample `first` of each, and counts the clamped samples. */
    int64_t (*filter)(const tap_list *taps, void *const *rows, int64_t first, const output_rows *to,
                      prefetcher *ahead);
    /* Adds one filter row's own sum to `sums`, with the reference's operations. */
    void (*add_filter_row)(const void *weights, int width, int channels, const void *row,
                           int64_t count, void *sums);

    /* Reads up to a vector more than its whole tiles need, and calls on the prefetcher once for
     * each ROW_VECTORS_PER_CALL. */
    void (*filter_row)(const row_taps *line, const void *from, int64_t count, void *to,
                       prefetcher *ahead);

    /* Of three neighbouring rows, which are at least a vector long. */
    void (*take_differences)(differences by, conv_type type, const void *const rows[3],
                             int64_t count, void *to);

    void (*add_running)(const running_sums *job);
    /* The first `picked` terms join `picks`. `to`, which may lie at or before `row`, takes the sums
     * of SPAN_RADIX. */
    void (*lengthen_spans)(const shifted_sums *job);
    /* `to`, which may be the image's row, takes the `picks` plus `picked` terms: times the factor,
     * or over the divisor unless that is 0. */
    void (*finish_spans)(const shifted_sums *job, double factor, double divisor);

    /* These three take runs of reals, and touch nothing outside them. */
    void (*sum_runs)(const line_sums *line, const runs *of);
    void (*copy_runs)(const runs *of);
    /* Pixel k of each run in `to` becomes pixels[k] of the one in `from`, or 0 for OUTSIDE. */
    void (*pick_pixels)(const runs *of, const int32_t *pixels, int channels);

    /* Only where `shifts_lanes`. */
    void (*sum_short_rows)(const short_rows *job, block_walk *walk);

    /* Replaces the first term's samples. The next term's are `pitch` bytes on, in whole vectors. */
    void (*take_hypot)(void *sums, int terms, int64_t pitch, int64_t count);

    /* Moves the first of each pair of samples to the row's start, and the second to `odd`. */
    void (*split_pairs)(void *row, void *odd, int64_t pairs);
    /* Moves every `step`th pixel to the row's start. */
    void (*keep_every)(int64_t step, int channels, int64_t pixels, void *row);

    /* Sample x of `lanes` rows becomes vector x / period of row x % period of `transposed`, whose
     * stride counts bytes; or the reverse. Both move whole vectors of each row. */
    void (*transpose_in)(void *const *rows, int64_t count, int64_t period, void *transposed,
                         int64_t stride);
    void (*transpose_out)(void *const *rows, int64_t count, int64_t period, void *transposed,
                          int64_t stride);

    /* The level in doubles lacks the rest. */

    /* Integer samples as floats. It touches neither row past the count. */
    void (*widen)(const void *from, conv_type type, int64_t count, float *to);
    /* Each byte with the one `spacing` after it, as two 16-bit integers in the room of a float. */
    void (*widen_to_pairs)(const uint8_t *from, int spacing, int64_t count, float *to);
    void (*weight_by_alpha)(float *row, int channels, int64_t count);

    /* Adds a row of integers to the columns' sums, and subtracts another unless that is NULL. It
     * reads whole vectors. */
    void (*slide_columns)(conv_type type, const void *entering, const void *leaving, int64_t count,
                          int32_t *columns);
    void (*slide_along)(const sliding_sums *job, float *to);

    /* Only where `multiplies_bytes`. The first sums TILE_ROWS rows, of at least 2 * `lanes`
     * samples, which lie `pitch` apart. The second sums along those, and counts the clamped
     * samples. */
    void (*sum_byte_columns)(const short_line *column, const uint8_t *const *rows, int64_t samples,
                             int16_t *to, int64_t pitch);
    int64_t (*finish_short_rows)(const short_line *row, int divisor, const int16_t *from,
                                 int64_t pitch, const output_rows *to);

    /* Does nothing but arithmetic, and returns the number of operations. */
    double (*exercise)(int rounds);
} simd_level;

static inline conv_type real_type(const simd_level *simd) {
    return simd->real_size == sizeof(double) ? CONV_F64 : CONV_F32;
}

extern const simd_level baseline_level, avx2_level, avx512_level;
extern const simd_level baseline_doubles, avx2_doubles, avx512_doubles;

/* The best level that the processor has, but none above the one that CONV_CPU names. */
conv_status level_choose(const simd_level **level, conv_error *error);

/* Whether the level, on this processor, multiplies by taps of that form. */
bool level_takes(const simd_level *level, tap_form form);

#endif
