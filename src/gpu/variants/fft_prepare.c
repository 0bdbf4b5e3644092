/* Preparing a transform: its program, the library's plans, and the filter's spectrum. */
#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "gpu/costs.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/transform_plans.h"
#include "gpu/variants/fft.h"

/* ---- The library's plans ---- */

static transform_size size_of_plan(fft_layout layout, const problem *problem, plan_kind kind) {
    int depth = kind == INVERSE ? layout.useful_depth : fft_tile_depth(layout, problem);
    if (kind == LEAN_FORWARD && layout.lean_depth)
        depth = layout.lean_depth;
    return (transform_size){layout.width, layout.height, layout.batch * depth,
                            gpu_is_precise(problem)};
}

double fft_setup_ms(const gpu *gpu, fft_layout layout, const problem *problem) {
    bool is_planned = object_cache_has(gpu, transform_key(size_of_plan(layout, problem, FORWARD)));
    return is_planned ? FFT_SPECTRUM_MS : gpu->api->transforms->setup_ms;
}

/* ---- The norms ---- */

enum { GAIN, MAGNITUDE, NORM, NORMS }; /* as filter_norms in kernels/fft_bounds.cl */

/* The gain brings the weights to a magnitude near 1, so that no product can overflow. */
static void measure_member(const problem *problem, int64_t member, double norms[NORMS]) {
    const stencil *filter = &problem->filter->trimmed;
    const int64_t count = stencil_volume(filter), first = member * count;
    const int widest = gpu_is_precise(problem) ? DBL_MAX_EXP - 4 : FLT_MAX_EXP - 4;
    double magnitude = 0, squares = 0;
    for (int64_t k = first; k < first + count; k++)
        magnitude += fabs(stencil_weight(filter, k));
    int exponent;
    frexp(fmin(magnitude, DBL_MAX), &exponent);
    const double inverse = ldexp(1, -(int)max64(min64(exponent, widest), -widest));
    for (int64_t k = first; k < first + count; k++)
        squares += stencil_weight(filter, k) * inverse * (stencil_weight(filter, k) * inverse);
    norms[GAIN] = 1 / inverse;
    norms[MAGNITUDE] = magnitude * inverse;
    norms[NORM] = sqrt(squares);
}

static conv_status make_norms(gpu_kernel *kernel, transform *fft, conv_error *error) {
    const problem *problem = kernel->problem;
    const size_t size = (size_t)(problem->filter->members * NORMS * gpu_real_bytes(problem));
    void *table = malloc(size);
    if (!table)
        return OUT_OF_MEMORY(error);
    for (int64_t member = 0; member < problem->filter->members; member++) {
        double norms[NORMS];
        measure_member(problem, member, norms);
        for (int k = 0; k < NORMS; k++)
            sample_store(table, gpu_real_type(problem), member * NORMS + k, norms[k]);
    }
    conv_status status = gpu_table_for(kernel, table, size, &fft->norms, error);
    free(table);
    return status;
}

/* ---- The spectrum ---- */

