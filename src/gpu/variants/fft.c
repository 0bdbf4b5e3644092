/* Large dense filters, by a library's transforms of overlapping tiles. See kernels/fft.cl. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/sources.h"
#include "gpu/spans.h"
#include "gpu/tuning.h"

/* Tiles are transformed in batches that stay in a large cache between the steps. */
#define BATCH_BYTES (16 * MIB)

enum { CUT, MULTIPLY, PASTE }; /* the functions of its program */
enum { SHORTEST_SIDE = 64, LONGEST_QUICK_SIDE = 1024, COMPLEX_BYTES = 8, PASSES_PER_TILE = 8 };

typedef struct transform {
    tiling cut;
    int batch; /* transforms at once */
    void *plan;
    void *const *functions;
    gpu_buffer spectrum;
    gpu_spans spans;
} transform;

static int64_t tile_bytes(const tiling *cut) {
    return (int64_t)cut->width * cut->height * COMPLEX_BYTES;
}

/* A long side loses less to the overlap, but wastes more at the image's edge. */
static int side_for(int filter_side, int sides_per_overlap) {
    int side = SHORTEST_SIDE;
    while (side < (side < LONGEST_QUICK_SIDE ? sides_per_overlap : 2) * (filter_side - 1))
        side *= 2;
    return side;
}

/* The batch is 0 when nothing fits the memory cap. The spectrum takes as much as a tile, and the
 * library may take as much again as the batch. */
static transform lay_out(const problem *task, int64_t memory) {
    const stencil *filter = &task->filter->trimmed;
    transform made = {0};
    for (int sides_per_overlap = 8; sides_per_overlap >= 2 && made.batch == 0;
         sides_per_overlap /= 2) {
        tiling *cut = &made.cut;
        cut->width = side_for(filter->width, sides_per_overlap);
        cut->height = side_for(filter->height, sides_per_overlap);
        cut->useful_width = cut->width - filter->width + 1;
        cut->useful_height = cut->height - filter->height + 1;
        int64_t most = (memory / tile_bytes(cut) - 1) / 2;
        made.batch = (int)min64(max64(BATCH_BYTES / tile_bytes(cut), 1), most);
    }
    return made;
}

static int64_t piece_count(const tiling *cut, const array *out) {
    return divide_up(out->width, cut->useful_width) * divide_up(out->height, cut->useful_height) *
           out->channels * array_pages(out);
}

static int64_t usable_memory(const device *where, const band *work) {
    return min64(work->memory, where->largest_buffer);
}

static const char *refusal(const device *where, const problem *task, const band *work) {
    if (!((const gpu *)where)->api->transforms)
        return "this build has no VkFFT (install libvkfft-dev and build again)";
    if (task->reproducible)
        return "only the direct algorithm is reproducible, since the others reorder the sum";
    if (problem_divides(task))
        return "it is too rough where few pixels are valid or opaque to divide by their weight";
    if (lay_out(task, usable_memory(where, work)).batch <= 0)
        return "its tiles do not fit under the memory cap";
    return NULL;
}

static uint64_t plan_key(const transform *made) {
    return key_add(key_add(key_add(1, made->cut.width), made->cut.height), made->batch);
}

/* The layout is the memory from which lay_out() gives the same again. */
static cost estimate(const device *where, const problem *task, const band *work) {
    const gpu *card = (const gpu *)where;
    transform made = lay_out(task, usable_memory(where, work));
    int64_t batches = divide_up(piece_count(&made.cut, &work->out), INT64_C(2) * made.batch);
    double batch_bytes = (double)(made.batch * tile_bytes(&made.cut));
    return (cost){.setup_ms =
                      store_has(card, plan_key(&made)) ? 1 : card->api->transforms->setup_ms,
                  .run_ms = PASSES_PER_TILE * gpu_launch_ms(card, 0, batch_bytes) * (double)batches,
                  .layout = (2 * made.batch + 1) * tile_bytes(&made.cut)};
}

static conv_status transform_first_tile(gpu *card, const transform *made, loan *const room[2],
                                        conv_error *error) {
    const gpu_api *api = card->api;
    gpu_queue *queue = &card->queues[SETUP_QUEUE];
    gpu_buffer tiles = loan_buffer(room[0]);
    size_t size = (size_t)tile_bytes(&made->cut);
    TRY(api->clear(queue, tiles, size * (size_t)made->batch, error));
    TRY(api->copy(queue, made->spectrum, tiles, size, error));
    TRY(api->transforms->run(made->plan, queue, tiles, loan_buffer(room[1]), false, error));
    return api->copy(queue, tiles, made->spectrum, size, error);
}

/* The weights are scaled to a magnitude near 1, so that no product can overflow. */
static conv_status make_spectrum(gpu_kernel *owner, transform *made, conv_error *error) {
    const stencil *filter = &owner->task->filter->trimmed;
    int exponent;
    frexp(analysis_magnitude(owner->task->filter), &exponent);
    made->cut.gain = ldexpf(1, (int)min64(exponent, FLT_MAX_EXP - 1));
    double divisor = (double)made->cut.gain * made->cut.width * made->cut.height;
    size_t size = (size_t)tile_bytes(&made->cut);
    float *tile = calloc(size, 1);
    if (!tile)
        return OUT_OF_MEMORY(error);
    for (int64_t j = 0; j < filter->height; j++)
        for (int64_t i = 0; i < filter->width; i++)
            tile[2 * (j * made->cut.width + i)] =
                (float)(filter->weights[j * filter->width + i] / divisor);
    conv_status status = gpu_table_for(owner, tile, size, &made->spectrum, error);
    free(tile);

    gpu *card = owner->card;
    gpu_queue *queue = &card->queues[SETUP_QUEUE];
    loan *room[2] = {0};
    for (int i = 0; i < 2 && status == CONV_OK; i++)
        status = loan_take(card, queue, made->batch * (int64_t)size, &room[i], error);
    if (status == CONV_OK)
        status = transform_first_tile(card, made, room, error);
    conv_status finished = card->api->finish(queue, status == CONV_OK ? error : NULL);
    loan_give_back(card, room[0]);
    loan_give_back(card, room[1]);
    return status == CONV_OK ? finished : status;
}

