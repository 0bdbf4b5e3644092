/* Filtering an array tile by tile between two callbacks. While one tile is filtered, the next is
 * read and the last is written.
 *
 * The tiles follow the order of a file: some whole pages of every item where a 3-D filter has room
 * for that, or else some rows of one page. Each is a job, which a schedule may cut further. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/arguments.h"
#include "engine/chain.h"
#include "engine/execute.h"
#include "os/clock.h"

/* Small enough to stay in a cache from reading to writing; for a GPU, large enough for its queues.
 */
#define TILE_BYTES_PER_THREAD (512 * KIB)
#define GPU_TILE_BYTES (16 * MIB)

enum { ALIGNMENT = 64 };

/* A tile's least thickness in halos, where the memory allows. */
static const int halos_per_tile[FILTER_AXES] = {[AXIS_Y] = 4, [AXIS_Z] = 1};

typedef enum phase { WRITE, READ, FILTER, PHASES } phase;

typedef struct stream {
    execution call;
    conv_pages_fn *read, *write;
    void *user;
    job whole, each; /* the second has the largest tile's sizes */
    graph graph;
    tiling tiles;
    int axis;    /* AXIS_Z or AXIS_Y */
    int buffers; /* of each kind: 2 when the phases overlap, else 1 */
    array in[2], out[2];
    box held[2];     /* in each of `in` */
    void *blocks[4]; /* that hold them all */
    int block_count;

    int64_t turn; /* the tile being filtered */
    conv_status statuses[PHASES];
    conv_error errors[PHASES];
} stream;

/* ---- Tiles ---- */

/* An array with no samples yet, as large as that of any tile of this size. Returns its bytes. */
static int64_t shape_buffer(stream *stream, const int64_t size[AXES], bool is_input,
                            array *buffer) {
    box part = box_of_size(size);
    if (is_input)
        part = graph_input_box(&stream->graph, 0, &part, ANYWHERE);
    *buffer = window_over(&(is_input ? stream->whole.in : stream->whole.out)->part.samples, &part)
                  .samples;
    /* Pages lie in the order of a file, so that those kept for the next tile are one block. */
    *buffer = array_swap(*buffer, AXIS_Z, AXIS_ITEM);
    int64_t bytes = array_pack(buffer, 1);
    *buffer = array_swap(*buffer, AXIS_Z, AXIS_ITEM);
    return bytes;
}

static double buffer_bytes(void *user, const int64_t size[AXES]) {
    array unused;
    return (double)(shape_buffer(user, size, true, &unused) +
                    shape_buffer(user, size, false, &unused));
}

static double bytes_at(stream *stream, int64_t thickness) {
    tiling tiles = stream->tiles;
    tiles.size[stream->axis] = thickness;
    return buffer_bytes(stream, tiles.size);
}

static conv_status cut(stream *stream, conv_error *error) {
    const conv_plan *plan = stream->call.plan;
    const box whole = box_of(&stream->whole.out->part);
    const double budget = (double)stream->whole.memory / 2;
    tiling *tiles = &stream->tiles;
    *tiles = tiling_uncut(&whole);
    stream->axis = AXIS_Z;
    if (!chain_spans(plan, AXIS_Z) || bytes_at(stream, 1) > budget) {
        stream->axis = AXIS_Y;
        tiles->size[AXIS_Z] = tiles->size[AXIS_ITEM] = 1;
    }
    if (bytes_at(stream, 1) > budget)
        return job_needs_memory(plan, &stream->whole, (int64_t)bytes_at(stream, 1), error);

    const int axis = stream->axis, threads = pool_threads(plan->context->pool);
    const device_handle *named = plan->context->named;
    tile_cost bytes = {.of = buffer_bytes, .user = stream};
    graph_halo(&stream->graph, bytes.halo);
    int64_t wanted =
        named && named->backend->memory ? GPU_TILE_BYTES : threads * TILE_BYTES_PER_THREAD;
    tiling_cut_along(tiles, axis, &bytes, (double)wanted, 1);
    tiling_set(tiles, axis, max64(tiles->size[axis], halos_per_tile[axis] * bytes.halo[axis]));
    bool has_room =
        bytes_at(stream, min64(2 * bytes.halo[axis] + 1, tiles->size[axis])) <= budget / 2;
    stream->buffers = threads > 1 && tiling_count(tiles) > 1 && has_room ? 2 : 1;
    tiling_cut_along(tiles, axis, &bytes, budget / stream->buffers, 1);
    return CONV_OK;
}

