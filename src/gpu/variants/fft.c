/* Large dense filters, by a library's transforms of overlapping tiles. See kernels/fft.cl. */
#include "gpu/variants/fft.h"

#include "base/error.h"
#include "gpu/costs.h"
#include "gpu/session.h"
#include "gpu/tuning.h"

/* The groups that keep a compute unit busy. */
enum { FEW_GROUPS = 16 };

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    if (!((const gpu *)device)->api->transforms)
        return "this build has no VkFFT (install libvkfft-dev and build again)";
    if (rolled_refusal(device, problem, operands))
        return rolled_refusal(device, problem, operands);
    return fft_has_layout((const gpu *)device, problem, operands)
               ? NULL
               : "its tiles do not fit under the memory cap";
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const gpu *gpu = (const struct gpu *)device;
    fft_layout layout = fft_choose_layout(gpu, problem, operands);
    return (cost){.setup_ms = fft_setup_ms(gpu, layout, problem),
                  .run_ms = fft_run_ms(gpu, layout, problem, operands),
                  .layout = fft_pack_layout(layout)};
}

/* ---- One round of transforms, for a batch of pairs of tiles ---- */

typedef struct batch {
    const gpu_dispatch *dispatch;
    const transform *fft;
    frame whole;
    tiling tiling;
    mark_frame marked;
    int64_t pairs;
    gpu_buffer in, out, tiles, spare, cells, states, pending, marks, list;
} batch;

#define LAUNCH(batch, ...)                                                                         \
    FFT_LAUNCH((batch)->dispatch->gpu, (batch)->dispatch->queue, (batch)->fft, __VA_ARGS__)
#define BUFFER GPU_BUFFER_ARGUMENT

/* For the kernels that use EACH_COLUMN. */
#define LAUNCH_FEW(batch, function, across, down, deep, ...)                                       \
    LAUNCH(batch, function, few_threads(batch, across, (down) * (deep)), down, deep, __VA_ARGS__)

static int64_t few_threads(const batch *batch, int64_t columns, int64_t rows) {
    const int64_t enough = (int64_t)FEW_GROUPS * batch->dispatch->gpu->compute_units;
    const int64_t groups = divide_up(columns, FFT_THREADS);
    return divide_up(groups, divide_up(groups, divide_up(enough, rows))) * FFT_THREADS;
}

static conv_status transform_forward(const batch *batch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const gpu_dispatch *dispatch = batch->dispatch;
    TRY(LAUNCH(batch, CUT, tiling->width, divide_up(tiling->height, FFT_ROWS),
               batch->pairs * tiling->pages, BUFFER(batch->in), BUFFER(batch->tiles),
               BUFFER(batch->cells), BUFFER(batch->states), GPU_ARGUMENT(batch->whole),
               GPU_ARGUMENT(*tiling), GPU_ARGUMENT(batch->fft->direct.spans.layout)));
    TRY(LAUNCH(batch, BOUND, batch->pairs * tiling->useful_depth * FFT_THREADS, 1, 1,
               BUFFER(batch->cells), BUFFER(batch->fft->norms), BUFFER(batch->states),
               GPU_ARGUMENT(batch->whole), GPU_ARGUMENT(*tiling)));
    void *plan = batch->fft->plans[tiling->pages < tiling->depth ? LEAN_FORWARD : FORWARD];
    return dispatch->gpu->api->transforms->run(plan, dispatch->queue, batch->tiles, batch->spare,
                                               false, error);
}

/* Leaves the results in `tiles`. */
static conv_status multiply(batch *batch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const int64_t frequencies = (int64_t)tiling->width * tiling->height;
    gpu_buffer tiles = batch->tiles, spectrum = batch->fft->spectrum;
    if (tiling->depth == 1)
        return LAUNCH(batch, MULTIPLY, 2 * frequencies / gpu_lanes(batch->dispatch->problem),
                      batch->pairs, 1, BUFFER(tiles), BUFFER(spectrum), GPU_ARGUMENT(batch->whole),
                      GPU_ARGUMENT(*tiling));
    batch->tiles = batch->spare;
    batch->spare = tiles;
    int64_t threads =
        round_up(frequencies, FFT_THREADS) * divide_up(tiling->useful_depth, FFT_PAGES);
    return LAUNCH(batch, CORRELATE, threads, batch->pairs, 1, BUFFER(tiles), BUFFER(spectrum),
                  BUFFER(batch->tiles), GPU_ARGUMENT(batch->whole), GPU_ARGUMENT(*tiling));
}

