/* The steps before and after a filter, written once for every back end: a host compiles this file
 * as C. A load turns any samples into floats with their border; a finish turns sums into any
 * samples. Between the two, each channel is a plane of its own, and a missing sample is either NaN
 * or a pair with a weight of -0. Nothing is fused, so the bits are the same everywhere. */

#define NOT_A_NUMBER ((real)as_float(0x7fc00000))

DEVICE bool is_alpha_channel(const step_frame *f, int channel) {
    return f->flags & HAS_ALPHA && channel == f->size[3] - 1;
}

/* ---- Load ---- */

/* The run of the source under a run of the target. */
DEVICE void fold_run(const step_frame *f, const pixel_run *run, pixel_run *source) {
    source->x = run->x + f->origin[0];
    source->y = border_fold(f->border, run->y + f->origin[1], f->extent[1]);
    source->z = border_fold(f->border, run->z + f->origin[2], f->extent[2]);
    bool is_outside = source->y == OUTSIDE || source->z == OUTSIDE;
    source->is_folded =
        !ON_HOST || is_outside || source->x < 0 || source->x + run->count > f->extent[0];
    if (source->is_folded)
        EACH source->columns[k] =
            is_outside ? OUTSIDE : border_fold(f->border, source->x + k * RUN_PITCH, f->extent[0]);
    if (is_outside)
        source->y = source->z = 0;
}

/* Missing samples become NaN. */
DEVICE void read_channel(const step_frame *f, const pixel_run *run, int channel, real *values) {
    real outside = real_of(is_alpha_channel(f, channel) ? f->border_alpha : f->border_colour);
    real nodata = real_of(f->nodata), mask[RUN];
    read_run(f, run, SOURCE, channel, 0, outside, values);
    if (f->flags & HAS_MISSING) {
        EACH values[k] = select_real(values[k] == nodata, NOT_A_NUMBER, values[k]);
        if (run->is_folded)
            EACH values[k] = select_real(run->columns[k] == OUTSIDE, outside, values[k]);
    }
    if (f->flags & HAS_MASK) {
        read_run(f, run, SOURCE, (int)f->size[3], 0, 1, mask);
        EACH values[k] = select_real(mask[k] == 0, NOT_A_NUMBER, values[k]);
    }
}

DEVICE void load_channel(const step_frame *f, const pixel_run *run, const pixel_run *source,
                         int channel, const real *alpha) {
    real values[RUN], weights[RUN], white = real_of(f->white);
    bool is_colour = !is_alpha_channel(f, channel);
    read_channel(f, source, channel, values);
    if (f->flags & IS_SRGB && is_colour)
        EACH values[k] = white * srgb_decode(values[k] / white);
    if (!(f->flags & HAS_WEIGHTS)) {
        write_run(f, run, TARGET, channel, values);
        return;
    }
    if (f->flags & WEIGHS_BY_ALPHA && is_colour)
        EACH weights[k] = alpha[k];
    else
        EACH weights[k] = 1;
    if (f->flags & SKIPS_MISSING)
        EACH {
            bool is_missing = values[k] != values[k];
            weights[k] = select_real(weights[k] != weights[k], 0, weights[k]);
            weights[k] = select_real(is_missing, -(real)0, weights[k]);
            values[k] = select_real(is_missing, 0, values[k]);
        }
    EACH values[k] *= weights[k];
    write_pairs(f, run, channel, values, weights);
}

DEVICE void load(const step_frame *f, const pixel_run *run) {
    pixel_run source;
    source.bases[SOURCE] = run->bases[SOURCE];
    source.item = run->item;
    source.count = run->count;
    fold_run(f, run, &source);
    real alpha[RUN];
    if (f->flags & WEIGHS_BY_ALPHA)
        read_channel(f, &source, (int)f->size[3] - 1, alpha);
    for (int channel = 0; channel < f->size[3]; channel++)
        load_channel(f, run, &source, channel, alpha);
}

/* ---- Finish ---- */

#if ON_HOST
#define EACH_SUM for (int t = 0; t < f->sums; t++)
#else
#define EACH_SUM EACH_BELOW(t, STEP_OPERANDS - FIRST_SUM, f->sums)
#endif

