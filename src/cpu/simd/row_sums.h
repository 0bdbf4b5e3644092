/* Sums along one row.
 *
 * Each tap loads at its own offset, and a load that straddles two cache lines takes longer than the
 * multiply-add that it feeds. So taps share loads. Where vectors can be shifted cheaply, PHASES
 * adjacent taps do, each for a sum of its own; those sums lie a pixel apart, and are shifted into
 * place. Elsewhere a comb of taps does, whose teeth lie whole vectors apart. Adding symmetric
 * taps in pairs first would need more loads than either. */
#ifndef CONV_CPU_SIMD_ROW_SUMS_H
#define CONV_CPU_SIMD_ROW_SUMS_H

#include "base/numbers.h"
#include "cpu/simd/primitives.h"

INLINE void store_or_add(real *to, reals sums, bool adds) {
    store(to, adds ? sums + load(to) : sums);
}

/* Enough sums to hide the latency of a multiply-add. */
enum { PLAIN_VECTORS = 8 };

INLINE void sum_plain_vectors(int vectors, row_taps line, const real *from, real *to, bool adds) {
    reals sums[PLAIN_VECTORS];
    FOR_EACH_BELOW(v, vectors) sums[v] = splat(0);
    const real *weights = line.weights;
    for (int k = 0; k < line.width; k++, from += line.spacing)
        if (weights[k] != 0)
            FOR_EACH_BELOW(v, vectors) {
                sums[v] = accumulate_product(load(from + v * LANES), splat(weights[k]), sums[v]);
            }
    FOR_EACH_BELOW(v, vectors) store_or_add(to + v * LANES, sums[v], adds);
}

/* Each sum lies as far from the last as a tooth does, so a load serves one sum under each tooth. */
INLINE void add_comb(int teeth, int64_t apart, row_taps line, int first, const real *from,
                     reals *sums) {
    reals weights[MOST_TEETH];
    FOR_EACH_BELOW(t, teeth) {
        weights[t] = splat(((const real *)line.weights)[first + t * line.comb_period]);
    }
    from += (int64_t)first * line.spacing;
    FOR_EACH_BELOW(position, PLAIN_VECTORS + teeth - 1) {
        reals samples = in_register(load(from));
        from += apart;
        if (!__builtin_constant_p(apart))
            __asm__("" : "+r"(from)); /* or the compiler would keep every offset */
        FOR_EACH_BELOW(t, teeth) {
            if (position >= t && position - t < PLAIN_VECTORS)
                sums[position - t] = accumulate_product(samples, weights[t], sums[position - t]);
        }
    }
}

INLINE void sum_combed_vectors(int64_t apart, row_taps line, const real *from, real *to,
                               bool adds) {
    const int period = line.comb_period;
    reals sums[PLAIN_VECTORS];
    FOR_EACH_BELOW(v, PLAIN_VECTORS) sums[v] = splat(0);
    for (int k = 0; k < line.width; k += (MOST_TEETH - 1) * period) {
        const int end = k + period;
        FOR_EACH_BELOW(fewer, MOST_TEETH) {
            const int teeth = MOST_TEETH - (int)fewer;
            for (const int last = (int)min64(end, line.width - (teeth - 1) * period); k < last; k++)
                add_comb(teeth, apart, line, k, from, sums);
        }
    }
    FOR_EACH_BELOW(v, PLAIN_VECTORS) store_or_add(to + v * apart, sums[v], adds);
}

/* Returns how many samples it summed. */
INLINE int64_t sum_by_combs(int64_t apart, row_taps line, const real *from, int64_t count, real *to,
                            bool adds, prefetcher *ahead) {
    int64_t x = 0;
    for (; x + PLAIN_VECTORS * apart <= count; x += PLAIN_VECTORS * apart)
        for (int64_t at = x; at < x + apart; at += LANES) {
            FOR_EACH_BELOW(k, PLAIN_VECTORS / ROW_VECTORS_PER_CALL) prefetch_next(ahead);
            sum_combed_vectors(apart, line, from + at, to + at, adds);
        }
    return x;
}