/* Each row is read once, so a tile's input also has what a mirrored border needs for any tile
 * before it or after it. */
static box input_box(stream *stream, int64_t index) {
    const box tile = tiling_at(&stream->tiles, index);
    box needed = graph_input_box(&stream->graph, 0, &tile, AT_ITS_PLACE), others = tile;
    const int axis = stream->axis;
    const int64_t extent = stream->whole.in->extent[axis];
    if (stream->call.plan->options.border == CONV_BORDER_WRAP) {
        if (stream->in->size[axis] == extent)
            needed.along[axis] = (span){0, extent};
        return needed;
    }
    others.along[axis] = (span){0, span_end(tile.along[axis])};
    int64_t end = span_end(graph_input_box(&stream->graph, 0, &others, AT_ITS_PLACE).along[axis]);
    others.along[axis] =
        (span){tile.along[axis].first, stream->whole.out->extent[axis] - tile.along[axis].first};
    int64_t first = graph_input_box(&stream->graph, 0, &others, AT_ITS_PLACE).along[axis].first;
    needed.along[axis] = (span){first, end - first};
    return needed;
}

static window input_of(const stream *stream, int64_t index) {
    return window_over(&stream->in[index % stream->buffers], &stream->held[index % 2]);
}

static window output_of(const stream *stream, int64_t index) {
    const box tile = tiling_at(&stream->tiles, index);
    return window_over(&stream->out[index % stream->buffers], &tile);
}

/* ---- The phases ---- */

static conv_status for_each_page(const stream *stream, conv_pages_fn *move,
                                 const int64_t first[AXES], const array *samples,
                                 conv_error *error) {
    for (int64_t z = 0; z < samples->depth; z++)
        for (int64_t item = 0; item < samples->items; item++) {
            array page = array_page(samples, item, z);
            conv_image rows = array_as_image(&page);
            rows.alpha = stream->whole.in->encoding.alpha;
            TRY(move(stream->user, first[AXIS_ITEM] + item, first[AXIS_Z] + z, first[AXIS_Y], &rows,
                     error));
        }
    return CONV_OK;
}

static conv_status read_part(void *user, const window *from, const array *to, conv_error *error) {
    const stream *stream = user;
    return for_each_page(stream, stream->read, from->first, to, error);
}

/* Moves what the tile before has in common with this one, and returns its thickness. */
static int64_t keep_overlap(const stream *stream, int64_t index, const window *now) {
    const int axis = stream->axis;
    if (tiling_at(&stream->tiles, index).along[axis].first == 0)
        return 0;
    window before = input_of(stream, index - 1);
    int64_t skipped = now->first[axis] - before.first[axis];
    int64_t kept = min64(before.samples.size[axis] - skipped, now->samples.size[axis]);
    assert(skipped >= 0 && kept >= 0);
    array from = array_slice(before.samples, axis, skipped, kept);
    for (int64_t z = 0; z < (axis == AXIS_Y ? from.depth : 1); z++)
        memmove(array_row(&now->samples, 0) + z * from.page_stride,
                array_row(&from, 0) + z * from.page_stride, (size_t)(kept * from.strides[axis]));
    return kept;
}

static conv_status read_tile(stream *stream, int64_t index, conv_error *error) {
    const int axis = stream->axis;
    stream->held[index % 2] = input_box(stream, index);
    window rest = input_of(stream, index);
    for (int each = 0; each < AXES; each++)
        assert(rest.samples.size[each] <= stream->in->size[each]);
    int64_t kept = keep_overlap(stream, index, &rest);
    rest.first[axis] += kept;
    rest.samples = array_slice(rest.samples, axis, kept, rest.samples.size[axis] - kept);
    return window_gather(&stream->whole.in->part, &rest, read_part, stream, error);
}

static conv_status filter_tile(stream *stream, int64_t index, conv_error *error) {
    job job = stream->each;
    job.in->part = input_of(stream, index);
    job.out->part = output_of(stream, index);
    return execution_run(&stream->call, &job, error);
}

static conv_status write_tile(stream *stream, int64_t index, conv_error *error) {
    window done = output_of(stream, index);
    return for_each_page(stream, stream->write, done.first, &done.samples, error);
}