/* The terms' results added up, or their hypot. */
DEVICE void add_sums(const step_frame *f, const pixel_run *run, int channel, real *results) {
    real sums[RUN], large[RUN], small[RUN];
    EACH results[k] = large[k] = small[k] = 0;
    EACH_SUM {
        real gain = real_of(f->gains[t]);
        read_run(f, run, FIRST_SUM + t, channel, 0, 0, sums);
        if (!(f->flags & TAKES_HYPOT)) {
            EACH results[k] += gain * sums[k];
            continue;
        }
        /* Squares at three scales, of which one neither overflows nor vanishes. */
        EACH {
            real value = gain * sums[k], less = value * 0x1p-80f, more = value * 0x1p80f;
            results[k] += value * value;
            large[k] += less * less;
            small[k] += more * more;
        }
    }
    if (f->flags & TAKES_HYPOT)
        EACH {
            bool is_large = results[k] > 0x1p100f, is_small = results[k] < 0x1p-100f;
            real squares =
                select_real(is_large, large[k], select_real(is_small, small[k], results[k]));
            results[k] =
                sqrt(squares) * select_real(is_large, 0x1p80f, select_real(is_small, 0x1p-80f, 1));
        }
}

/* The same for blurs of weighted pairs. A blur with no valid tap borrows another's value. */
DEVICE void add_means(const step_frame *f, const pixel_run *run, int channel, real *results) {
    real sums[RUN], weights[RUN], spare[RUN], owed[RUN], found[RUN];
    EACH results[k] = spare[k] = owed[k] = found[k] = 0;
    EACH_SUM {
        real gain = real_of(f->gains[t]);
        read_run(f, run, FIRST_SUM + t, channel, 0, 0, sums);
        read_run(f, run, FIRST_SUM + t, channel, 1, 0, weights);
        EACH {
            bool is_empty = weights[k] == 0;
            real mean = sums[k] / weights[k];
            results[k] += select_real(is_empty, 0, gain * mean);
            owed[k] += select_real(is_empty, gain, 0);
            spare[k] = select_real(is_empty, spare[k], mean);
            found[k] = select_real(is_empty, found[k], 1);
        }
    }
    if (f->sums > 1)
        EACH results[k] += select_real(owed[k] == 0, 0, owed[k] * spare[k]);
    if (!(f->flags & SKIPS_MISSING))
        return;
    bool keeps_holes = f->flags & KEEPS_HOLES;
    bool may_be_clear = f->flags & WEIGHS_BY_ALPHA && !is_alpha_channel(f, channel);
    read_run(f, run, SOURCE, channel, 1, 0, weights);
    EACH {
        bool is_hole = as_uint((float)weights[k]) == as_uint(-0.0f), is_empty = found[k] == 0;
        bool is_missing = (is_hole & keeps_holes) | (is_empty & (is_hole | !may_be_clear));
        results[k] = select_real(is_missing, NOT_A_NUMBER, results[k]);
    }
}

DEVICE void finish_colours(const step_frame *f, const pixel_run *run, real *values) {
    real scale = real_of(f->scale), bias = real_of(f->bias), white = real_of(f->white);
    if (f->flags & TAKES_ABSOLUTE)
        EACH values[k] = fabs(scale * values[k]) + bias;
    else
        EACH values[k] = scale * values[k] + bias;
    if (f->flags & IS_SRGB)
        EACH values[k] = white * srgb_encode(values[k] / white);
}

DEVICE void finish_alphas(const step_frame *f, const pixel_run *run, int channel, real *values) {
    real gain = real_of(f->alpha_gain), opaque = real_of(f->opaque), weights[RUN];
    if (!(f->flags & KEEPS_ALPHA)) {
        real margin = opaque * (PRECISE ? 1e-13f : 1e-5f);
        EACH values[k] =
            select_real(fabs(gain * values[k] - opaque) <= margin, opaque, gain * values[k]);
        return;
    }
    read_run(f, run, SOURCE, channel, 0, 0, values);
    EACH values[k] *= gain;
    if (f->flags & HAS_WEIGHTS) {
        read_run(f, run, SOURCE, channel, 1, 0, weights);
        EACH values[k] = select_real(weights[k] == 0, NOT_A_NUMBER, values[k]);
    }
}

/* Rounds half to even, clamps, and returns how many values were outside the type's range. */
DEVICE uint store_results(const step_frame *f, const pixel_run *run, int channel,
                          const real *values) {
    /* Adding this leaves no room for a fraction. */
    const real rounder = PRECISE ? 0x1.8p52f : 0x1.8p23f;
    real lowest = real_of(f->lowest), highest = real_of(f->highest), nodata = real_of(f->nodata);
    real below = real_of(f->below_nodata), above = real_of(f->above_nodata), stored[RUN];
    bool counts_nan = !(f->flags & HAS_MISSING);
    uint clamped = 0;
    if (f->operands[TARGET].type < FLOAT_TYPE)
        EACH {
            real whole = select_real(fabs(values[k]) < rounder / 3, values[k] + rounder - rounder,
                                     values[k]);
            clamped += (whole < lowest) | (whole > highest) | (counts_nan & (whole != whole));
            stored[k] =
                select_real(whole < lowest, lowest, select_real(whole > highest, highest, whole));
        }
    else if (f->operands[TARGET].type == FLOAT_TYPE + sizeof(float))
        EACH stored[k] = (float)values[k];
    else
        EACH stored[k] = values[k];
    EACH {
        real beside = select_real(values[k] < nodata, below, above);
        stored[k] = select_real(stored[k] == nodata, beside, stored[k]);
        stored[k] = select_real(values[k] != values[k], nodata, stored[k]);
    }
    write_run(f, run, TARGET, channel, stored);
    return clamped;
}

