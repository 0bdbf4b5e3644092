#include "judge.h"

#include <inttypes.h>

#include "../check.h"
#include "../random.h"
#include "base/error.h"
#include "base/numbers.h"
#include "serial/reference.h"
#include "serial/verify.h"

enum { TAPS_PER_SAMPLE = 20, LINES = 6 };

int64_t judge_cost(const trial *trial) {
    return filter_volume(trial->filter) + TAPS_PER_SAMPLE;
}

/* ---- Against the definition ---- */

/* `part` has one item. */
static void verify_part(const trial *trial, const operands *part, verdict *result) {
    stage definition = trial->definition;
    memcpy(definition.extent, part->in.size, sizeof definition.extent);
    window in = {.samples = part->in};
    window out = {part->out, {part->left, part->top, part->front, 0, part->first_member}};
    CHECK_OK(verify_stage(&definition, &in, &out, CONV_VERIFY_ALL, trial->algorithm, NULL, result,
                          &error));
}

static operands one_item(operands operands, int64_t item) {
    operands.first_member = operands_member(&operands, item);
    operands.in = array_slice(operands.in, AXIS_ITEM, item, 1);
    operands.out = array_slice(operands.out, AXIS_ITEM, item, 1);
    return operands;
}

/* The first run of `count` positions, the last, or any. */
static int64_t choose_position(uint64_t *random, int choice, int64_t size, int64_t count) {
    return choice == 0   ? 0
           : choice == 1 ? size - count
                         : random_int(random, 0, (int)(size - count));
}

static void verify_lines(const trial *trial, const operands *operands, int64_t most_taps,
                         verdict *result) {
    uint64_t random = trial->random;
    int64_t most_pixels =
        max64(most_taps / (judge_cost(trial) * LINES * operands->out.channels), 1);
    for (int line = 0; line < LINES; line++) {
        int choice = line / 2;
        struct operands part =
            one_item(*operands, choose_position(&random, choice, operands->out.items, 1));
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            int64_t size = part.out.size[axis];
            int64_t count = axis == line % 2 ? min64(size, most_pixels) : 1;
            part = operands_slice(part, axis, choose_position(&random, choice, size, count), count);
        }
        verify_part(trial, &part, result);
    }
}

static conv_status verify_output(const trial *trial, const operands *operands, bool is_whole,
                                 int64_t most_taps, conv_error *error) {
    verdict result = {0};
    if (!is_whole)
        verify_lines(trial, operands, most_taps, &result);
    for (int64_t item = 0; is_whole && item < operands->out.items; item++) {
        struct operands part = one_item(*operands, item);
        verify_part(trial, &part, &result);
    }
    return verdict_status(&result, error);
}

/* Pairs of a product and its share, as colours under straight alpha. The offset tells a quotient of
 * 0 from a share of 0, which must be exact. */
static array divide(const array *pairs, const trial *trial, const operands *sums_of) {
    enum { OFFSET = 64 };
    array quotients = *pairs;
    CHECK_OK(array_allocate(&quotients, &error));
    for (int64_t row = 0; row < row_count(pairs); row++) {
        const char *from = nth_row(pairs, row);
        char *to = nth_row(&quotients, row);
        int64_t item = row / (pairs->height * pairs->depth);
        double full = sums_of ? filter_sum(trial->filter, operands_member(sums_of, item)) : 1;
        for (int64_t s = 0; s < array_row_samples(pairs); s += 2) {
            double share = sample_load(from, pairs->type, s + 1);
            double colour = share == 0 ? 0 : sample_load(from, pairs->type, s) / share + OFFSET;
            sample_store(to, quotients.type, s, colour);
            sample_store(to, quotients.type, s + 1, share / full);
        }
    }
    return quotients;
}

static conv_status verify_quotients(const trial *trial, const operands *operands, bool is_whole,
                                    int64_t most_taps, conv_error *error) {
    struct operands divided = *operands;
    divided.in = divide(&operands->in, trial, NULL);
    divided.out = divide(&operands->out, trial, operands);
    conv_status status = verify_output(trial, &divided, is_whole, most_taps, error);
    free(divided.in.base);
    free(divided.out.base);
    return status;
}

/* ---- Against the reference ---- */

static int64_t count_at_limits(const array *view) {
    const double lowest = facts_of(view->type)->lowest, highest = type_full_scale(view->type);
    int64_t count = 0;
    for (int64_t row = 0; !type_is_float(view->type) && row < row_count(view); row++) {
        const char *samples = nth_row(view, row);
        for (int64_t s = 0; s < array_row_samples(view); s++) {
            double value = sample_load(samples, view->type, s);
            count += value == 0 || value == lowest || value == highest;
        }
    }
    return count;
}

/* A sum within the bound of a limit may fall on either side of it. */
static bool is_right_count(const trial *trial, int64_t found, int64_t expected) {
    const problem *problem = &trial->problem;
    bool is_exact = problem->in_type == CONV_U8 && problem->filter->whole && problem->scale == 1 &&
                    problem->bias == rint(problem->bias) && problem->alpha != ALPHA_WEIGHTED &&
                    analysis_magnitude(problem->filter) < 0x1p16 &&
                    trial->algorithm != CONV_ALGORITHM_FFT;
    if (is_exact || problem->reproducible)
        return found == expected;
    return problem->in_type != CONV_U8 || problem->out_type != CONV_U8 || problem->scale == 1 ||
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

static conv_status compare_with_reference(const trial *trial, const operands *operands,
                                          int64_t clamped, conv_error *failure) {
    struct operands reference = *operands;
    CHECK_OK(array_allocate(&reference.out, &error));
    int64_t expected = reference_filter(&trial->problem, &reference);
    conv_status status = trial->problem.reproducible
                             ? compare_bits(&operands->out, &reference.out, failure)
                             : CONV_OK;
    free(reference.out.base);
    TRY(status);
    if (!is_right_count(trial, clamped, expected))
        return FAIL(failure, CONV_ERROR_MISMATCH,
                    "it counts %" PRId64 " clamped samples, and the reference %" PRId64, clamped,
                    expected);
    return CONV_OK;
}

conv_status judge_output(const trial *trial, const filled_operands *filled, int64_t clamped,
                         int64_t most_taps, conv_error *error) {
    const problem *problem = &trial->problem;
    const operands *operands = &filled->operands;
    if (!guards_are_intact(&filled->out))
        return FAIL(error, CONV_ERROR_MISMATCH, "it wrote outside the output");
    bool is_whole = array_samples(&operands->out) * judge_cost(trial) <= most_taps;
    TRY((problem->divided_later ? verify_quotients : verify_output)(trial, operands, is_whole,
                                                                    most_taps, error));
    if (clamped > (problem->may_clamp ? count_at_limits(&operands->out) : 0))
        return FAIL(error, CONV_ERROR_MISMATCH, "it counts samples as clamped that are not");
    if (is_whole && problem->filter->trimmed.weights &&
        (problem->reproducible || problem->may_clamp))
        return compare_with_reference(trial, operands, clamped, error);
    return CONV_OK;
}
