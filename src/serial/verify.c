#include "serial/verify.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"
#include "core/image.h"

enum {
    PARTS = 64,
    SAMPLES_PER_PART = 64,
    LARGEST_BOUNDED_SIDE = 127, /* past this, the bound grows with the filter's side */
};

typedef struct check {
    const problem *task;
    const band *rows;
    conv_verify extent;
    double colour_bound, alpha_bound;
    verdict parts[PARTS];
} check;

typedef struct input_range {
    double largest_colour, largest_alpha; /* finite magnitudes */
    bool whole;
} input_range;

static input_range survey(const problem *task, const conv_image *in) {
    input_range range = {.whole = true};
    int alpha_channel = task->alpha == ALPHA_ABSENT ? -1 : in->channels - 1;
    for (int64_t y = 0; y < in->height; y++)
        for (int64_t x = 0; x < in->width; x++)
            for (int channel = 0; channel < in->channels; channel++) {
                float size = fabsf(
                    (float)sample_load(image_row(in, y), in->type, x * in->channels + channel));
                if (!isfinite(size))
                    continue;
                if (channel == alpha_channel && size > range.largest_alpha)
                    range.largest_alpha = size;
                if (channel != alpha_channel && size > range.largest_colour)
                    range.largest_colour = size;
                range.whole = range.whole && size == truncf(size);
            }
    return range;
}

static void set_bounds(check *job, conv_algorithm algorithm) {
    const problem *task = job->task;
    input_range range = survey(task, &job->rows->in);
    double magnitude = 0;
    bool whole = range.whole;
    for (int k = 0; k < task->given->width * task->given->height; k++) {
        magnitude += fabsf(task->given->weights[k]);
        whole = whole && task->given->weights[k] == truncf(task->given->weights[k]);
    }
    double side = (double)max64(task->given->width, task->given->height);
    double share = ERROR_BOUND * fmax(1, side / LARGEST_BOUNDED_SIDE);
    double largest_sum = range.largest_colour * (task->alpha == ALPHA_WEIGHTED ? 1 : magnitude);
    int exponent;
    bool exact = whole && largest_sum <= 1 << FLT_MANT_DIG && task->alpha != ALPHA_WEIGHTED &&
                 algorithm != CONV_ALGORITHM_FFT && fabsf(frexpf(task->scale, &exponent)) == 0.5f;
    job->colour_bound = exact ? 0 : share * fabsf(task->scale) * largest_sum;
    job->alpha_bound = task->alpha_gain * range.largest_alpha *
                       (task->alpha == ALPHA_KEPT ? FLT_EPSILON : share * magnitude);
}

static void sum_pixel(const problem *task, const conv_image *in, int64_t x, int64_t y,
                      double sums[4]) {
    const stencil *filter = task->given;
    int last = in->channels - 1;
    for (int j = 0; j < filter->height; j++) {
        int64_t row = border_fold(task->border, y + j - filter->anchor_y, in->height);
        for (int i = 0; row != OUTSIDE && i < filter->width; i++) {
            double weight = filter->weights[j * filter->width + i];
            int64_t column = border_fold(task->border, x + i - filter->anchor_x, in->width);
            if (weight == 0 || column == OUTSIDE)
                continue;
            const void *samples = image_row(in, row);
            double final = sample_load(samples, in->type, column * in->channels + last);
            sums[last] += weight * final;
            if (task->alpha == ALPHA_WEIGHTED)
                weight *= final;
            for (int channel = 0; channel < last; channel++)
                sums[channel] +=
                    weight * sample_load(samples, in->type, column * in->channels + channel);
        }
    }
}

static double colour_of(const problem *task, double sum, double alpha_sum) {
    if (task->alpha == ALPHA_WEIGHTED)
        sum = alpha_sum != 0 ? sum / alpha_sum : 0;
    return (task->absolute ? fabs(task->scale * sum) : task->scale * sum) + task->bias;
}

