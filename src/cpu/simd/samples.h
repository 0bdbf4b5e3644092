/* Between an image's samples and rows of floats. The arithmetic is the reference's, bit for bit. */
#ifndef CONV_CPU_SIMD_SAMPLES_H
#define CONV_CPU_SIMD_SAMPLES_H

#include <math.h>

#include "core/types.h"
#include "cpu/simd/primitives.h"

INLINE reals load_as(conv_type type, const void *row, int64_t x) {
    if (type == CONV_U8)
        return load_u8((const uint8_t *)row + x);
    if (type == CONV_F32)
        return load((const float *)row + x);
    ints bits = load_u16((const uint16_t *)row + x);
    return __builtin_convertvector(type == CONV_I16 ? (bits ^ -INT16_MIN) + INT16_MIN : bits,
                                   reals);
}

INLINE void widen_as(conv_type type, const void *from, int64_t count, float *to) {
    if (count < LANES) {
        for (int64_t x = 0; x < count; x++)
            to[x] = widen_sample(type, from, x);
        return;
    }
    UNROLL_BY_FOUR
    for (int64_t x = 0; x < count - LANES; x += LANES)
        store(to + x, load_as(type, from, x));
    store(to + count - LANES, load_as(type, from, count - LANES));
}

static void widen(const void *from, conv_type type, int64_t count, float *to) {
    if (type == CONV_U8)
        widen_as(CONV_U8, from, count, to);
    else if (type == CONV_U16)
        widen_as(CONV_U16, from, count, to);
    else
        widen_as(CONV_I16, from, count, to);
}

static void widen_to_pairs(const uint8_t *from, int spacing, int64_t count, float *to) {
    UNROLL_BY_FOUR
    for (int64_t x = 0; x < count; x += LANES)
        store(to + x, (reals)load_pairs(from + x, spacing));
}

INLINE ints alpha_lanes(int channels) {
    return (lane_numbers() & (channels - 1)) == channels - 1;
}

INLINE reals alpha_of_each(reals pixels, int channels) {
    return channels == 2 ? last_of_two(pixels) : last_of_four(pixels);
}

static void weight_by_alpha(float *row, int channels, int64_t count) {
    ints is_alpha = alpha_lanes(channels);
    UNROLL_BY_FOUR
    for (int64_t x = 0; x < count; x += LANES) {
        reals pixels = load(row + x);
        store(row + x, choose(is_alpha, pixels, pixels * alpha_of_each(pixels, channels)));
    }
}

INLINE reals finish_pixels(const problem *problem, conv_type type, reals sums, const void *in,
                           int64_t x) {
    reals alpha = problem->alpha == ALPHA_KEPT ? load_as(problem->in_type, in, x) : sums;
    alpha *= problem->alpha_gain;
    if (problem->alpha != ALPHA_KEPT) {
        float opaque = (float)type_full_scale(type);
        alpha = choose(magnitude(alpha - opaque) <= OPAQUE_MARGIN * opaque, splat(opaque), alpha);
    }
    if (problem->alpha == ALPHA_WEIGHTED) {
        reals alpha_sums = alpha_of_each(sums, problem->channels);
        sums = choose(alpha_sums != 0.0f, sums / alpha_sums, splat(0));
    }
    return choose(alpha_lanes(problem->channels), alpha, finish_colour(problem, sums));
}

/* Rounds for an integer type, to the distance from its lowest value. Subtracts one from each lane
 * of `clamped` that is outside the type. */
INLINE ints round_for(conv_type type, reals value, bool may_clamp, ints *clamped) {
    const int32_t lowest = (int32_t)facts_of(type)->lowest,
                  highest = (int32_t)facts_of(type)->highest;
    if (!may_clamp)
        return round_to_ints(value) - lowest;
    ints rounded = round_to_ints(at_most(value, splat((float)highest + 1))) - lowest;
    *clamped += (words)rounded > (uint32_t)(highest - lowest);
    if (lowest < 0)
        rounded =
            (ints)choose(magnitude(value) <= INFINITY, (reals)rounded, (reals)((ints){0} - lowest));
    return rounded;
}

/* Only colour counts. */
INLINE int64_t count_clamped(const problem *problem, ints clamped) {
    return -lane_total(problem->alpha == ALPHA_ABSENT ? clamped
                                                      : clamped & ~alpha_lanes(problem->channels));
}

