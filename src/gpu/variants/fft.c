/* Large dense filters, by a library's transforms of overlapping tiles. See kernels/fft.cl. */
#include <float.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/costs.h"
#include "gpu/sources.h"
#include "gpu/variants/fft_layout.h"
#include "gpu/variants/rolled.h"

enum { SPREAD, CUT, BOUND, MULTIPLY, CORRELATE, PASTE }; /* the functions of its program */

typedef enum plan_kind { FORWARD, INVERSE, LEAN_FORWARD, PLAN_KINDS } plan_kind;

typedef struct transform {
    fft_layout layout;
    float gain, norm;
    void *plans[PLAN_KINDS]; /* the library's */
    void *const *functions;
    gpu_buffer spectrum;
    rolled direct;
} transform;

typedef struct plan_size {
    int width, height, pages;
} plan_size;

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    if (!((const gpu *)device)->api->transforms)
        return "this build has no VkFFT (install libvkfft-dev and build again)";
    if (rolled_refusal(device, problem, operands))
        return rolled_refusal(device, problem, operands);
    return fft_choose_layout((const gpu *)device, problem, operands).batch
               ? NULL
               : "its tiles do not fit under the memory cap";
}

static plan_size size_of_plan(fft_layout layout, const problem *problem, plan_kind kind) {
    int depth = layout.useful_depth + (kind == INVERSE ? 0 : problem->filter->trimmed.depth - 1);
    if (kind == LEAN_FORWARD && layout.lean_depth)
        depth = layout.lean_depth;
    return (plan_size){layout.width, layout.height, layout.batch * depth};
}

static uint64_t plan_key(plan_size size) {
    return hash_add(hash_add(hash_add(1, size.width), size.height), size.pages);
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const gpu *gpu = (const struct gpu *)device;
    fft_layout layout = fft_choose_layout(gpu, problem, operands);
    bool is_planned = object_cache_has(gpu, plan_key(size_of_plan(layout, problem, FORWARD)));
    return (cost){.setup_ms = is_planned ? FFT_SPECTRUM_MS : gpu->api->transforms->setup_ms,
                  .run_ms = fft_run_ms(gpu, layout, problem, operands),
                  .layout = layout.bits};
}

static tiling tiling_for(const transform *fft, const problem *problem, const operands *operands) {
    tiling tiling = fft_tiling_of_operands(fft->layout, problem, operands);
    tiling.whole = problem->filter->whole;
    tiling.positive = problem->filter->negative_sum == 0;
    tiling.divided_later = problem->divided_later;
    tiling.is_rough = problem->is_rough;
    tiling.gain = fft->gain;
    tiling.magnitude = (float)(analysis_magnitude(problem->filter) / fft->gain);
    tiling.norm = fft->norm;
    return tiling;
}

static int64_t batch_bytes(const transform *fft, const tiling *tiling) {
    return fft_page_bytes(tiling) * tiling->depth * fft->layout.batch;
}

static conv_status launch_function(const gpu *gpu, gpu_queue *queue, void *function, gpu_grid grid,
                                   const gpu_argument *arguments, int count, conv_error *error) {
    grid.threads = FFT_THREADS;
    return gpu->api->launch(queue, function, grid, arguments, count, error);
}

/* ---- Preparing ---- */

static conv_status queue_spectrum(gpu *gpu, const transform *fft, tiling tiling,
                                  pooled_buffer *const buffers[2], conv_error *error) {
    const gpu_spans *spans = &fft->direct.spans;
    gpu_queue *queue = &gpu->queues[SETUP_QUEUE];
    gpu_buffer tiles = buffer_handle(buffers[0]);
    gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(spans->table), GPU_ARGUMENT(spans->layout),
                                GPU_BUFFER_ARGUMENT(tiles), GPU_ARGUMENT(tiling)};
    gpu_grid grid = {divide_up(spans->layout.width, FFT_THREADS), spans->layout.height,
                     .deep = spans->layout.depth};
    TRY(gpu->api->clear(queue, tiles, (size_t)batch_bytes(fft, &tiling), error));
    TRY(launch_function(gpu, queue, fft->functions[SPREAD], grid, arguments, COUNT_OF(arguments),
                        error));
    TRY(gpu->api->transforms->run(fft->plans[FORWARD], queue, tiles, buffer_handle(buffers[1]),
                                  false, error));
    return gpu->api->copy(queue, tiles, fft->spectrum,
                          (size_t)(fft_page_bytes(&tiling) * spans->layout.depth), error);
}

