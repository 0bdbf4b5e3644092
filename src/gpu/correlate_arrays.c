/* The correlation of two arrays on a GPU, by kernels/arrays.cl, which needs no build of its own. */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/programs.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/transform_arrays.h"

/* Weights are cut into parts until each compute unit has so many groups. */
enum { GROUPS_PER_UNIT = 24 };

/* A tile of several rows is at most so wide. */
enum { WIDEST_TILE = 64 };

/* The multiply-adds of one launch, for each compute unit: about 0.1 s, as a watchdog demands. */
#define MOST_PRODUCTS 5e9

conv_status gpu_prepare_arrays(device *device, bool is_precise, void **prepared,
                               conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    if (is_precise && !gpu->has_doubles)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s: " NO_DOUBLES, device->name);
    program_spec spec = {.functions = {is_precise ? "precise_correlate_arrays" : "correlate_arrays",
                                       is_precise ? "precise_add_parts" : "add_parts",
                                       is_precise ? "precise_cut_arrays" : "cut_arrays",
                                       is_precise ? "precise_multiply_arrays" : "multiply_arrays",
                                       is_precise ? "precise_paste_arrays" : "paste_arrays"},
                         .files = {arrays_header_source, arrays_source},
                         .is_built_in = true};
    spec_define(&spec, "PRECISE", is_precise);
    cached_object *cached;
    gpu_enter(gpu);
    conv_status status = program_acquire(gpu, &spec, &cached, error);
    gpu_leave(gpu);
    TRY(status);
    cached->is_permanent = true;
    *prepared = cached->object;
    object_cache_release(gpu, cached);
    return CONV_OK;
}

/* The length of the fewest equal pieces that are at most `longest`, in whole units. */
static int even_share(int64_t length, int64_t longest, int unit) {
    return (int)round_up(divide_up(length, divide_up(length, longest)), unit);
}

/* A thread reads whole runs, and an odd number of vectors lies between two rows. */
static int pitch_for(int width) {
    return (int)round_up(width, ARRAYS_RUN) + 4;
}

static int64_t whole_runs(int64_t length) {
    return length - length % ARRAYS_RUN;
}

static arrays_tiling cut(const gpu *gpu, const arrays_frame *frame) {
    const int *out = frame->views[OUT_VIEW].size, *taps = frame->views[WEIGHTS_VIEW].size;
    const int room = ARRAYS_LOCAL_BYTES / (frame->is_precise ? 8 : 4);
    const int outputs = (int)min64((int64_t)ARRAYS_THREADS * ARRAYS_RUN, room / 4 + 48);
    arrays_tiling t = {0};
    t.tile[0] = even_share(out[0], max64(whole_runs(outputs / out[1]), WIDEST_TILE), ARRAYS_RUN);
    t.tile[1] = even_share(out[1], min64(outputs / t.tile[0], WIDEST_TILE), 1);
    /* The widest block that leaves room for the rows that keep every slice busy. */
    const int slices = ARRAYS_THREADS * ARRAYS_RUN / (t.tile[0] * t.tile[1]);
    int rows = 0;
    for (int widest = room / 2 / ARRAYS_SEGMENT * ARRAYS_SEGMENT;; widest /= 2) {
        t.block[0] = even_share(taps[0], max64(whole_runs(widest), ARRAYS_RUN), ARRAYS_RUN);
        t.samples_pitch = pitch_for(t.tile[0] + t.block[0]);
        t.weights_pitch = pitch_for(t.block[0]);
        rows = (room - t.samples_pitch * (t.tile[1] - 1)) / (t.samples_pitch + t.weights_pitch);
        const int64_t wanted = t.block[0] > ARRAYS_SEGMENT ? max64(t.tile[1], slices) : 8;
        if (rows >= min64(taps[1], wanted) || widest <= ARRAYS_RUN)
            break;
    }
    t.block[1] = even_share(taps[1], rows, 1);
    for (int axis = 0; axis < 2; axis++) {
        t.tiles[axis] = (int)divide_up(out[axis], t.tile[axis]);
        t.blocks[axis] = (int)divide_up(taps[axis], t.block[axis]);
    }
    const int64_t groups = frame->page_count * out[2] * t.tiles[0] * t.tiles[1];
    t.parts = (int)min64(max64((int64_t)gpu->compute_units * GROUPS_PER_UNIT / groups, 1),
                         (int64_t)t.blocks[0] * t.blocks[1] * taps[2]);
    return t;
}

