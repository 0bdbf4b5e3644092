#include "judge.h"

#include <inttypes.h>

#include "../check.h"
#include "../random.h"
#include "base/error.h"
#include "base/numbers.h"
#include "serial/reference.h"
#include "serial/verify.h"

enum { TAPS_PER_SAMPLE = 20, LINES = 6 };

int64_t judge_cost(const trial *test) {
    return filter_volume(test->filter) + TAPS_PER_SAMPLE;
}

/* ---- Against the definition ---- */

/* `part` has one item. */
static void verify_part(const trial *test, const band *part, verdict *result) {
    stage definition = test->definition;
    memcpy(definition.extent, part->in.size, sizeof definition.extent);
    window in = {.samples = part->in};
    window out = {part->out, {part->left, part->top, part->front, 0, part->first_member}};
    CHECK_OK(verify_stage(&definition, &in, &out, CONV_VERIFY_ALL, test->algorithm, NULL, result,
                          &error));
}

static band one_item(band work, int64_t item) {
    work.first_member = band_member(&work, item);
    work.in = array_slice(work.in, AXIS_ITEM, item, 1);
    work.out = array_slice(work.out, AXIS_ITEM, item, 1);
    return work;
}

/* The first run of `count` places, the last, or any. */
static int64_t choose_place(uint64_t *random, int choice, int64_t size, int64_t count) {
    return choice == 0   ? 0
           : choice == 1 ? size - count
                         : random_int(random, 0, (int)(size - count));
}

static void verify_lines(const trial *test, const band *work, int64_t most_taps, verdict *result) {
    uint64_t random = test->random;
    int64_t most_pixels = max64(most_taps / (judge_cost(test) * LINES * work->out.channels), 1);
    for (int line = 0; line < LINES; line++) {
        int choice = line / 2;
        band part = one_item(*work, choose_place(&random, choice, work->out.items, 1));
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            int64_t size = part.out.size[axis];
            int64_t count = axis == line % 2 ? min64(size, most_pixels) : 1;
            part = band_slice(part, axis, choose_place(&random, choice, size, count), count);
        }
        verify_part(test, &part, result);
    }
}

static conv_status verify_band(const trial *test, const band *work, bool is_whole,
                               int64_t most_taps, conv_error *error) {
    verdict result = {0};
    if (!is_whole)
        verify_lines(test, work, most_taps, &result);
    for (int64_t item = 0; is_whole && item < work->out.items; item++) {
        band part = one_item(*work, item);
        verify_part(test, &part, &result);
    }
    return verdict_status(&result, error);
}

/* Pairs of a product and its share, as colours under straight alpha. The offset tells a quotient of
 * 0 from a share of 0, which must be exact. */
static array divide(const array *pairs, const trial *test, const band *sums_of) {
    enum { OFFSET = 64 };
    array made = *pairs;
    CHECK_OK(array_allocate(&made, &error));
    for (int64_t row = 0; row < row_count(pairs); row++) {
        const char *from = nth_row(pairs, row);
        char *to = nth_row(&made, row);
        int64_t item = row / (pairs->height * pairs->depth);
        double full = sums_of ? filter_sum(test->filter, band_member(sums_of, item)) : 1;
        for (int64_t s = 0; s < array_row_samples(pairs); s += 2) {
            double share = sample_load(from, pairs->type, s + 1);
            double colour = share == 0 ? 0 : sample_load(from, pairs->type, s) / share + OFFSET;
            sample_store(to, made.type, s, colour);
            sample_store(to, made.type, s + 1, share / full);
        }
    }
    return made;
}

static conv_status verify_quotients(const trial *test, const band *work, bool is_whole,
                                    int64_t most_taps, conv_error *error) {
    band divided = *work;
    divided.in = divide(&work->in, test, NULL);
    divided.out = divide(&work->out, test, work);
    conv_status status = verify_band(test, &divided, is_whole, most_taps, error);
    free(divided.in.base);
    free(divided.out.base);
    return status;
}

/* ---- Against the reference ---- */

static int64_t count_at_limits(const array *view) {
    int64_t count = 0;
    for (int64_t row = 0; !type_is_float(view->type) && row < row_count(view); row++) {
        const char *samples = nth_row(view, row);
        for (int64_t s = 0; s < array_row_samples(view); s++) {
            double value = sample_load(samples, view->type, s);
            count += value == 0 || value == facts_of(view->type)->lowest ||
                     value == type_full_scale(view->type);
        }
    }
    return count;
}

/* A sum within the bound of a limit may fall on either side of it. */
static bool is_right_count(const trial *test, int64_t found, int64_t expected) {
    const problem *task = &test->task;
    bool is_exact = task->in_type == CONV_U8 && task->filter->whole && task->scale == 1 &&
                    task->bias == rint(task->bias) && task->alpha != ALPHA_WEIGHTED &&
                    analysis_magnitude(task->filter) < 0x1p16 &&
                    test->algorithm != CONV_ALGORITHM_FFT;
    if (is_exact || task->reproducible)
        return found == expected;
    return task->in_type != CONV_U8 || task->out_type != CONV_U8 || task->scale == 1 ||
           found >= expected / 2 - 4;
}

static conv_status compare_bits(const array *found, const array *expected, conv_error *error) {
    int64_t size = type_size(found->type);
    for (int64_t row = 0; row < row_count(found); row++) {
        const char *ours = nth_row(found, row), *theirs = nth_row(expected, row);
        for (int64_t s = 0; s < array_row_samples(found); s++)
            if (memcmp(ours + s * size, theirs + s * size, (size_t)size) != 0)
                return FAIL(error, CONV_ERROR_MISMATCH,
                            "sample %" PRId64 " of row %" PRId64 " is %a, and the reference's %a",
                            s, row, sample_load(ours, found->type, s),
                            sample_load(theirs, found->type, s));
    }
    return CONV_OK;
}

static conv_status compare_with_reference(const trial *test, const band *work, int64_t clamped,
                                          conv_error *failure) {
    band own = *work;
    CHECK_OK(array_allocate(&own.out, &error));
    int64_t expected = reference_filter(&test->task, &own);
    conv_status status =
        test->task.reproducible ? compare_bits(&work->out, &own.out, failure) : CONV_OK;
    free(own.out.base);
    TRY(status);
    if (!is_right_count(test, clamped, expected))
        return FAIL(failure, CONV_ERROR_MISMATCH,
                    "it counts %" PRId64 " clamped samples, and the reference %" PRId64, clamped,
                    expected);
    return CONV_OK;
}

conv_status judge_band(const trial *test, const trial_band *filled, int64_t clamped,
                       int64_t most_taps, conv_error *error) {
    const problem *task = &test->task;
    const band *work = &filled->work;
    if (!guards_are_intact(&filled->out))
        return FAIL(error, CONV_ERROR_MISMATCH, "it wrote outside the output");
    bool is_whole = array_samples(&work->out) * judge_cost(test) <= most_taps;
    TRY((task->divided_later ? verify_quotients : verify_band)(test, work, is_whole, most_taps,
                                                               error));
    if (clamped > (task->may_clamp ? count_at_limits(&work->out) : 0))
        return FAIL(error, CONV_ERROR_MISMATCH, "it counts samples as clamped that are not");
    if (is_whole && task->filter->trimmed.weights && (task->reproducible || task->may_clamp))
        return compare_with_reference(test, work, clamped, error);
    return CONV_OK;
}
