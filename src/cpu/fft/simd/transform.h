/* A cyclic correlation in up to three dimensions.
 *
 * A vector holds LANES neighbours in a row, as the image does. The data are stored by columns of
 * such vectors, each of which runs down every page in turn. Passes from column to column, and then
 * along z and y, treat all lanes alike. What is left of the transform along x lies within each
 * vector: that alone needs shuffles, and is done in registers, around the product of the spectra.
 *
 * A line has no other rows to make up a group. Its vectors form one column instead, so that each
 * has a frequency of its own, and takes that frequency's twiddles before the shuffles. */
#ifndef CONV_CPU_FFT_SIMD_TRANSFORM_H
#define CONV_CPU_FFT_SIMD_TRANSFORM_H

#include "base/numbers.h"
#include "cpu/fft/simd/passes.h"
#include "cpu/fft/tiling.h"
#include "cpu/strip.h"

enum {
    /* The transform within a vector has two stages; one of radix 1 is left out. */
    FAR_RADIX = LANES >= 4 ? 4 : 1,
    NEAR_RADIX = LANES / FAR_RADIX,
    LEAF_BYTES = 16 << 10 /* a block that stays in the first cache, beside its spectrum */
};

typedef struct lane_twiddles {
    complexes far[ROW_GROUP], near[ROW_GROUP];
} lane_twiddles;

typedef struct transform {
    int64_t columns, column_size, pitch; /* the last two in complex vectors */
    int64_t row_vectors, step;           /* and the complex vectors from one of those to the next */
    pass_list across, down;
    real *twiddles;
    lane_twiddles *lanes; /* for each column */
    complexes *twists;    /* for each vector of a line; or NULL */
} transform;

/* The pitch is an odd number of row groups, so that columns fall into different cache sets. */
static transform transform_shape(const lengths *size) {
    const int64_t vectors = size->along[AXIS_X] / LANES;
    const int64_t rows = size->along[AXIS_Y] * size->along[AXIS_Z];
    const int64_t pitch = (rows / ROW_GROUP | 1) * ROW_GROUP;
    return lengths_are_line(size) ? (transform){1, vectors, vectors, vectors, .step = 1}
                                  : (transform){vectors, rows, pitch, vectors, .step = pitch};
}

static int64_t transform_vectors(const lengths *size) {
    const transform shape = transform_shape(size);
    return shape.columns * shape.pitch;
}

static void transform_reserve(transform *fft, const lengths *size, arena *memory) {
    *fft = transform_shape(size);
    int64_t points = fft->row_vectors + size->along[AXIS_Y] + size->along[AXIS_Z];
    fft->twiddles = arena_take(memory, 2 * points, sizeof(real));
    fft->lanes = arena_take(memory, fft->columns, sizeof(lane_twiddles));
    if (lengths_are_line(size))
        fft->twists = arena_take(memory, fft->column_size, sizeof(complexes));
}

/* Lane l = NEAR_RADIX * q + r of a column with frequency k gives frequency k + columns * f the
 * factor root(l * (k + columns * f)). With f = p + FAR_RADIX * g, that is a twiddle by q, a
 * transform from q to p, a twiddle by r and p, and a transform from r to g. */
static void set_lane_twiddles(lane_twiddles *to, int64_t frequency, int64_t columns) {
    for (int64_t k = 0; k < ROW_GROUP; k++) {
        real re, im;
        set_root(k * NEAR_RADIX * frequency, columns * LANES, &re, &im);
        to->far[k] = splat_complex(re, im);
        for (int64_t lane = 0, r = k % NEAR_RADIX; lane < NEAR_RADIX; lane++) {
            int64_t p = (k - r + lane) % FAR_RADIX;
            set_root(r * (frequency + columns * p), columns * LANES, &re, &im);
            for (int64_t same = lane; same < LANES; same += NEAR_RADIX) {
                to->near[k].re[same] = re;
                to->near[k].im[same] = im;
            }
        }
    }
}

/* The last digit of a vector's frequency comes from the butterfly within its group. */
static void set_twists(const transform *fft) {
    for (int64_t point = 0; point < fft->column_size; point++) {
        const int64_t frequency =
            frequency_at(&fft->down, point) + point % ROW_GROUP * (fft->column_size / ROW_GROUP);
        for (int64_t lane = 0; lane < LANES; lane++) {
            real re, im;
            set_root(lane * frequency, fft->column_size * LANES, &re, &im);
            fft->twists[point].re[lane] = re;
            fft->twists[point].im[lane] = im;
        }
    }
}

static void transform_plan(transform *fft, const lengths *size) {
    int64_t height = fft->column_size / size->along[AXIS_Z];
    real *next = add_passes(&fft->across, fft->columns, 1, fft->pitch, ROW_GROUP, fft->twiddles);
    next = add_passes(&fft->down, size->along[AXIS_Z], 1, height, height, next);
    add_passes(&fft->down, height, ROW_GROUP, 1, 1, next);
    for (int64_t column = 0; column < fft->columns; column++)
        set_lane_twiddles(&fft->lanes[column], frequency_at(&fft->across, column), fft->columns);
    if (fft->twists)
        set_twists(fft);
}

/* The first step, and the last: `rows` is a row group's position in the first column. */
static void transform_rows(const transform *fft, complexes *rows) {
    run_forward(&fft->across, 0, fft->across.count, rows, (fft->columns - 1) * fft->pitch + 1);
}

static void restore_rows(const transform *fft, complexes *rows) {
    run_backward(&fft->across, 0, fft->across.count, rows, (fft->columns - 1) * fft->pitch + 1);
}

/* Swaps the lanes of `a` whose index has the bit `distance` with those of `b` whose index lacks it.
 */