static conv_status run_phase(stream *stream, phase which, int64_t index, conv_error *error) {
    if (index < 0 || index >= stream->each.repeats)
        return CONV_OK;
    if (which == FILTER)
        return filter_tile(stream, index, error);
    double start = clock_ms();
    conv_status status = (which == READ ? read_tile : write_tile)(stream, index, error);
    conv_report *report = stream->call.report;
    *(which == READ ? &report->read_ms : &report->write_ms) += clock_ms() - start;
    return status;
}

/* The caller's thread takes the first task, and it alone can tell of progress within a tile. */
static void run_phase_of_turn(void *argument, int task) {
    stream *stream = argument;
    const int which = (task + (stream->call.meter.tell ? FILTER : WRITE)) % PHASES;
    int64_t index = stream->turn + (which == READ) - (which == WRITE);
    stream->statuses[which] = run_phase(stream, (phase)which, index, &stream->errors[which]);
}

static conv_status run_overlapped(stream *stream, conv_error *error) {
    for (stream->turn = -1; stream->turn <= stream->each.repeats; stream->turn++) {
        pool_run(stream->call.plan->context->pool, PHASES, run_phase_of_turn, stream);
        for (int which = 0; which < PHASES; which++)
            if (stream->statuses[which] != CONV_OK)
                return FAIL(error, stream->statuses[which], "%s", stream->errors[which].message);
    }
    return CONV_OK;
}

static conv_status run_in_turn(stream *stream, conv_error *error) {
    for (int64_t index = 0; index < stream->each.repeats; index++) {
        TRY(run_phase(stream, READ, index, error));
        TRY(run_phase(stream, FILTER, index, error));
        TRY(run_phase(stream, WRITE, index, error));
    }
    return CONV_OK;
}

/* ---- The whole ---- */

/* Aligns by hand: glibc does not reuse a freed block of aligned_alloc() for another of its size, so
 * a batch of files would keep growing the heap. */
static conv_status allocate(stream *stream, bool is_input, array *buffer, conv_error *error) {
    int64_t bytes = shape_buffer(stream, stream->tiles.size, is_input, buffer);
    char *block = malloc((size_t)bytes + ALIGNMENT);
    if (!block)
        return FAIL(error, CONV_ERROR_MEMORY, "out of memory for %" PRId64 " bytes of pixels",
                    bytes);
    stream->blocks[stream->block_count++] = block;
    buffer->base = block + -(uintptr_t)block % ALIGNMENT;
    stream->each.memory -= bytes;
    return CONV_OK;
}

static conv_status run_stream(stream *stream, conv_error *error) {
    stage stages[CONV_MAX_CHAIN];
    stream->whole.repeats = 1;
    TRY(job_graph(stream->call.plan, &stream->whole, &stream->graph, stages, error));
    TRY(graph_allocate_boxes(&stream->graph));
    TRY(cut(stream, error));
    stream->each = stream->whole;
    for (int k = 0; k < stream->buffers; k++) {
        TRY(allocate(stream, true, &stream->in[k], error));
        TRY(allocate(stream, false, &stream->out[k], error));
    }
    stream->each.in->part.samples = stream->in[0];
    stream->each.out->part.samples = stream->out[0];
    stream->each.repeats = tiling_count(&stream->tiles);
    execution_expect(&stream->call, (double)array_samples(&stream->whole.out->part.samples));
    TRY(execution_choose(&stream->call, &stream->each, error));
    return stream->buffers == 2 ? run_overlapped(stream, error) : run_in_turn(stream, error);
}

conv_status conv_run_pages(conv_plan *plan, const conv_array *in, const conv_array *out,
                           conv_pages_fn *read, conv_pages_fn *write, void *user,
                           conv_report *report, conv_error *error) {
    conv_error unread;
    error = error ? error : &unread;
    stream stream = {.read = read, .write = write, .user = user};
    execution_init(&stream.call, plan, report);
    if (!read || !write)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_run_pages: a callback is NULL");
    TRY(job_from_arrays(plan, in, out, false, &stream.whole, error));
    conv_status status = run_stream(&stream, error);
    graph_release(&stream.graph);
    for (int k = 0; k < stream.block_count; k++)
        free(stream.blocks[k]);
    return execution_end(&stream.call, status, error);
}