static conv_status launch(session *session, const gpu_program *program, const array_pair *work,
                          arrays_tiling *t, gpu_buffer sums, conv_error *error) {
    const gpu *gpu = session_gpu(session);
    const arrays_frame *frame = &work->frame;
    const int64_t outputs = frame->page_count * view_volume(&frame->views[OUT_VIEW]);
    const int64_t planes = frame->page_count * frame->views[OUT_VIEW].size[2];
    const int64_t groups = (int64_t)t->tiles[0] * t->tiles[1] * t->parts; /* of a plane */
    const double products = (double)outputs * (double)view_volume(&frame->views[WEIGHTS_VIEW]);
    const double share = fmin(MOST_PRODUCTS * gpu->compute_units / products, 1);
    const int64_t most = (int64_t)ceil((double)(planes * groups) * share);
    const int64_t across = min64(min64(most, groups), INT32_MAX / ARRAYS_THREADS);
    const int64_t down = min64(most / across, LONGEST_GRID_SIDE);
    gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(work->bases[SAMPLES_VIEW]),
                                GPU_BUFFER_ARGUMENT(work->bases[WEIGHTS_VIEW]),
                                GPU_BUFFER_ARGUMENT(sums), GPU_ARGUMENT(*frame), GPU_ARGUMENT(*t)};
    session_launching(session);
    for (t->first_plane = 0; t->first_plane < planes; t->first_plane += down)
        for (int64_t first = 0; first < groups; first += across) {
            const gpu_grid grid = {min64(groups - first, across),
                                   min64(planes - t->first_plane, down), 1,
                                   .threads = ARRAYS_THREADS};
            t->first_group = (int)first;
            TRY(gpu->api->launch(session_queue(session), program->functions[CORRELATE_ARRAYS], grid,
                                 arguments, COUNT_OF(arguments), error));
        }
    if (t->parts == 1)
        return CONV_OK;
    arguments[1] = GPU_BUFFER_ARGUMENT(sums);
    arguments[2] = GPU_BUFFER_ARGUMENT(work->bases[OUT_VIEW]);
    const gpu_grid grid = {divide_up(outputs, ARRAYS_THREADS), 1, 1, .threads = ARRAYS_THREADS};
    return gpu->api->launch(session_queue(session), program->functions[ADD_PARTS], grid,
                            arguments + 1, COUNT_OF(arguments) - 1, error);
}

conv_status gpu_correlate_arrays(session *session, void *prepared, const array_pair *work,
                                 conv_error *error) {
    gpu *gpu = session_gpu(session);
    const arrays_frame *frame = &work->frame;
    bool is_done;
    TRY(transform_arrays(session, prepared, work, &is_done, error));
    if (is_done)
        return CONV_OK;
    arrays_tiling tiles = cut(gpu, frame);
    if (tiles.parts == 1)
        return launch(session, prepared, work, &tiles, work->bases[OUT_VIEW], error);
    const int64_t size = frame->page_count * view_volume(&frame->views[OUT_VIEW]) * tiles.parts *
                         (frame->is_precise ? 8 : 4);
    pooled_buffer *scratch;
    TRY(buffer_acquire(gpu, session_queue(session), size, &scratch, error));
    conv_status status = launch(session, prepared, work, &tiles, buffer_handle(scratch), error);
    return gpu_give_back(session, scratch, status, error);
}