static conv_status transform_back(const batch *batch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const gpu_dispatch *dispatch = batch->dispatch;
    TRY(dispatch->gpu->api->transforms->run(batch->fft->plans[INVERSE], dispatch->queue,
                                            batch->tiles, batch->spare, true, error));
    const gpu_spans *spans = &batch->fft->direct.spans;
    const int64_t down = divide_up(tiling->result_height, FFT_ROWS);
    const int64_t pages = batch->pairs * tiling->useful_depth;
    if (tiling->most_spikes)
        TRY(LAUNCH_FEW(batch, ADD_SPIKES, tiling->result_width, down, pages, BUFFER(batch->cells),
                       BUFFER(batch->states), BUFFER(spans->table), GPU_ARGUMENT(spans->layout),
                       BUFFER(batch->tiles), GPU_ARGUMENT(batch->whole), GPU_ARGUMENT(*tiling)));
    return LAUNCH(batch, PASTE, tiling->result_width, down, pages, BUFFER(batch->in),
                  BUFFER(batch->out), BUFFER(dispatch->counters), GPU_ARGUMENT(batch->whole),
                  GPU_ARGUMENT(spans->layout), BUFFER(batch->tiles), BUFFER(batch->states),
                  BUFFER(batch->pending), GPU_ARGUMENT(*tiling));
}

/* These kernels end at once on a page that is in no doubt. The windows' bits go in `spare`. */
static conv_status settle_doubts(const batch *batch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const stencil_frame *filter = &batch->fft->direct.spans.layout;
    const int64_t pages = batch->pairs * tiling->useful_depth;
    const int64_t words = 2 * divide_up(tiling->result_height, WINDOW_ROWS);
    TRY(LAUNCH_FEW(batch, SCAN, tiling->width, 2 * divide_up(tiling->height, WINDOW_ROWS),
                   batch->pairs * tiling->pages, BUFFER(batch->in), BUFFER(batch->states),
                   BUFFER(batch->spare), GPU_ARGUMENT(batch->whole), GPU_ARGUMENT(*tiling),
                   GPU_ARGUMENT(*filter)));
    TRY(LAUNCH_FEW(batch, JOIN_ROWS, tiling->width, words, pages, BUFFER(batch->states),
                   BUFFER(batch->spare), GPU_ARGUMENT(*tiling), GPU_ARGUMENT(*filter)));
    if (tiling->block_shift)
        TRY(LAUNCH_FEW(batch, JOIN_BLOCKS, tiling->width >> tiling->block_shift, words, pages,
                       BUFFER(batch->states), BUFFER(batch->spare), GPU_ARGUMENT(*tiling)));
    return LAUNCH_FEW(batch, SETTLE, tiling->result_width, words, pages, BUFFER(batch->in),
                      BUFFER(batch->out), BUFFER(batch->dispatch->counters),
                      GPU_ARGUMENT(batch->whole), GPU_ARGUMENT(*filter), BUFFER(batch->tiles),
                      BUFFER(batch->states), BUFFER(batch->pending), BUFFER(batch->spare),
                      BUFFER(batch->marks), BUFFER(batch->list), GPU_ARGUMENT(batch->marked),
                      GPU_ARGUMENT(*tiling));
}

/* One of the two ends at once, by whether the marks could all be listed. */
static conv_status sum_marked(const batch *batch, conv_error *error) {
    const gpu_dispatch *dispatch = batch->dispatch;
    const rolled *direct = &batch->fft->direct;
    TRY(LAUNCH(batch, SUM_LISTED, FFT_THREADS, (int64_t)FEW_GROUPS * dispatch->gpu->compute_units,
               1, BUFFER(batch->in), BUFFER(batch->out), BUFFER(dispatch->counters),
               GPU_ARGUMENT(batch->whole), BUFFER(direct->spans.table),
               GPU_ARGUMENT(direct->spans.layout), BUFFER(batch->marks), BUFFER(batch->list),
               GPU_ARGUMENT(batch->marked)));
    return rolled_launch(direct, dispatch, batch->marks, batch->marked, error);
}

/* ---- How many rounds ----
 *
 * The host must queue a round before the device knows whether any output needs it. So each launch
 * reports how many still waited after each round, and later launches go by the last report to have
 * arrived. A wrong guess costs only time, since what the last round leaves is summed directly. */

/* Settling its doubts makes a round so many times as long. */
#define DOUBTFUL_ROUND_FACTOR 1.8

/* rolled.cl makes whole tiles, so a marked output costs it about so many. */
enum { OUTPUTS_FOR_A_MARK = 4 };

/* Of summing so many outputs directly. In rolled.cl, even one tile takes as long as a listful. */
static double direct_ms(const gpu_dispatch *dispatch, double outputs) {
    const gpu *gpu = dispatch->gpu;
    const problem *problem = dispatch->problem;
    const double room = fft_list_room(gpu, dispatch->operands);
    const double all = (double)array_samples(&dispatch->operands->out);
    const double listed_ms = fmin(fmin(outputs, all), room) * LISTED_TAP_COST *
                             (double)stencil_volume(&problem->filter->trimmed) /
                             gpu_instructions_per_ms(gpu, problem->in_type);
    if (fmin(outputs, all) <= room)
        return listed_ms;
    return fmax(listed_ms, fmin(OUTPUTS_FOR_A_MARK * outputs / all, 1) *
                               rolled_ms(gpu, problem, dispatch->operands));
}

static double round_ms(const transform *fft, const gpu_dispatch *dispatch) {
    return DOUBTFUL_ROUND_FACTOR *
           fft_run_ms(dispatch->gpu, fft->layout, dispatch->problem, dispatch->operands);
}