static void sum_plainly(row_taps line, const real *from, int64_t count, real *to, bool adds,
                        prefetcher *ahead) {
    const int64_t apart = (int64_t)line.comb_period * line.spacing;
    int64_t x = 0;
    if (apart == LANES) /* as with 1, 2 or 4 channels: every offset is then a constant */
        x = sum_by_combs(LANES, line, from, count, to, adds, ahead);
    else if (apart > 0)
        x = sum_by_combs(apart, line, from, count, to, adds, ahead);
    for (; x + (int64_t)PLAIN_VECTORS * LANES <= count; x += (int64_t)PLAIN_VECTORS * LANES) {
        FOR_EACH_BELOW(k, PLAIN_VECTORS / ROW_VECTORS_PER_CALL) prefetch_next(ahead);
        sum_plain_vectors(PLAIN_VECTORS, line, from + x, to + x, adds);
    }
    for (; x < count; x += TILE_SAMPLES)
        sum_plain_vectors(TILE_VECTORS, line, from + x, to + x, adds);
}

#ifdef SHIFTS_LANES
typedef reals phased[PHASES][TILE_VECTORS];

INLINE void sum_phases(int vectors, bool has_zeros, row_taps line, const real *from, phased sums) {
    FOR_EACH_BELOW(phase, PHASES) FOR_EACH_BELOW(v, vectors) sums[phase][v] = splat(0);
    const real *weights = line.weights;
    reals samples[TILE_VECTORS];
    int left = line.width;
    for (; left >= PHASES; left -= PHASES, weights += PHASES) {
        FOR_EACH_BELOW(v, vectors) samples[v] = load(from + v * LANES);
        FOR_EACH_BELOW(phase, PHASES) {
            if (!has_zeros || weights[phase] != 0)
                FOR_EACH_BELOW(v, vectors) {
                    sums[phase][v] =
                        accumulate_product(samples[v], splat(weights[phase]), sums[phase][v]);
                }
        }
        from += (int64_t)PHASES * line.spacing;
    }
    if (left == 0)
        return;
    FOR_EACH_BELOW(v, vectors) samples[v] = load(from + v * LANES);
    FOR_EACH_BELOW(phase, PHASES - 1) {
        if (phase < left && (!has_zeros || weights[phase] != 0))
            FOR_EACH_BELOW(v, vectors) {
                sums[phase][v] =
                    accumulate_product(samples[v], splat(weights[phase]), sums[phase][v]);
            }
    }
}

/* A shift takes in the next vector, so the sums run one vector ahead of the stores. */
INLINE void store_phases(int vectors, bool has_zeros, row_taps line, const real *from, real *to,
                         bool adds, reals behind[PHASES]) {
    phased sums;
    sum_phases(vectors, has_zeros, line, from + LANES, sums);
    FOR_EACH_BELOW(v, vectors) {
        reals total = behind[0];
        FOR_EACH_BELOW(phase, PHASES) {
            ints sources = lane_numbers() + (lane_bits)(phase * line.spacing);
            if (phase > 0)
                total += pick_lanes(behind[phase], sums[phase][v], sources);
            behind[phase] = sums[phase][v];
        }
        store_or_add(to + v * LANES, total, adds);
    }
}

INLINE void sum_in_phases(bool has_zeros, row_taps line, const real *from, int64_t count, real *to,
                          bool adds, prefetcher *ahead) {
    phased sums;
    reals behind[PHASES];
    sum_phases(1, has_zeros, line, from, sums);
    FOR_EACH_BELOW(phase, PHASES) behind[phase] = sums[phase][0];
    int64_t x = 0;
    for (; count - x > TILE_SAMPLES / 2; x += TILE_SAMPLES) {
        prefetch_next(ahead);
        store_phases(TILE_VECTORS, has_zeros, line, from + x, to + x, adds, behind);
    }
    if (x < count)
        store_phases(TILE_VECTORS / 2, has_zeros, line, from + x, to + x, adds, behind);
}
#endif

static void filter_row(const row_taps *line, const void *from, int64_t count, void *to,
                       prefetcher *ahead) {
    for (int first = 0; first < line->width; first += ROW_RUN) {
        row_taps run = *line;
        run.weights = (const real *)line->weights + first;
        run.width = (int)min64(line->width - first, ROW_RUN);
        const real *samples = (const real *)from + (int64_t)first * line->spacing;
#ifdef SHIFTS_LANES
        if (line->in_phases && line->has_zeros)
            sum_in_phases(true, run, samples, count, to, first > 0, ahead);
        else if (line->in_phases)
            sum_in_phases(false, run, samples, count, to, first > 0, ahead);
        else
#endif
            sum_plainly(run, samples, count, to, first > 0, ahead);
    }
}

#endif