static conv_status make_plan(gpu *card, const void *subject, void **plan, conv_error *error) {
    const transform *made = subject;
    return card->api->transforms->plan(card, made->cut.width, made->cut.height, made->batch, plan,
                                       error);
}

static void destroy_plan(gpu *card, void *plan) {
    card->api->transforms->destroy(card, plan);
}

static conv_status fill(gpu_kernel *owner, conv_error *error) {
    static const store_maker planner = {make_plan, destroy_plan};
    static const recipe source = {.functions = {"cut_tiles", "multiply_spectra", "paste_tiles"},
                                  .files = {spans_source, fft_source},
                                  .is_built_in = true,
                                  .defines = {{"PRECISE", 0}},
                                  .define_count = 1};
    transform *made = (transform *)owner->state;
    *made = lay_out(owner->task, owner->layout);
    made->cut.whole = owner->task->filter->whole;
    TRY(gpu_program_for(owner, &source, &made->functions, error));
    TRY(gpu_stored_for(owner, plan_key(made), &planner, made, &made->plan, error));
    TRY(gpu_spans_for(owner, &made->spans, error));
    return make_spectrum(owner, made, error);
}

typedef struct scratch {
    gpu_buffer tiles, work, marks;
} scratch;

static size_t marks_bytes(const transform *made) {
    return 2 * (size_t)made->batch * sizeof(uint32_t);
}

static conv_status launch_batch(const gpu_job *job, const transform *made, const scratch *room,
                                tiling cut, conv_error *error) {
    const gpu_api *api = job->card->api;
    void *const *functions = made->functions;
    int threads = gpu_usual_threads(job->card);
    int64_t pairs = divide_up(cut.piece_count, 2), across = divide_up(cut.width, threads);
    frame whole = gpu_frame(job->card, job->task, job->work);
    gpu_argument tiles = GPU_BUFFER_ARGUMENT(room->tiles), marks = GPU_BUFFER_ARGUMENT(room->marks);
    gpu_argument in = GPU_BUFFER_ARGUMENT(job->work->in.base), view = GPU_ARGUMENT(whole);
    gpu_argument layout = GPU_ARGUMENT(made->spans.layout);
    gpu_argument to_cut[] = {in, tiles, marks, view, GPU_ARGUMENT(cut), layout};
    gpu_argument to_multiply[] = {tiles, GPU_BUFFER_ARGUMENT(made->spectrum), GPU_ARGUMENT(cut)};
    gpu_argument to_paste[] = {in,
                               GPU_BUFFER_ARGUMENT(job->work->out.base),
                               GPU_BUFFER_ARGUMENT(job->counters),
                               view,
                               GPU_BUFFER_ARGUMENT(made->spans.table),
                               layout,
                               tiles,
                               marks,
                               GPU_ARGUMENT(cut)};
    gpu_grid cut_grid = {across, pairs * cut.height / FFT_ROWS, 1, threads, 0};
    gpu_grid multiply_grid = {divide_up((int64_t)cut.width * cut.height / 2, threads), pairs, 1,
                              threads, 0};
    gpu_grid paste_grid = {across, pairs * cut.height / GENERAL_ROWS, 1, threads, 0};

    TRY(api->clear(job->queue, room->marks, marks_bytes(made), error));
    TRY(api->launch(job->queue, functions[CUT], cut_grid, to_cut, COUNT_OF(to_cut), error));
    TRY(api->transforms->run(made->plan, job->queue, room->tiles, room->work, false, error));
    TRY(api->launch(job->queue, functions[MULTIPLY], multiply_grid, to_multiply,
                    COUNT_OF(to_multiply), error));
    TRY(api->transforms->run(made->plan, job->queue, room->tiles, room->work, true, error));
    return api->launch(job->queue, functions[PASTE], paste_grid, to_paste, COUNT_OF(to_paste),
                       error);
}

static conv_status launch(const void *state, gpu_job *job, conv_error *error) {
    const transform *made = state;
    tiling cut = made->cut;
    cut.across = (int)divide_up(job->work->out.width, cut.useful_width);
    cut.down = (int)divide_up(job->work->out.height, cut.useful_height);
    scratch room;
    TRY(gpu_scratch_for(job, made->batch * tile_bytes(&cut), &room.tiles, error));
    TRY(gpu_scratch_for(job, made->batch * tile_bytes(&cut), &room.work, error));
    TRY(gpu_scratch_for(job, (int64_t)marks_bytes(made), &room.marks, error));
    int64_t pieces = piece_count(&cut, &job->work->out);
    for (cut.first_piece = 0; cut.first_piece < pieces; cut.first_piece += cut.piece_count) {
        cut.piece_count = (int)min64(pieces - cut.first_piece, INT64_C(2) * made->batch);
        TRY(launch_batch(job, made, &room, cut, error));
    }
    return CONV_OK;
}

static const gpu_code code = {.state_size = sizeof(transform), .fill = fill, .launch = launch};

const variant gpu_fft = {.name = "transform",
                         .algorithm = CONV_ALGORITHM_FFT,
                         .refusal = refusal,
                         .estimate = estimate,
                         .prepare = gpu_prepare,
                         .release = gpu_release,
                         .method = &code};