/* Leaving samples out does nothing for a divisor. */
static bool gains_by_rounds(const gpu_dispatch *dispatch, double one_ms) {
    const problem *problem = dispatch->problem;
    return !problem->is_rough && !problem->divided_later && direct_ms(dispatch, INFINITY) > one_ms;
}

/* Before any report it expects the worst, unless a graph would do so for ever. */
static int choose_rounds(const transform *fft, const gpu_dispatch *dispatch, double one_ms) {
    const volatile uint32_t *waiting = fft->report + MARK_WAITING;
    if (waiting[0] == UINT32_MAX && dispatch->queue->graph)
        return 1;
    int rounds = 1;
    while (rounds < MOST_ROUNDS && direct_ms(dispatch, waiting[rounds - 1]) > one_ms)
        rounds++;
    return rounds;
}

/* ---- A launch ---- */

/* A sum and its divisor share their marks. */
static conv_status acquire_scratch(batch *batch, gpu_dispatch *dispatch, conv_error *error) {
    const tiling *tiling = &batch->tiling;
    const operands *part = dispatch->operands;
    const problem *problem = dispatch->problem;
    batch->marked = (mark_frame){(int)divide_up(part->out.width, 32),
                                 (int)part->out.height,
                                 (int)part->out.depth,
                                 tiling->divided_later ? 1 : problem->channels,
                                 (int)part->left,
                                 (int)part->top,
                                 (int)part->front,
                                 fft_list_room(dispatch->gpu, part)};
    int64_t rows = batch->marked.channels * part->out.height * array_pages(&part->out);
    int64_t marks = (MARK_HEAD + rows * batch->marked.words) * (int64_t)sizeof(uint32_t);
    const int64_t pages = (int64_t)batch->fft->layout.batch * tiling->depth;
    const fft_scratch page = fft_page_scratch(tiling, problem);
    TRY(gpu_scratch_for(dispatch, pages * page.tile, &batch->tiles, error));
    TRY(gpu_scratch_for(dispatch, pages * page.tile, &batch->spare, error));
    TRY(gpu_scratch_for(dispatch, pages * page.cells, &batch->cells, error));
    TRY(gpu_scratch_for(dispatch, pages * PAGE_STATE_BYTES, &batch->states, error));
    TRY(gpu_scratch_for(dispatch, pages * page.pending, &batch->pending, error));
    TRY(gpu_scratch_for(dispatch, marks, &batch->marks, error));
    TRY(gpu_scratch_for(dispatch, batch->marked.room * (int64_t)sizeof(int64_t), &batch->list,
                        error));
    return dispatch->gpu->api->clear(dispatch->queue, batch->marks, (size_t)marks, error);
}

static conv_status launch(const void *state, gpu_dispatch *dispatch, conv_error *error) {
    const transform *fft = state;
    const operands *operands = dispatch->operands;
    const bool has_doubts = type_is_float(operands->in.type);
    const double one_ms = has_doubts ? round_ms(fft, dispatch) : 0;
    const bool reports = has_doubts && gains_by_rounds(dispatch, one_ms);
    batch batch = {dispatch,
                   fft,
                   gpu_frame(dispatch->gpu, dispatch->problem, operands),
                   fft_lean_tiling(fft->layout, dispatch->problem, operands),
                   .in = operands->in.base,
                   .out = operands->out.base};
    batch.whole.ones_margin = gpu_ones_margin(
        dispatch->problem, ones_margin(dispatch->problem, ADDITIONS_LIKE_A_TRANSFORM));
    tiling *tiling = &batch.tiling;
    tiling->rounds = reports ? choose_rounds(fft, dispatch, one_ms) : 1;
    TRY(acquire_scratch(&batch, dispatch, error));
    const int64_t pairs = tiling->pairs * operands->out.channels * operands->out.items;
    for (; tiling->first_pair < pairs; tiling->first_pair += (int)batch.pairs) {
        batch.pairs = min64(pairs - tiling->first_pair, fft->layout.batch);
        for (tiling->round = 0; tiling->round < tiling->rounds; tiling->round++) {
            TRY(transform_forward(&batch, error));
            TRY(multiply(&batch, error));
            TRY(transform_back(&batch, error));
            TRY(has_doubts ? settle_doubts(&batch, error) : CONV_OK);
        }
    }
    gpu_rows head = gpu_one_row(fft->report, batch.marks, MARK_HEAD * sizeof(uint32_t));
    TRY(reports ? dispatch->gpu->api->download(dispatch->queue, &head, error) : CONV_OK);
    return has_doubts ? sum_marked(&batch, error) : CONV_OK;
}

_Static_assert((int)MARK_HEAD <= REPORT_WORDS, "a report is too short");

static const gpu_method method = {
    .state_size = sizeof(transform), .prepare = fft_prepare, .launch = launch};

const variant gpu_fft = {.name = "transform",
                         .algorithm = CONV_ALGORITHM_FFT,
                         .serves = WITH_ALL_TYPES | WITH_DEPTH | WITH_BANK,
                         .takes_long_rows = true,
                         .refusal = refusal,
                         .estimate = estimate,
                         .prepare = gpu_prepare,
                         .release = gpu_release,
                         .method = &method};
