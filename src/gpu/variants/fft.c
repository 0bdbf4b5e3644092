/* Large dense filters, by a library's transforms of overlapping tiles. See kernels/fft.cl. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "gpu/recipe.h"
#include "gpu/taps.h"
#include "gpu/tuning.h"

/* Tiles are transformed in batches that stay in a large cache between the steps. */
#define BATCH_BYTES (16 * MIB)

enum { CUT, MULTIPLY, PASTE }; /* the functions of READY_FFT */
enum { SHORTEST_SIDE = 64, LONGEST_QUICK_SIDE = 1024, COMPLEX_BYTES = 8, PASSES_PER_TILE = 8 };

typedef struct transform {
    tiling cut;
    int batch; /* transforms at once */
    void *plan;
    gpu_buffer tiles, spectrum, marks;
    gpu_taps taps;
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
static transform lay_out(const gpu *card, const problem *task) {
    const stencil *filter = &task->filter->trimmed;
    transform made = {0};
    for (int sides_per_overlap = 8; sides_per_overlap >= 2 && made.batch == 0;
         sides_per_overlap /= 2) {
        tiling *cut = &made.cut;
        cut->width = side_for(filter->width, sides_per_overlap);
        cut->height = side_for(filter->height, sides_per_overlap);
        cut->useful_width = cut->width - filter->width + 1;
        cut->useful_height = cut->height - filter->height + 1;
        int64_t most = (gpu_scratch_limit(card) / tile_bytes(cut) - 1) / 2;
        made.batch = (int)min64(max64(BATCH_BYTES / tile_bytes(cut), 1), most);
    }
    return made;
}

static int64_t piece_count(const tiling *cut, int64_t width, int64_t height, int channels) {
    return divide_up(width, cut->useful_width) * divide_up(height, cut->useful_height) * channels;
}

static const char *refusal(const device *where, const problem *task, const band *rows) {
    (void)rows;
    const gpu *card = (const gpu *)where;
    if (!card->api->transforms)
        return "this build has no VkFFT (install libvkfft-dev and build again)";
    if (lay_out(card, task).batch == 0)
        return "its tiles do not fit under the memory cap";
    return problem_transform_refusal(task);
}

static cost estimate(const device *where, const problem *task, const band *rows) {
    const gpu *card = (const gpu *)where;
    transform made = lay_out(card, task);
    int64_t pieces = piece_count(&made.cut, rows->out.width, rows->out.height, task->channels);
    conv_image batch = {.width = tile_bytes(&made.cut) / (int64_t)sizeof(float),
                        .height = made.batch,
                        .channels = 1,
                        .type = CONV_F32};
    double batch_ms = PASSES_PER_TILE * gpu_kernel_ms(card, &(band){batch, batch, 0}, 0, 0.5);
    return (cost){.setup_ms = card->api->transforms->setup_ms,
                  .run_ms = batch_ms * (double)divide_up(pieces, INT64_C(2) * made.batch),
                  .band_rows = made.cut.useful_height};
}

/* The weights are scaled to a magnitude near 1, so that no product can overflow. */
static conv_status make_spectrum(gpu *card, const problem *task, transform *made,
                                 conv_error *error) {
    const stencil *filter = &task->filter->trimmed;
    int exponent;
    frexp(analysis_magnitude(task->filter), &exponent);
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
    conv_status status = gpu_table(card, tile, size, &made->spectrum, error);
    free(tile);
    TRY(status);
    const gpu_api *api = card->api;
    gpu_queue queue = card->lanes[0].queue;
    TRY(api->clear(queue, made->tiles, size * (size_t)made->batch, error));
    TRY(api->copy(queue, made->spectrum, made->tiles, size, error));
    TRY(api->transforms->run(card, made->plan, queue, made->tiles, false, error));
    TRY(api->copy(queue, made->tiles, made->spectrum, size, error));
    return api->finish(queue, error);
}

static size_t marks_bytes(const transform *made) {
    return 2 * (size_t)made->batch * sizeof(uint32_t);
}

static conv_status fill(gpu *card, const void *subject, void *state, conv_error *error) {
    const problem *task = subject;
    transform *made = state;
    *made = lay_out(card, task);
    made->cut.whole = task->filter->whole;
    const gpu_api *api = card->api;
    TRY(api->transforms->plan(card, made->cut.width, made->cut.height, made->batch, &made->plan,
                              error));
    TRY(recipe_build_ready(card, READY_FFT, error));
    TRY(api->allocate(card, (size_t)(made->batch * tile_bytes(&made->cut)), &made->tiles, error));
    TRY(api->allocate(card, marks_bytes(made), &made->marks, error));
    TRY(gpu_taps_upload(card, &task->filter->trimmed, &made->taps, error));
    return make_spectrum(card, task, made, error);
}

static void clear(gpu *card, void *state) {
    transform *made = state;
    gpu_free(card, &made->tiles);
    gpu_free(card, &made->spectrum);
    gpu_free(card, &made->marks);
    gpu_free(card, &made->taps.buffer);
    if (made->plan)
        card->api->transforms->destroy(card, made->plan);
}

static conv_status launch_batch(gpu *card, const transform *made, const gpu_band *rows, tiling cut,
                                conv_error *error) {
    const gpu_api *api = card->api;
    void *const *functions = card->ready[READY_FFT].functions;
    int threads = gpu_ready_threads(card);
    int64_t pairs = divide_up(cut.piece_count, 2), across = divide_up(cut.width, threads);
    gpu_argument tiles = GPU_BUFFER_ARGUMENT(made->tiles), marks = GPU_BUFFER_ARGUMENT(made->marks);
    gpu_argument in = GPU_BUFFER_ARGUMENT(rows->in), view = GPU_ARGUMENT(rows->view);
    gpu_argument list = GPU_ARGUMENT(made->taps.list);
    gpu_argument to_cut[] = {in, tiles, marks, view, GPU_ARGUMENT(cut), list};
    gpu_argument to_multiply[] = {tiles, GPU_BUFFER_ARGUMENT(made->spectrum), GPU_ARGUMENT(cut)};
    gpu_argument to_paste[] = {in,
                               GPU_BUFFER_ARGUMENT(rows->out),
                               GPU_BUFFER_ARGUMENT(rows->counters),
                               view,
                               GPU_BUFFER_ARGUMENT(made->taps.buffer),
                               list,
                               tiles,
                               marks,
                               GPU_ARGUMENT(cut)};
    gpu_grid cut_grid = {across, pairs * cut.height / FFT_ROWS, threads, 0};
    gpu_grid multiply_grid = {divide_up((int64_t)cut.width * cut.height / 2, threads), pairs,
                              threads, 0};
    gpu_grid paste_grid = {across, pairs * cut.height / GENERAL_ROWS, threads, 0};

    TRY(api->clear(rows->queue, made->marks, marks_bytes(made), error));
    TRY(api->launch(rows->queue, functions[CUT], cut_grid, to_cut, COUNT_OF(to_cut), error));
    TRY(api->transforms->run(card, made->plan, rows->queue, made->tiles, false, error));
    TRY(api->launch(rows->queue, functions[MULTIPLY], multiply_grid, to_multiply,
                    COUNT_OF(to_multiply), error));
    TRY(api->transforms->run(card, made->plan, rows->queue, made->tiles, true, error));
    return api->launch(rows->queue, functions[PASTE], paste_grid, to_paste, COUNT_OF(to_paste),
                       error);
}

static conv_status launch(gpu *card, const void *state, const gpu_band *rows, conv_error *error) {
    const transform *made = state;
    tiling cut = made->cut;
    cut.across = (int)divide_up(rows->view.width, cut.useful_width);
    int64_t pieces =
        piece_count(&cut, rows->view.width, rows->view.out_height, rows->view.channels);
    TRY(card->api->take_turn(card, rows->queue, error));
    for (cut.first_piece = 0; cut.first_piece < pieces; cut.first_piece += cut.piece_count) {
        cut.piece_count = (int)min64(pieces - cut.first_piece, INT64_C(2) * made->batch);
        TRY(launch_batch(card, made, rows, cut, error));
    }
    return card->api->end_turn(card, rows->queue, error);
}

static conv_status prepare(device *where, const problem *task, void **prepared, conv_error *error) {
    static const gpu_method method = {sizeof(transform), fill, clear, launch};
    return gpu_prepare(where, &method, task, prepared, error);
}

const variant gpu_fft = {"tiles", CONV_ALGORITHM_FFT, refusal, estimate,
                         prepare, gpu_release,        NULL};
