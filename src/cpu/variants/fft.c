/* Large dense filters, through FFTW. fft/transform.h has the method. */
#include "cpu/method.h"

#ifdef HAVE_FFTW

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/fft/passes.h"

#define COLUMN_TRANSFORMS_NS 1.8 /* there and back, for each sample */
#define SUMMED_ROW_STEPS 2.25
#define PLANNING_MS 0.3
#define SPECTRUM_BYTES_PER_MS 1e6

static transform_shape shape_of(const problem *task) {
    return transform_shape_of(&task->filter->trimmed);
}

static extent block(const problem *task) {
    transform_shape shape = shape_of(task);
    return (extent){2 * shape.half, shape.batch};
}

static const method transforms = {
    .block = block, .reserve = passes_reserve, .filter = passes_filter};

static const char *refusal(const device *where, const problem *task, const band *rows) {
    const char *why = problem_transform_refusal(task);
    transform_shape shape = shape_of(task);
    if (!why && transform_bytes(&shape) > where->memory)
        why = "the filter's spectrum does not fit in the working memory";
    return why ? why : method_refusal(&transforms, where, task, rows);
}

static cost estimate(const device *where, const problem *task, const band *rows) {
    transform_shape shape = shape_of(task);
    double row_steps = steps_of_ns(where, level_of(where)->transform_ns);
    double column_steps = SUMMED_ROW_STEPS * shape.height;
    if (shape.depth) {
        int64_t transformed = divide_up(rows->out.height, shape.batch) * shape.depth;
        column_steps = steps_of_ns(where, COLUMN_TRANSFORMS_NS) * (double)transformed /
                       (double)rows->out.height;
    }
    double overlap = (double)shape.length / (double)shape.half;
    effort work = {.per_input_row = row_steps,
                   .per_output_row = (row_steps + column_steps) * overlap};
    return (cost){.setup_ms = PLANNING_MS + (double)transform_bytes(&shape) / SPECTRUM_BYTES_PER_MS,
                  .run_ms = method_ms(&transforms, where, task, rows, work),
                  .band_rows = shape.batch};
}

static conv_status prepare(device *where, const problem *task, void **prepared, conv_error *error) {
    *prepared = transform_create(task->filter, level_of(where)->lanes);
    return *prepared ? CONV_OK : OUT_OF_MEMORY(error);
}

static void release(device *where, void *prepared) {
    (void)where;
    transform_destroy(prepared);
}

const variant fft_variant = {.name = "FFTW",
                             .algorithm = CONV_ALGORITHM_FFT,
                             .refusal = refusal,
                             .estimate = estimate,
                             .prepare = prepare,
                             .release = release,
                             .code = &transforms};

#else

static const char *refusal(const device *where, const problem *task, const band *rows) {
    (void)where, (void)task, (void)rows;
    return "this build has no FFTW (install libfftw3-dev and build again)";
}

const variant fft_variant = {.name = "FFTW", .algorithm = CONV_ALGORITHM_FFT, .refusal = refusal};

#endif