static conv_status make_spectrum(gpu_kernel *kernel, transform *fft, conv_error *error) {
    gpu *gpu = kernel->gpu;
    gpu_queue *queue = &gpu->queues[SETUP_QUEUE];
    tiling tiling = tiling_for(fft, kernel->problem, &(operands){.in.depth = INT32_MAX});
    size_t size = (size_t)(fft_page_bytes(&tiling) * kernel->problem->filter->trimmed.depth);
    conv_status status = gpu_table_for(kernel, NULL, size, &fft->spectrum, error);
    pooled_buffer *buffers[2] = {0};
    for (int i = 0; i < 2 && status == CONV_OK; i++)
        status = buffer_acquire(gpu, queue, batch_bytes(fft, &tiling), &buffers[i], error);
    if (status == CONV_OK)
        status = queue_spectrum(gpu, fft, tiling, buffers, error);
    conv_status finished = gpu->api->finish(queue, status == CONV_OK ? error : NULL);
    buffer_release(gpu, buffers[0]);
    buffer_release(gpu, buffers[1]);
    return status == CONV_OK ? finished : status;
}

static conv_status make_plan(gpu *gpu, const void *argument, void **plan, conv_error *error) {
    const plan_size *size = argument;
    return gpu->api->transforms->plan(gpu, size->width, size->height, size->pages, plan, error);
}

static void destroy_plan(gpu *gpu, void *plan) {
    gpu->api->transforms->destroy(gpu, plan);
}

/* The gain brings the weights to a magnitude near 1, so that no product can overflow. */
static void measure_weights(const analysis *filter, transform *fft) {
    int exponent;
    frexp(analysis_magnitude(filter), &exponent);
    fft->gain = ldexpf(1, (int)max64(min64(exponent, FLT_MAX_EXP - 2), FLT_MIN_EXP));
    double squares = 0;
    for (int64_t k = 0; k < stencil_volume(&filter->trimmed); k++)
        squares += (double)filter->trimmed.weights[k] * filter->trimmed.weights[k];
    fft->norm = (float)(sqrt(squares) / fft->gain);
}

static conv_status prepare(gpu_kernel *kernel, conv_error *error) {
    static const object_factory factory = {make_plan, destroy_plan};
    static const program_spec spec = {.functions = {"spread_weights", "cut_tiles", "bound_errors",
                                                    "multiply_spectra", "correlate_pages",
                                                    "paste_tiles"},
                                      .files = {spans_source, marks_source, fft_source},
                                      .is_built_in = true,
                                      .defines = {{"PRECISE", 0}},
                                      .define_count = 1};
    transform *fft = (transform *)kernel->state;
    fft->layout.bits = kernel->layout;
    measure_weights(kernel->problem->filter, fft);
    TRY(gpu_program_for(kernel, &spec, &fft->functions, error));
    TRY(rolled_prepare(kernel, &fft->direct, error));
    for (plan_kind kind = 0; kind < PLAN_KINDS; kind++) {
        plan_size size = size_of_plan(fft->layout, kernel->problem, kind);
        TRY(gpu_cached_object_for(kernel, plan_key(size), &factory, &size, &fft->plans[kind],
                                  error));
    }
    return make_spectrum(kernel, fft, error);
}

/* ---- Running ---- */

typedef struct batch {
    const gpu_dispatch *dispatch;
    const transform *fft;
    frame whole;
    tiling tiling;
    mark_frame marked;
    int64_t pairs;
    gpu_buffer tiles, spare, surveys, bounds, marks;
} batch;

#define LAUNCH(batch, function, grid, ...)                                                         \
    launch_function((batch)->dispatch->gpu, (batch)->dispatch->queue,                              \
                    (batch)->fft->functions[function], grid, (gpu_argument[]){__VA_ARGS__},        \
                    COUNT_OF(((gpu_argument[]){__VA_ARGS__})), error)

static conv_status transform_forward(const batch *batch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const gpu_dispatch *dispatch = batch->dispatch;
    gpu_grid tiles = {divide_up(tiling->width, FFT_THREADS), tiling->height / FFT_ROWS,
                      .deep = batch->pairs * tiling->pages};
    gpu_grid bounds = {batch->pairs * tiling->useful_depth, 1, .deep = 1};
    TRY(LAUNCH(batch, CUT, tiles, GPU_BUFFER_ARGUMENT(dispatch->operands->in.base),
               GPU_BUFFER_ARGUMENT(batch->tiles), GPU_BUFFER_ARGUMENT(batch->surveys),
               GPU_ARGUMENT(batch->whole), GPU_ARGUMENT(*tiling),
               GPU_ARGUMENT(batch->fft->direct.spans.layout)));
    TRY(LAUNCH(batch, BOUND, bounds, GPU_BUFFER_ARGUMENT(batch->surveys),
               GPU_BUFFER_ARGUMENT(batch->bounds), GPU_ARGUMENT(*tiling)));
    void *plan = batch->fft->plans[tiling->pages < tiling->depth ? LEAN_FORWARD : FORWARD];
    return dispatch->gpu->api->transforms->run(plan, dispatch->queue, batch->tiles, batch->spare,
                                               false, error);
}

