/* Large dense filters, by a library's transforms of overlapping tiles. See kernels/fft.cl. */
#include <float.h>

#include "base/error.h"
#include "base/numbers.h"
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
    return key_add(key_add(key_add(1, size.width), size.height), size.pages);
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const gpu *card = (const gpu *)device;
    fft_layout layout = fft_choose_layout(card, problem, operands);
    bool is_planned = store_has(card, plan_key(size_of_plan(layout, problem, FORWARD)));
    return (cost){.setup_ms = is_planned ? 0.2 : card->api->transforms->setup_ms,
                  .run_ms = fft_run_ms(card, layout, problem, operands),
                  .layout = layout.bits};
}

static tiling tiling_for(const transform *made, const problem *problem, const operands *operands) {
    tiling cut = fft_tiling_of_band(made->layout, problem, operands);
    cut.whole = problem->filter->whole;
    cut.positive = problem->filter->negative_sum == 0;
    cut.divided_later = problem->divided_later;
    cut.is_rough = problem->is_rough;
    cut.gain = made->gain;
    cut.magnitude = (float)(analysis_magnitude(problem->filter) / made->gain);
    cut.norm = made->norm;
    return cut;
}

static int64_t batch_bytes(const transform *made, const tiling *cut) {
    return fft_page_bytes(cut) * cut->depth * made->layout.batch;
}

static conv_status launch_function(const gpu *card, gpu_queue *queue, void *function, gpu_grid grid,
                                   const gpu_argument *arguments, int count, conv_error *error) {
    grid.threads = FFT_THREADS;
    return card->api->launch(queue, function, grid, arguments, count, error);
}

/* ---- Preparing ---- */

static conv_status queue_spectrum(gpu *card, const transform *made, tiling cut, loan *const room[2],
                                  conv_error *error) {
    const gpu_spans *spans = &made->direct.spans;
    gpu_queue *queue = &card->queues[SETUP_QUEUE];
    gpu_buffer tiles = loan_buffer(room[0]);
    gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(spans->table), GPU_ARGUMENT(spans->layout),
                                GPU_BUFFER_ARGUMENT(tiles), GPU_ARGUMENT(cut)};
    gpu_grid grid = {divide_up(spans->layout.width, FFT_THREADS), spans->layout.height,
                     .deep = spans->layout.depth};
    TRY(card->api->clear(queue, tiles, (size_t)batch_bytes(made, &cut), error));
    TRY(launch_function(card, queue, made->functions[SPREAD], grid, arguments, COUNT_OF(arguments),
                        error));
    TRY(card->api->transforms->run(made->plans[FORWARD], queue, tiles, loan_buffer(room[1]), false,
                                   error));
    return card->api->copy(queue, tiles, made->spectrum,
                           (size_t)(fft_page_bytes(&cut) * spans->layout.depth), error);
}

static conv_status make_spectrum(gpu_kernel *owner, transform *made, conv_error *error) {
    gpu *card = owner->card;
    gpu_queue *queue = &card->queues[SETUP_QUEUE];
    tiling cut = tiling_for(made, owner->problem, &(operands){.in.depth = INT32_MAX});
    size_t size = (size_t)(fft_page_bytes(&cut) * owner->problem->filter->trimmed.depth);
    conv_status status = gpu_table_for(owner, NULL, size, &made->spectrum, error);
    loan *room[2] = {0};
    for (int i = 0; i < 2 && status == CONV_OK; i++)
        status = loan_take(card, queue, batch_bytes(made, &cut), &room[i], error);
    if (status == CONV_OK)
        status = queue_spectrum(card, made, cut, room, error);
    conv_status finished = card->api->finish(queue, status == CONV_OK ? error : NULL);
    loan_give_back(card, room[0]);
    loan_give_back(card, room[1]);
    return status == CONV_OK ? finished : status;
}

static conv_status make_plan(gpu *card, const void *subject, void **plan, conv_error *error) {
    const plan_size *size = subject;
    return card->api->transforms->plan(card, size->width, size->height, size->pages, plan, error);
}

static void destroy_plan(gpu *card, void *plan) {
    card->api->transforms->destroy(card, plan);
}

