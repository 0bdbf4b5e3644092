/* The variant that takes any problem, with no build of its own. */
#include "base/error.h"
#include "gpu/recipe.h"
#include "gpu/taps.h"
#include "gpu/tuning.h"

enum { INSTRUCTIONS_PER_SAMPLE = 100 };

static const char *refusal(const device *where, const problem *task, const band *rows) {
    (void)rows;
    return task->reproducible && !((const gpu *)where)->exact_arithmetic
               ? "the device's arithmetic is not IEEE 754's, so its results are not reproducible"
               : NULL;
}

static cost estimate(const device *where, const problem *task, const band *rows) {
    double work = INSTRUCTIONS_PER_SAMPLE + gpu_tap_cost(task) * (double)task->filter->tap_count;
    return (cost){.run_ms = gpu_kernel_ms((const gpu *)where, rows, work, 1.2)};
}

static conv_status fill(gpu *card, const void *subject, void *state, conv_error *error) {
    const problem *task = subject;
    TRY(recipe_build_ready(card, READY_GENERAL, error));
    return gpu_taps_upload(card, &task->filter->trimmed, state, error);
}

static void clear(gpu *card, void *state) {
    gpu_free(card, &((gpu_taps *)state)->buffer);
}

static conv_status launch(gpu *card, const void *state, const gpu_band *rows, conv_error *error) {
    return gpu_taps_apply(card, state, rows, error);
}

static conv_status prepare(device *where, const problem *task, void **prepared, conv_error *error) {
    static const gpu_method method = {sizeof(gpu_taps), fill, clear, launch};
    return gpu_prepare(where, &method, task, prepared, error);
}

const variant gpu_general = {"general", CONV_ALGORITHM_DIRECT, refusal, estimate,
                             prepare,   gpu_release,           NULL};