/* Leaves the results in `tiles`. */
static conv_status multiply(batch *batch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    int64_t frequencies = (int64_t)tiling->width * tiling->height;
    gpu_buffer tiles = batch->tiles, spectrum = batch->fft->spectrum;
    gpu_grid grid = {divide_up(frequencies / 2, FFT_THREADS), batch->pairs, .deep = 1};
    if (tiling->depth == 1)
        return LAUNCH(batch, MULTIPLY, grid, GPU_BUFFER_ARGUMENT(tiles),
                      GPU_BUFFER_ARGUMENT(spectrum), GPU_ARGUMENT(*tiling));
    batch->tiles = batch->spare;
    batch->spare = tiles;
    grid.across = divide_up(frequencies, FFT_THREADS) * divide_up(tiling->useful_depth, FFT_PAGES);
    return LAUNCH(batch, CORRELATE, grid, GPU_BUFFER_ARGUMENT(tiles), GPU_BUFFER_ARGUMENT(spectrum),
                  GPU_BUFFER_ARGUMENT(batch->tiles), GPU_ARGUMENT(*tiling));
}

static conv_status transform_back(const batch *batch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const gpu_dispatch *dispatch = batch->dispatch;
    gpu_grid grid = {divide_up(tiling->useful_width, FFT_THREADS),
                     divide_up(tiling->useful_height, FFT_ROWS),
                     .deep = batch->pairs * tiling->useful_depth};
    TRY(dispatch->gpu->api->transforms->run(batch->fft->plans[INVERSE], dispatch->queue,
                                            batch->tiles, batch->spare, true, error));
    return LAUNCH(batch, PASTE, grid, GPU_BUFFER_ARGUMENT(dispatch->operands->in.base),
                  GPU_BUFFER_ARGUMENT(dispatch->operands->out.base),
                  GPU_BUFFER_ARGUMENT(dispatch->counters), GPU_ARGUMENT(batch->whole),
                  GPU_ARGUMENT(batch->fft->direct.spans.layout), GPU_BUFFER_ARGUMENT(batch->tiles),
                  GPU_BUFFER_ARGUMENT(batch->surveys), GPU_BUFFER_ARGUMENT(batch->bounds),
                  GPU_BUFFER_ARGUMENT(batch->marks), GPU_ARGUMENT(batch->marked),
                  GPU_ARGUMENT(*tiling));
}

/* A sum and its divisor share their marks. */
static conv_status acquire_scratch(batch *batch, gpu_dispatch *dispatch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const operands *part = dispatch->operands;
    batch->marked = (mark_frame){(int)divide_up(part->out.width, 32),
                                 (int)part->out.height,
                                 (int)part->out.depth,
                                 tiling->divided_later ? 1 : dispatch->problem->channels,
                                 (int)part->left,
                                 (int)part->top,
                                 (int)part->front};
    int64_t rows = batch->marked.channels * part->out.height * array_pages(&part->out);
    int64_t marks = (1 + rows * batch->marked.words) * (int64_t)sizeof(uint32_t);
    int64_t pages = (int64_t)batch->fft->layout.batch * tiling->depth;
    int64_t surveys = pages * divide_up(tiling->width, FFT_THREADS) * (tiling->height / FFT_ROWS);
    TRY(gpu_scratch_for(dispatch, batch_bytes(batch->fft, tiling), &batch->tiles, error));
    TRY(gpu_scratch_for(dispatch, batch_bytes(batch->fft, tiling), &batch->spare, error));
    TRY(gpu_scratch_for(dispatch, surveys * (int64_t)sizeof(float[4]), &batch->surveys, error));
    TRY(gpu_scratch_for(dispatch, pages * (int64_t)sizeof(page_bound), &batch->bounds, error));
    TRY(gpu_scratch_for(dispatch, marks, &batch->marks, error));
    return dispatch->gpu->api->clear(dispatch->queue, batch->marks, (size_t)marks, error);
}

static conv_status launch(const void *state, gpu_dispatch *dispatch, conv_error *error) {
    const transform *fft = state;
    const array *out = &dispatch->operands->out;
    batch batch = {dispatch, fft, gpu_frame(dispatch->gpu, dispatch->problem, dispatch->operands),
                   .tiling = tiling_for(fft, dispatch->problem, dispatch->operands)};
    TRY(acquire_scratch(&batch, dispatch, error));
    int64_t pairs = batch.tiling.pairs * out->channels * out->items;
    for (; batch.tiling.first_pair < pairs; batch.tiling.first_pair += (int)batch.pairs) {
        batch.pairs = min64(pairs - batch.tiling.first_pair, fft->layout.batch);
        TRY(transform_forward(&batch, error));
        TRY(multiply(&batch, error));
        TRY(transform_back(&batch, error));
    }
    return rolled_launch(&fft->direct, dispatch, batch.marks, batch.marked, error);
}

static const gpu_method method = {
    .state_size = sizeof(transform), .prepare = prepare, .launch = launch};

const variant gpu_fft = {.name = "transform",
                         .algorithm = CONV_ALGORITHM_FFT,
                         .serves = WITH_SIGNED | WITH_HALVES | WITH_DEPTH,
                         .refusal = refusal,
                         .estimate = estimate,
                         .prepare = gpu_prepare,
                         .release = gpu_release,
                         .method = &method};