/* The gain brings the weights to a magnitude near 1, so that no product can overflow. */
static void measure_weights(const analysis *filter, transform *made) {
    int exponent;
    frexp(analysis_magnitude(filter), &exponent);
    made->gain = ldexpf(1, (int)max64(min64(exponent, FLT_MAX_EXP - 2), FLT_MIN_EXP));
    double squares = 0;
    for (int64_t k = 0; k < stencil_volume(&filter->trimmed); k++)
        squares += (double)filter->trimmed.weights[k] * filter->trimmed.weights[k];
    made->norm = (float)(sqrt(squares) / made->gain);
}

static conv_status fill(gpu_kernel *owner, conv_error *error) {
    static const store_maker planner = {make_plan, destroy_plan};
    static const recipe source = {.functions = {"spread_weights", "cut_tiles", "bound_errors",
                                                "multiply_spectra", "correlate_pages",
                                                "paste_tiles"},
                                  .files = {spans_source, marks_source, fft_source},
                                  .is_built_in = true,
                                  .defines = {{"PRECISE", 0}},
                                  .define_count = 1};
    transform *made = (transform *)owner->state;
    made->layout.bits = owner->layout;
    measure_weights(owner->problem->filter, made);
    TRY(gpu_program_for(owner, &source, &made->functions, error));
    TRY(rolled_fill(owner, &made->direct, error));
    for (plan_kind kind = 0; kind < PLAN_KINDS; kind++) {
        plan_size size = size_of_plan(made->layout, owner->problem, kind);
        TRY(gpu_stored_for(owner, plan_key(size), &planner, &size, &made->plans[kind], error));
    }
    return make_spectrum(owner, made, error);
}

/* ---- Running ---- */

typedef struct batch {
    const gpu_job *job;
    const transform *made;
    frame whole;
    tiling cut;
    mark_frame marked;
    int64_t pairs;
    gpu_buffer tiles, spare, surveys, bounds, marks;
} batch;

#define LAUNCH(work, function, grid, ...)                                                          \
    launch_function((work)->job->card, (work)->job->queue, (work)->made->functions[function],      \
                    grid, (gpu_argument[]){__VA_ARGS__},                                           \
                    COUNT_OF(((gpu_argument[]){__VA_ARGS__})), error)

static conv_status go_forward(const batch *work, conv_error *error) {
    const tiling *cut = &work->cut;
    const gpu_job *job = work->job;
    gpu_grid tiles = {divide_up(cut->width, FFT_THREADS), cut->height / FFT_ROWS,
                      .deep = work->pairs * cut->pages};
    gpu_grid bounds = {work->pairs * cut->useful_depth, 1, .deep = 1};
    TRY(LAUNCH(work, CUT, tiles, GPU_BUFFER_ARGUMENT(job->operands->in.base),
               GPU_BUFFER_ARGUMENT(work->tiles), GPU_BUFFER_ARGUMENT(work->surveys),
               GPU_ARGUMENT(work->whole), GPU_ARGUMENT(*cut),
               GPU_ARGUMENT(work->made->direct.spans.layout)));
    TRY(LAUNCH(work, BOUND, bounds, GPU_BUFFER_ARGUMENT(work->surveys),
               GPU_BUFFER_ARGUMENT(work->bounds), GPU_ARGUMENT(*cut)));
    void *plan = work->made->plans[cut->pages < cut->depth ? LEAN_FORWARD : FORWARD];
    return job->card->api->transforms->run(plan, job->queue, work->tiles, work->spare, false,
                                           error);
}

/* Leaves the results in `tiles`. */
static conv_status multiply(batch *work, conv_error *error) {
    const tiling *cut = &work->cut;
    int64_t frequencies = (int64_t)cut->width * cut->height;
    gpu_buffer tiles = work->tiles, spectrum = work->made->spectrum;
    gpu_grid grid = {divide_up(frequencies / 2, FFT_THREADS), work->pairs, .deep = 1};
    if (cut->depth == 1)
        return LAUNCH(work, MULTIPLY, grid, GPU_BUFFER_ARGUMENT(tiles),
                      GPU_BUFFER_ARGUMENT(spectrum), GPU_ARGUMENT(*cut));
    work->tiles = work->spare;
    work->spare = tiles;
    grid.across = divide_up(frequencies, FFT_THREADS) * divide_up(cut->useful_depth, FFT_PAGES);
    return LAUNCH(work, CORRELATE, grid, GPU_BUFFER_ARGUMENT(tiles), GPU_BUFFER_ARGUMENT(spectrum),
                  GPU_BUFFER_ARGUMENT(work->tiles), GPU_ARGUMENT(*cut));
}

