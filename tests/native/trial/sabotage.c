#include "sabotage.h"

#include "../check.h"
#include "base/error.h"
#include "guarded.h"

enum { MOST_VARIANTS = 32 };

static const backend *original;
static const char *chosen;

static bool has_fault(const char *name) {
    return strcmp(chosen, name) == 0;
}

static const char *refuse(const device *device, const problem *problem, const operands *operands) {
    (void)device, (void)operands;
    return has_fault("refuses-all") || problem->in_type == CONV_F32 ? "it is broken" : NULL;
}

static double largest_finite(const array *view) {
    double largest = 0;
    for (int64_t row = 0; row < row_count(view); row++)
        for (int64_t s = 0; s < array_row_samples(view); s++) {
            double size = fabs(sample_load(nth_row(view, row), view->type, s));
            largest = isfinite(size) && size > largest ? size : largest;
        }
    return largest;
}

/* Only "too-rough" leaves the bound that follows the image's largest sample. */
static double spoil(const problem *problem, double value, double largest) {
    double noise = 1e-7 * fabs(problem->scale) * analysis_magnitude(problem->filter) * largest;
    bool is_plain =
        problem->alpha == ALPHA_ABSENT && !problem->reproducible && !problem->filter->whole;
    if (has_fault("far-samples") && is_plain && !problem->divided_later)
        return value + noise;
    if (has_fault("too-rough") && is_plain && problem->is_rough)
        return value + 1000 * noise;
    if (has_fault("rough-divisor") && !problem->reproducible && problem->divided_later)
        return value * (1 + 1e-7) + 1e-7 * analysis_magnitude(problem->filter);
    return value;
}

static void spoil_floats(const problem *problem, const operands *operands) {
    double largest = largest_finite(&operands->in);
    for (int64_t row = 0; row < row_count(&operands->out); row++) {
        float *samples = (float *)nth_row(&operands->out, row);
        for (int64_t s = array_row_samples(&operands->out) - 1; s >= 0; s--) {
            samples[s] = (float)spoil(problem, samples[s], largest);
            if (has_fault("spreads-nan") && s >= problem->channels &&
                isnan(samples[s - problem->channels]))
                samples[s] = NAN;
        }
    }
}

static conv_status launch(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error) {
    const problem *problem = kernel->problem;
    struct operands given = *operands;
    if (has_fault("one-corner") && problem->in_type == CONV_U16 && problem->channels == 3 &&
        problem->border == CONV_BORDER_SYMMETRIC)
        given.left++;
    if (has_fault("first-member"))
        given.first_member = 0;
    TRY(original->launch(session, kernel, &given, error));
    if (has_fault("writes-past"))
        array_row(&operands->out, 0)[array_row_bytes(&operands->out)] = 0;
    if (has_fault("miscounts"))
        session->clamped = 0;
    if (problem->in_type == CONV_F32 && problem->out_type == CONV_F32)
        spoil_floats(problem, operands);
    return CONV_OK;
}

const backend *sabotage(const backend *sound, const char *fault) {
    static backend broken;
    static variant copies[MOST_VARIANTS];
    static const variant *list[MOST_VARIANTS + 1];
    CHECK(!sound->memory);
    original = sound;
    chosen = fault;
    broken = *sound;
    broken.launch = launch;
    broken.variants = list;
    for (int i = 0; !has_fault("left-out") && sound->variants[i]; i++) {
        CHECK(i < MOST_VARIANTS);
        copies[i] = *sound->variants[i];
        if (has_fault("refuses-all") || has_fault("refuses-floats"))
            copies[i].refusal = refuse;
        list[i] = &copies[i];
    }
    return &broken;
}