DEVICE uint finish(const step_frame *f, const pixel_run *run) {
    real values[RUN], mask[RUN];
    uint clamped = 0;
    if (f->flags & HAS_MASK)
        EACH mask[k] = real_of(f->opaque);
    for (int channel = 0; channel < f->size[3]; channel++) {
        bool is_colour = !is_alpha_channel(f, channel);
        if (f->flags & HAS_WEIGHTS)
            add_means(f, run, channel, values);
        else
            add_sums(f, run, channel, values);
        if (is_colour)
            finish_colours(f, run, values);
        else
            finish_alphas(f, run, channel, values);
        uint outside = store_results(f, run, channel, values);
        clamped += is_colour ? outside : 0;
        if (f->flags & HAS_MASK)
            EACH mask[k] = select_real(values[k] != values[k], 0, mask[k]);
    }
    if (f->flags & HAS_MASK)
        write_run(f, run, TARGET, (int)f->size[3], mask);
    return clamped;
}

/* ---- Deconvolving ---- */

/* Turns a blurred estimate into the image's ratio to it, or 0 where the image is missing. */
DEVICE void compare(const step_frame *f, const pixel_run *run) {
    real image[RUN], model[RUN], background = real_of(f->bias), least = real_of(f->lowest);
    EACH image[k] = *real_at(f, run, SOURCE, k);
    EACH model[k] = *real_at(f, run, TARGET, k);
    EACH {
        real light = model[k] + background,
             ratio = image[k] / select_real(light > least, light, least);
        model[k] = select_real(image[k] > 0, ratio, 0);
    }
    EACH *real_at(f, run, TARGET, k) = model[k];
}

/* Multiplies the estimate by its correction. With momentum, the next iteration starts further along
 * the same way, but well above 0, from which no sample could return. */
DEVICE void correct(const step_frame *f, const pixel_run *run) {
    real estimate[RUN], correction[RUN], coverage[RUN], last[RUN], momentum = real_of(f->scale);
    real highest = real_of(f->highest), lowest = real_of(f->lowest);
    EACH estimate[k] = *real_at(f, run, TARGET, k);
    EACH correction[k] = *real_at(f, run, CORRECTION, k);
    EACH coverage[k] = *real_at(f, run, COVERAGE, k);
    EACH last[k] = *real_at(f, run, LAST_ESTIMATE, k); /* or else the target again */
    EACH {
        real factor = select_real(coverage[k] > LEAST_COVERAGE, correction[k] / coverage[k], 1);
        real next = estimate[k] * factor;
        estimate[k] =
            select_real(next > lowest, select_real(next < highest, next, highest), lowest);
    }
    if (f->flags & HAS_MOMENTUM) {
        EACH *real_at(f, run, LAST_ESTIMATE, k) = estimate[k];
        EACH {
            real ahead = estimate[k] + momentum * (estimate[k] - last[k]), floor = estimate[k] / 16;
            estimate[k] = select_real(ahead > floor, ahead, floor);
        }
    }
    EACH *real_at(f, run, TARGET, k) = estimate[k];
}

/* Returns the count of clamped samples. */
DEVICE uint take_step(const step_frame *f, const pixel_run *run) {
    if (f->kind == STEP_FINISH)
        return finish(f, run);
    if (f->kind == STEP_LOAD)
        load(f, run);
    else if (f->kind == STEP_COMPARE)
        compare(f, run);
    else
        correct(f, run);
    return 0;
}

#if !ON_HOST
#ifndef STEP_KERNEL
#define STEP_KERNEL take_steps
#endif

KERNEL STEP_KERNEL(GLOBAL uchar *b0, GLOBAL uchar *b1, GLOBAL uchar *b2, GLOBAL uchar *b3,
                   GLOBAL uchar *b4, GLOBAL uchar *b5, GLOBAL uint *counters, step_frame f) {
    pixel_run run = {{b0, b1, b2, b3, b4, b5}};
    run.x = GROUP_X * GROUP_SIZE * RUN + THREAD;
    run.count = min(DIVIDE_UP((int)f.size[0] - run.x, GROUP_SIZE), (int)RUN);
    uint clamped = 0;
    for (int64_t row = GROUP_Y; run.count > 0 && row < f.rows; row += GROUPS_DOWN) {
        place_run(&f, row, &run);
        clamped += take_step(&f, &run);
    }
    count_clamped(counters, clamped);
}
#endif