static conv_status go_back(const batch *work, conv_error *error) {
    const tiling *cut = &work->cut;
    const gpu_job *job = work->job;
    gpu_grid grid = {divide_up(cut->useful_width, FFT_THREADS),
                     divide_up(cut->useful_height, FFT_ROWS),
                     .deep = work->pairs * cut->useful_depth};
    TRY(job->card->api->transforms->run(work->made->plans[INVERSE], job->queue, work->tiles,
                                        work->spare, true, error));
    return LAUNCH(work, PASTE, grid, GPU_BUFFER_ARGUMENT(job->operands->in.base),
                  GPU_BUFFER_ARGUMENT(job->operands->out.base), GPU_BUFFER_ARGUMENT(job->counters),
                  GPU_ARGUMENT(work->whole), GPU_ARGUMENT(work->made->direct.spans.layout),
                  GPU_BUFFER_ARGUMENT(work->tiles), GPU_BUFFER_ARGUMENT(work->surveys),
                  GPU_BUFFER_ARGUMENT(work->bounds), GPU_BUFFER_ARGUMENT(work->marks),
                  GPU_ARGUMENT(work->marked), GPU_ARGUMENT(*cut));
}

/* A sum and its divisor share their marks. */
static conv_status take_scratch(batch *work, gpu_job *job, conv_error *error) {
    const tiling *cut = &work->cut;
    const operands *part = job->operands;
    work->marked = (mark_frame){(int)divide_up(part->out.width, 32),
                                (int)part->out.height,
                                (int)part->out.depth,
                                cut->divided_later ? 1 : job->problem->channels,
                                (int)part->left,
                                (int)part->top,
                                (int)part->front};
    int64_t rows = work->marked.channels * part->out.height * array_pages(&part->out);
    int64_t marks = (1 + rows * work->marked.words) * (int64_t)sizeof(uint32_t);
    int64_t pages = (int64_t)work->made->layout.batch * cut->depth;
    int64_t surveys = pages * divide_up(cut->width, FFT_THREADS) * (cut->height / FFT_ROWS);
    TRY(gpu_scratch_for(job, batch_bytes(work->made, cut), &work->tiles, error));
    TRY(gpu_scratch_for(job, batch_bytes(work->made, cut), &work->spare, error));
    TRY(gpu_scratch_for(job, surveys * (int64_t)sizeof(float[4]), &work->surveys, error));
    TRY(gpu_scratch_for(job, pages * (int64_t)sizeof(page_bound), &work->bounds, error));
    TRY(gpu_scratch_for(job, marks, &work->marks, error));
    return job->card->api->clear(job->queue, work->marks, (size_t)marks, error);
}

static conv_status launch(const void *state, gpu_job *job, conv_error *error) {
    const transform *made = state;
    const array *out = &job->operands->out;
    batch work = {job, made, gpu_frame(job->card, job->problem, job->operands),
                  .cut = tiling_for(made, job->problem, job->operands)};
    TRY(take_scratch(&work, job, error));
    int64_t pairs = work.cut.pairs * out->channels * out->items;
    for (; work.cut.first_pair < pairs; work.cut.first_pair += (int)work.pairs) {
        work.pairs = min64(pairs - work.cut.first_pair, made->layout.batch);
        TRY(go_forward(&work, error));
        TRY(multiply(&work, error));
        TRY(go_back(&work, error));
    }
    return rolled_launch(&made->direct, job, work.marks, work.marked, error);
}

static const gpu_code code = {.state_size = sizeof(transform), .fill = fill, .launch = launch};

const variant gpu_fft = {.name = "transform",
                         .algorithm = CONV_ALGORITHM_FFT,
                         .serves = WITH_DEPTH,
                         .refusal = refusal,
                         .estimate = estimate,
                         .prepare = gpu_prepare,
                         .release = gpu_release,
                         .method = &code};
