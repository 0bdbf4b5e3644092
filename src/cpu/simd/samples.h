/* Between an image's samples and rows of floats. The arithmetic is the reference's, bit for bit. */
#ifndef CONV_CPU_SIMD_SAMPLES_H
#define CONV_CPU_SIMD_SAMPLES_H

#include <math.h>

#include "core/types.h"
#include "cpu/simd/vector.h"

INLINE reals load_as(conv_type type, const void *row, int64_t x) {
    if (type == CONV_U8)
        return load_u8((const uint8_t *)row + x);
    if (type == CONV_U16)
        return load_u16((const uint16_t *)row + x);
    return load((const float *)row + x);
}

static void widen(const void *from, conv_type type, int64_t count, float *to) {
    if (type == CONV_U8) {
        UNROLL_BY_FOUR
        for (int64_t x = 0; x < count; x += LANES)
            store(to + x, load_as(CONV_U8, from, x));
    } else {
        UNROLL_BY_FOUR
        for (int64_t x = 0; x < count; x += LANES)
            store(to + x, load_as(CONV_U16, from, x));
    }
}

static void widen_to_pairs(const uint8_t *from, int step, int64_t count, float *to) {
    UNROLL_BY_FOUR
    for (int64_t x = 0; x < count; x += LANES)
        store(to + x, (reals)load_pairs(from + x, step));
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

INLINE reals finish_pixels(const problem *task, reals sums, const void *in, int64_t x) {
    reals alpha = task->alpha == ALPHA_KEPT ? load_as(task->in_type, in, x) : sums;
    alpha *= task->alpha_gain;
    if (task->alpha != ALPHA_KEPT) {
        float opaque = (float)type_full_scale(task->out_type);
        alpha = choose(magnitude(alpha - opaque) <= OPAQUE_MARGIN * opaque, splat(opaque), alpha);
    }
    if (task->alpha == ALPHA_WEIGHTED) {
        reals alpha_sums = alpha_of_each(sums, task->channels);
        sums = choose(alpha_sums != 0.0f, sums / alpha_sums, splat(0));
    }
    return choose(alpha_lanes(task->channels), alpha, finish_colour(task, sums));
}

/* Rounds for an integer type, and subtracts one from each lane of `clamped` that is outside it. */
INLINE ints round_for(conv_type type, reals value, bool may_clamp, ints *clamped) {
    if (!may_clamp)
        return round_to_ints(value);
    ints rounded = round_to_ints(at_most(value, splat((float)type_full_scale(type) + 1)));
    *clamped += (naturals)rounded > (uint32_t)type_full_scale(type);
    return rounded;
}

/* Only colour counts. */
INLINE int64_t count_clamped(const problem *task, ints clamped) {
    return -lane_total(task->alpha == ALPHA_ABSENT ? clamped
                                                   : clamped & ~alpha_lanes(task->channels));
}

INLINE void store_four_as(conv_type type, void *to, const reals values[4], bool may_clamp,
                          ints *clamped) {
    ints rounded[4];
    UNROLL
    for (int k = 0; k < 4; k++)
        rounded[k] = round_for(type, values[k], may_clamp, clamped);
    if (type == CONV_U8) {
        store_u8(to, rounded);
    } else {
        store_u16(to, rounded);
        store_u16((uint16_t *)to + sizeof(reals) / sizeof(uint16_t), rounded + 2);
    }
}

/* Samples are stored four vectors at a time, which as bytes fill one. */
enum { GROUP = 4 * LANES };

/* What the compiler may know of a row; each combination in use gets its own loop. */
typedef struct row_kind {
    conv_type type;
    bool has_alpha, may_clamp;
    bool is_ragged; /* the count is not whole groups, though there is room for them */
} row_kind;

INLINE int64_t store_groups(row_kind kind, const problem *shared, const float *sums, const void *in,
                            int64_t count, char *out) {
    const problem task = *shared; /* a copy, which the stores cannot alias */
    ints clamped = {0};
    for (int64_t x = 0; x < count; x += GROUP) {
        reals values[4];
        UNROLL
        for (int64_t k = 0; k < 4; k++) {
            int64_t at = x + k * LANES;
            values[k] = kind.has_alpha ? finish_pixels(&task, load(sums + at), in, at)
                                       : finish_colour(&task, load(sums + at));
            if (kind.is_ragged)
                values[k] = choose(lane_numbers() < (int32_t)(count - at), values[k], splat(0));
            if (kind.type == CONV_F32 && task.reproducible)
                values[k] = choose(magnitude(values[k]) <= INFINITY, values[k], splat(NAN));
            if (kind.type == CONV_F32)
                store((float *)out + at, values[k]);
        }
        if (kind.type != CONV_F32)
            store_four_as(kind.type, out + x * type_size(kind.type), values, kind.may_clamp,
                          &clamped);
    }
    return count_clamped(&task, clamped);
}

INLINE int64_t store_groups_as(conv_type type, const problem *task, const float *sums,
                               const void *in, int64_t count, void *out) {
    if (task->alpha != ALPHA_ABSENT)
        return store_groups((row_kind){type, .has_alpha = true, .may_clamp = true}, task, sums, in,
                            count, out);
    if (task->may_clamp)
        return store_groups((row_kind){type, .may_clamp = true}, task, sums, in, count, out);
    return store_groups((row_kind){.type = type}, task, sums, in, count, out);
}

static int64_t store_part_of_group(const problem *task, const float *sums, const void *in,
                                   int64_t count, void *out) {
    union {
        uint16_t u16[GROUP];
        float f32[GROUP];
    } padded_in, padded_out;
    if (task->alpha == ALPHA_KEPT) {
        memset(&padded_in, 0, sizeof padded_in);
        memcpy(&padded_in, in, (size_t)(count * type_size(task->in_type)));
    }
    row_kind kind = {task->out_type, task->alpha != ALPHA_ABSENT, .may_clamp = true,
                     .is_ragged = true};
    int64_t clamped = store_groups(kind, task, sums, &padded_in, count, (char *)&padded_out);
    memcpy(out, &padded_out, (size_t)(count * type_size(task->out_type)));
    return clamped;
}

static int64_t store_row(const problem *task, const void *row, const void *in, int64_t count,
                         void *out) {
    const float *sums = row;
    int64_t whole = count - count % GROUP, clamped;
    if (task->out_type == CONV_U8)
        clamped = store_groups_as(CONV_U8, task, sums, in, whole, out);
    else if (task->out_type == CONV_U16)
        clamped = store_groups_as(CONV_U16, task, sums, in, whole, out);
    else
        clamped = store_groups_as(CONV_F32, task, sums, in, whole, out);
    if (whole < count)
        clamped += store_part_of_group(
            task, sums + whole, (const char *)in + whole * type_size(task->in_type), count - whole,
            (char *)out + whole * type_size(task->out_type));
    return clamped;
}

#endif