INLINE void trade_lanes(reals *a, reals *b, word distance) {
    words lanes = (words)lane_numbers();
    words low = lanes + ((words)((lanes & distance) != 0) & (LANES - distance));
    reals first = shuffled(*a, *b, low);
    *b = shuffled(*a, *b, low + distance);
    *a = first;
}

/* Swaps a digit of the lane's index with the last digit of the vector's. */
INLINE void transpose(complexes *v, int radix, int distance) {
    UNROLL
    for (int bit = 1; bit < radix; bit *= 2) {
        UNROLL
        for (int k = 0; k < ROW_GROUP; k++)
            if (!(k & bit)) {
                trade_lanes(&v[k].re, &v[k + bit].re, (word)distance * bit);
                trade_lanes(&v[k].im, &v[k + bit].im, (word)distance * bit);
            }
    }
}

INLINE void lane_stage(complexes *v, int radix, int distance, const complexes *twiddles,
                       bool backward) {
    if (radix == 1)
        return;
    if (!backward)
        transpose(v, radix, distance);
    UNROLL
    for (int k = 0; k < ROW_GROUP; k += radix) {
        if (backward)
            butterfly(radix, v + k, true);
        UNROLL
        for (int leg = 1; leg < radix; leg++)
            v[k + leg] = times(v[k + leg], twiddles[k + leg], backward);
        if (!backward)
            butterfly(radix, v + k, false);
    }
    if (backward)
        transpose(v, radix, distance);
}

INLINE void twist(complexes *v, const complexes *twists, bool backward) {
    UNROLL
    for (int k = 0; k < ROW_GROUP; k++)
        if (twists)
            v[k] = times(v[k], twists[k], backward);
}

static inline const complexes *twists_at(const complexes *twists, int64_t point) {
    return twists ? twists + point : NULL;
}

INLINE void finish_forward(const complexes *group, const lane_twiddles *twiddles,
                           const complexes *twists, complexes *v) {
    UNROLL
    for (int k = 0; k < ROW_GROUP; k++)
        v[k] = (complexes){group[k].re, group[k].im};
    butterfly(ROW_GROUP, v, false);
    twist(v, twists, false);
    lane_stage(v, FAR_RADIX, NEAR_RADIX, twiddles->far, false);
    lane_stage(v, NEAR_RADIX, 1, twiddles->near, false);
}

/* Turns data whose rows are transformed into a spectrum, times `factor`. */
static void transform_columns(const transform *fft, complexes *data, real factor, watch asked) {
    for (int64_t column = 0; column < fft->columns && watch_goes_on(asked);
         column++, data += fft->pitch) {
        run_forward(&fft->down, 0, fft->down.count, data, fft->column_size);
        for (complexes *group = data; group < data + fft->column_size; group += ROW_GROUP) {
            complexes v[ROW_GROUP];
            finish_forward(group, &fft->lanes[column], twists_at(fft->twists, group - data), v);
            UNROLL
            for (int k = 0; k < ROW_GROUP; k++)
                group[k] = (complexes){factor * v[k].re, factor * v[k].im};
        }
    }
}

static __attribute__((noinline)) void multiply_spectra(complexes *data, const complexes *spectrum,
                                                       int64_t size, const lane_twiddles *twiddles,
                                                       const complexes *twists) {
    for (int64_t at = 0; at < size; at += ROW_GROUP) {
        complexes v[ROW_GROUP];
        finish_forward(data + at, twiddles, twists_at(twists, at), v);
        UNROLL
        for (int k = 0; k < ROW_GROUP; k++)
            v[k] = times(v[k], spectrum[at + k], true);
        lane_stage(v, NEAR_RADIX, 1, twiddles->near, true);
        lane_stage(v, FAR_RADIX, NEAR_RADIX, twiddles->far, true);
        twist(v, twists_at(twists, at), true);
        butterfly(ROW_GROUP, v, true);
        UNROLL
        for (int k = 0; k < ROW_GROUP; k++) {
            data[at + k].re = v[k].re;
            data[at + k].im = v[k].im;
        }
    }
}

/* Depth first, so that each block goes forward and back while it is in the nearest cache. */
static void correlate_column(const transform *fft, complexes *data, const complexes *spectrum,
                             const lane_twiddles *twiddles) {
    const pass_list *down = &fft->down;
    int outer = 0;
    while (outer < down->count && pass_block(&down->each[outer]) * sizeof(complexes) > LEAF_BYTES)
        outer++;
    int64_t leaf = outer < down->count ? pass_block(&down->each[outer]) : ROW_GROUP;
    int64_t done[MOST_PASSES] = {0}; /* of each outer pass's present block */
    for (int64_t at = 0; at < fft->column_size; at += leaf) {
        for (int k = 0; k < outer; k++)
            if (done[k] == 0)
                run_forward(down, k, k + 1, data + at, 1);
        run_forward(down, outer, down->count, data + at, leaf);
        multiply_spectra(data + at, spectrum + at, leaf, twiddles, twists_at(fft->twists, at));
        run_backward(down, outer, down->count, data + at, leaf);
        for (int k = outer - 1; k >= 0; k--)
            if ((done[k] += leaf) == pass_block(&down->each[k])) {
                run_backward(down, k, k + 1, data + at + leaf - done[k], 1);
                done[k] = 0;
            }
    }
}

/* Between transform_rows() and restore_rows(): correlates the data with what has that spectrum. */
static void correlate_columns(const transform *fft, complexes *data, const complexes *spectrum,
                              watch asked) {
    for (int64_t column = 0; column < fft->columns && watch_goes_on(asked); column++)
        correlate_column(fft, data + column * fft->pitch, spectrum + column * fft->pitch,
                         &fft->lanes[column]);
}

#endif