/* Returns whether `found` is right, and its distance from the reference in the output's type. */
static bool judge(conv_type type, double found, double exact, double bound, double *distance) {
    double stored = (float)exact;
    double allowed = bound + fmax(FLT_EPSILON * fabs(exact), FLT_TRUE_MIN);
    if (type != CONV_F32) {
        exact = exact > 0 ? fmin(exact, type_full_scale(type)) : 0;
        stored = rint(exact);
        allowed = bound + FLT_EPSILON * exact + 0.5;
    }
    if (found == stored || (isnan(found) && isnan(stored))) {
        *distance = 0;
        return true;
    }
    *distance = isfinite(found) && isfinite(stored) ? fabs(found - stored) : INFINITY;
    /* An exact sum has one right rounding. */
    bool is_exact_float = bound == 0 && (float)exact == exact;
    return !is_exact_float && isfinite(*distance) && fabs(found - exact) <= allowed;
}

static void check_pixel(const check *job, int64_t x, int64_t y, verdict *result) {
    const problem *task = job->task;
    const band *rows = job->rows;
    int last = task->channels - 1;
    double sums[4] = {0};
    sum_pixel(task, &rows->in, x, rows->top + y, sums);
    if (task->alpha == ALPHA_KEPT)
        sums[last] = sample_load(image_row(&rows->in, rows->top + y), task->in_type,
                                 x * task->channels + last);
    for (int channel = 0; channel <= last; channel++) {
        bool is_alpha = task->alpha != ALPHA_ABSENT && channel == last;
        double exact =
            is_alpha ? task->alpha_gain * sums[last] : colour_of(task, sums[channel], sums[last]);
        double found =
            sample_load(image_row(&rows->out, y), task->out_type, x * task->channels + channel);
        double distance;
        bool right = judge(task->out_type, found, exact,
                           is_alpha ? job->alpha_bound : job->colour_bound, &distance);
        result->largest_error = fmax(result->largest_error, distance);
        if (!right && result->wrong++ == 0)
            *result = (verdict){result->largest_error, 1, x, y, channel, found, exact};
    }
}

static int64_t random_below(uint64_t *state, int64_t limit) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(*state >> 33) % limit;
}

/* `zone` 0 is the first place, 1 the last, 2 within the filter's reach of either, 3 anywhere. */
static int64_t random_place(uint64_t *state, int zone, int64_t size, int64_t filter_side) {
    if (zone < 2)
        return zone * (size - 1);
    if (zone == 3)
        return random_below(state, size);
    int64_t depth = random_below(state, min64(filter_side, size));
    return random_below(state, 2) ? depth : size - 1 - depth;
}

static void check_part(void *argument, int part) {
    check *job = argument;
    const conv_image *out = &job->rows->out;
    if (job->extent == CONV_VERIFY_ALL) {
        for (int64_t y = out->height * part / PARTS; y < out->height * (part + 1) / PARTS; y++)
            for (int64_t x = 0; x < out->width; x++)
                check_pixel(job, x, y, &job->parts[part]);
        return;
    }
    uint64_t state = (uint64_t)part;
    for (int n = 0; n < SAMPLES_PER_PART; n++) {
        /* The first sixteen pair every zone with every other. */
        int64_t x = random_place(&state, n < 16 ? n % 4 : 3, out->width, job->task->given->width);
        int64_t y = random_place(&state, n < 16 ? n / 4 : 3, out->height, job->task->given->height);
        check_pixel(job, x, y, &job->parts[part]);
    }
}

void verify_band(const problem *task, const band *rows, int64_t first_row, conv_verify extent,
                 conv_algorithm algorithm, thread_pool *pool, verdict *result) {
    if (extent == CONV_VERIFY_NONE)
        return;
    check job = {.task = task, .rows = rows, .extent = extent};
    set_bounds(&job, algorithm);
    pool_run(pool, PARTS, check_part, &job);
    for (int part = 0; part < PARTS; part++) {
        const verdict *found = &job.parts[part];
        double largest_error = fmax(result->largest_error, found->largest_error);
        if (result->wrong == 0) {
            *result = *found;
            result->y += first_row;
        } else {
            result->wrong += found->wrong;
        }
        result->largest_error = largest_error;
    }
}

conv_status verdict_status(const verdict *result, conv_error *error) {
    if (result->wrong == 0)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_MISMATCH,
                "verification failed: %" PRId64 " samples are outside the error bound; the first "
                "is at x=%" PRId64 ", y=%" PRId64 ", channel %d: %.9g instead of %.9g",
                result->wrong, result->x, result->y, result->channel, result->found,
                result->expected);
}