/* Samples are stored four vectors at a time, which as bytes fill one. */
enum { GROUP = 4 * LANES };

#define FOR_EACH_IN_GROUP                                                                          \
    UNROLL                                                                                         \
    for (int64_t k = 0; k < 4; k++)

INLINE void store_group(conv_type type, char *to, const reals values[4], bool may_clamp,
                        ints *clamped) {
    ints rounded[4];
    if (may_clamp)
        FOR_EACH_IN_GROUP rounded[k] = round_for(type, values[k], true, clamped);
    else
        FOR_EACH_IN_GROUP rounded[k] = round_for(type, values[k], false, clamped);
    if (type == CONV_U8) {
        store_u8((uint8_t *)to, rounded);
        return;
    }
    const int16_t lowest = (int16_t)facts_of(type)->lowest;
    store(to, (reals)(pack_u16(rounded) ^ lowest));
    store(to + VECTOR_BYTES, (reals)(pack_u16(rounded + 2) ^ lowest));
}

/* Writes a whole group, but counts clamped samples only within `count`. */
INLINE void finish_group(conv_type type, const problem *problem, float ones_margin,
                         const float *sums, const void *in, int64_t count, char *out,
                         ints *clamped) {
    reals values[4];
    FOR_EACH_IN_GROUP values[k] = load(sums + k * LANES);
    if (type == CONV_F32 && ones_margin > 0)
        FOR_EACH_IN_GROUP values[k] = round_to_one(values[k], ones_margin);
    if (problem->alpha != ALPHA_ABSENT)
        FOR_EACH_IN_GROUP values[k] = finish_pixels(problem, type, values[k], in, k * LANES);
    else if (type == CONV_F32 || problem->scale != 1 || problem->absolute || problem->bias != 0)
        FOR_EACH_IN_GROUP values[k] = finish_colour(problem, values[k]);
    if (type == CONV_F32) {
        if (problem->reproducible)
            FOR_EACH_IN_GROUP values[k] =
                choose(magnitude(values[k]) <= INFINITY, values[k], splat(NAN));
        FOR_EACH_IN_GROUP store((float *)out + k * LANES, values[k]);
        return;
    }
    if (count < GROUP)
        FOR_EACH_IN_GROUP values[k] =
            choose(lane_numbers() < (int32_t)(count - k * LANES), values[k], splat(0));
    store_group(type, out, values, problem->may_clamp || problem->alpha != ALPHA_ABSENT, clamped);
}

INLINE int64_t store_rows_as(conv_type type, const char *sums, int64_t stride,
                             const output_rows *shared) {
    const output_rows to = *shared; /* these are copies, which the stores cannot alias */
    const problem problem = *to.problem;
    const int64_t size = type_size(type), rest = to.samples % GROUP, whole = to.samples - rest;
    const int64_t in_size = problem.alpha == ALPHA_KEPT ? type_size(problem.in_type) : 0;
    ints clamped = {0};
    for (int64_t row = 0; row < to.rows; row++) {
        const float *from = (const float *)(sums + row * stride);
        const char *in = in_size ? to.in + row * to.in_stride : sums;
        char *out = to.out + row * to.out_stride;
        for (int64_t x = 0; x < whole; x += GROUP)
            finish_group(type, &problem, (float)to.ones_margin, from + x, in + x * in_size, GROUP,
                         out + x * size, &clamped);
        if (rest == 0)
            continue;
        reals padded_in[4], padded_out[4];
        if (in_size)
            memcpy(memset(padded_in, 0, sizeof padded_in), in + whole * in_size,
                   (size_t)(rest * in_size));
        finish_group(type, &problem, (float)to.ones_margin, from + whole, padded_in, rest,
                     (char *)padded_out, &clamped);
        copy_bytes(padded_out, rest * size, out + whole * size);
    }
    return any_bit((words)clamped) ? count_clamped(&problem, clamped) : 0;
}

static int64_t store_rows(const void *sums, int64_t stride, const output_rows *to) {
    if (to->problem->out_type == CONV_U8)
        return store_rows_as(CONV_U8, sums, stride, to);
    if (to->problem->out_type == CONV_U16)
        return store_rows_as(CONV_U16, sums, stride, to);
    if (to->problem->out_type == CONV_I16)
        return store_rows_as(CONV_I16, sums, stride, to);
    return store_rows_as(CONV_F32, sums, stride, to);
}

#endif
