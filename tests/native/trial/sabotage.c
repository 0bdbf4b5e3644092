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

static const char *refuse(const device *where, const problem *task, const band *work) {
    (void)where, (void)work;
    return has_fault("refuses-all") || task->in_type == CONV_F32 ? "it is broken" : NULL;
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

/* Each fault of arithmetic stays within the bound that follows the image's largest sample. */
static double spoil(const problem *task, double value, double largest) {
    double noise = 1e-7 * fabs(task->scale) * analysis_magnitude(task->filter) * largest;
    bool is_plain = task->alpha == ALPHA_ABSENT && !task->reproducible && !task->filter->whole;
    if (has_fault("far-samples") && is_plain && !task->divided_later)
        return value + noise;
    if (has_fault("rough-divisor") && !task->reproducible && task->divided_later)
        return value * (1 + 1e-7) + 1e-7 * analysis_magnitude(task->filter);
    return value;
}

static void spoil_floats(const problem *task, const band *work) {
    double largest = largest_finite(&work->in);
    for (int64_t row = 0; row < row_count(&work->out); row++) {
        float *samples = (float *)nth_row(&work->out, row);
        for (int64_t s = array_row_samples(&work->out) - 1; s >= 0; s--) {
            samples[s] = (float)spoil(task, samples[s], largest);
            if (has_fault("spreads-nan") && s >= task->channels &&
                isnan(samples[s - task->channels]))
                samples[s] = NAN;
        }
    }
}

static conv_status launch(session *run, const kernel *code, const band *work, conv_error *error) {
    const problem *task = code->task;
    band given = *work;
    if (has_fault("one-corner") && task->in_type == CONV_U16 && task->channels == 3 &&
        task->border == CONV_BORDER_SYMMETRIC)
        given.left++;
    if (has_fault("first-member"))
        given.first_member = 0;
    TRY(original->launch(run, code, &given, error));
    if (has_fault("writes-past"))
        array_row(&work->out, 0)[array_row_bytes(&work->out)] = 0;
    if (has_fault("miscounts"))
        run->clamped = 0;
    if (task->in_type == CONV_F32 && task->out_type == CONV_F32)
        spoil_floats(task, work);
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