/* The filter's pages go through the tiles' own plan, a batch at a time. */
static conv_status queue_spectrum(const gpu_kernel *kernel, const transform *fft, gpu_buffer tiles,
                                  gpu_buffer work, conv_error *error) {
    gpu *gpu = kernel->gpu;
    gpu_queue *queue = &gpu->queues[SETUP_QUEUE];
    const problem *problem = kernel->problem;
    const gpu_spans *spans = &fft->direct.spans;
    const tiling tiling = fft_tiling(fft->layout, problem, &(operands){0});
    const int pages = (int)fft_filter_pages(problem), at_once = fft->layout.batch * tiling.depth;
    for (int first = 0; first < pages; first += at_once) {
        const int64_t count = min64(pages - first, at_once);
        TRY(gpu->api->clear(queue, tiles, (size_t)fft_batch_bytes(fft->layout, problem), error));
        TRY(FFT_LAUNCH(gpu, queue, fft, SPREAD, spans->layout.width, spans->layout.height, count,
                       GPU_BUFFER_ARGUMENT(spans->table), GPU_ARGUMENT(spans->layout),
                       GPU_BUFFER_ARGUMENT(fft->norms), GPU_BUFFER_ARGUMENT(tiles),
                       GPU_ARGUMENT(tiling), GPU_ARGUMENT(first)));
        TRY(gpu->api->transforms->run(fft->plans[FORWARD], queue, tiles, work, false, error));
        TRY(FFT_LAUNCH(gpu, queue, fft, KEEP, tiling.width, tiling.height, count,
                       GPU_BUFFER_ARGUMENT(tiles), GPU_BUFFER_ARGUMENT(fft->spectrum),
                       GPU_ARGUMENT(tiling), GPU_ARGUMENT(first)));
    }
    return CONV_OK;
}

static conv_status make_spectrum(gpu_kernel *kernel, transform *fft, conv_error *error) {
    gpu *gpu = kernel->gpu;
    gpu_queue *queue = &gpu->queues[SETUP_QUEUE];
    const problem *problem = kernel->problem;
    size_t size = (size_t)(fft_page_bytes(fft->layout, problem) * fft_filter_pages(problem));
    conv_status status = gpu_table_for(kernel, NULL, size, &fft->spectrum, error);
    pooled_buffer *buffers[2] = {0};
    for (int i = 0; i < 2 && status == CONV_OK; i++)
        status =
            buffer_acquire(gpu, queue, fft_batch_bytes(fft->layout, problem), &buffers[i], error);
    if (status == CONV_OK)
        status = queue_spectrum(kernel, fft, buffer_handle(buffers[0]), buffer_handle(buffers[1]),
                                error);
    conv_status finished = gpu->api->finish(queue, status == CONV_OK ? error : NULL);
    buffer_release(gpu, buffers[0]);
    buffer_release(gpu, buffers[1]);
    return status == CONV_OK ? finished : status;
}

#define FUNCTION_NAMES(type)                                                                       \
    {                                                                                              \
        type "spread_weights", type "keep_spectra", type "cut_tiles", type "bound_errors",         \
            type "multiply_spectra", type "correlate_pages", type "add_spikes",                    \
            type "paste_tiles", type "scan_samples", type "join_rows", type "join_blocks",         \
            type "settle_doubts", type "sum_listed"                                                \
    }

conv_status fft_prepare(gpu_kernel *kernel, conv_error *error) {
    static const char *const names[2][MOST_FUNCTIONS] = {FUNCTION_NAMES(""),
                                                         FUNCTION_NAMES("precise_")};
    const bool precise = gpu_is_precise(kernel->problem);
    program_spec spec = {.files = {spans_source, pieces_source, marks_source, listed_source,
                                   fft_tiles_source, fft_bounds_source, fft_spikes_source,
                                   fft_windows_source, fft_source},
                         .is_built_in = true};
    memcpy(spec.functions, names[precise], sizeof spec.functions);
    spec_define(&spec, "PRECISE", precise);
    transform *fft = (transform *)kernel->state;
    fft->layout = fft_unpack_layout(kernel->layout);
    TRY(gpu_program_for(kernel, &spec, &fft->functions, error));
    TRY(rolled_prepare(kernel, &fft->direct, error));
    for (plan_kind kind = 0; kind < PLAN_KINDS; kind++) {
        transform_size size = size_of_plan(fft->layout, kernel->problem, kind);
        TRY(gpu_cached_object_for(kernel, transform_key(size), &transform_factory, &size,
                                  &fft->plans[kind], error));
    }
    TRY(session_report(kernel->gpu, hash_add(precise, (uint64_t)kernel->layout), &fft->report,
                       error));
    TRY(make_norms(kernel, fft, error));
    return make_spectrum(kernel, fft, error);
}
