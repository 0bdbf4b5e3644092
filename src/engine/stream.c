/* Filtering arrays tile by tile between callbacks. While one tile is filtered, the next is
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
#include "engine/means.h"
#include "os/clock.h"

/* Small enough to stay in a cache from reading to writing; for a GPU, large enough for its queues.
 */
#define TILE_BYTES_PER_THREAD (512 * KIB)
#define GPU_TILE_BYTES (16 * MIB)

enum { ALIGNMENT = 64 };

/* A tile's least thickness in halos, where the memory allows. */
static const int halos_per_tile[FILTER_AXES] = {[AXIS_Y] = 4, [AXIS_Z] = 1};

typedef enum phase { WRITE, READ, FILTER, PHASES } phase;

/* The tiles of one input, or of the results side by side. */
typedef struct port {
    conv_pages_fn *move; /* NULL for an input that lies in memory, or is not needed */
    void *user;
    job_array whole;
    array buffers[2];
    box held[2]; /* in each of an input's */
    void *blocks[2];
} port;

typedef struct stream {
    execution call;
    job whole, each; /* the second has the largest tile's sizes */
    port inputs[MOST_INPUTS], output;
    means means; /* which take the output's tiles, if the plan has them */
    graph graph;
    tiling tiles;
    int axis;    /* AXIS_Z or AXIS_Y */
    int buffers; /* of each port: 2 when the phases overlap, else 1 */

    int64_t turn; /* the tile being filtered */
    conv_status statuses[PHASES];
    conv_error errors[PHASES];
} stream;

/* ---- Tiles ---- */

/* Empty for an input that is not used. Around regions the first is copied, so it always is. */
static box used_box(stream *stream, int input, const box *results, placing how) {
    box used = graph_input_box(&stream->graph, input, results, how);
    if (input == 0 && stream->call.plan->outside && used.along[AXIS_X].count == 0) {
        used = *results;
        used.along[AXIS_CHANNEL] = (span){0, stream->whole.in->part.samples.channels};
    }
    return used;
}

/* Callbacks move whole rows, and tiles along z have whole pages. */
static box needed_box(stream *stream, int input, const box *results, placing how) {
    box needed = used_box(stream, input, results, how);
    for (int axis = 0; axis < stream->axis; axis++)
        needed.along[axis] = (span){0, stream->whole.in[input].extent[axis]};
    return needed;
}

static box output_box(const stream *stream, box tile) {
    tile.along[AXIS_CHANNEL] = (span){0, stream->output.whole.part.samples.channels};
    return tile;
}

/* An array with no samples yet, as large as the port's for any tile of this size. Returns its
 * bytes. */
static int64_t shape_buffer(stream *stream, const port *port, const int64_t size[AXES],
                            array *buffer) {
    box part = box_of_size(size);
    part = port == &stream->output
               ? output_box(stream, part)
               : needed_box(stream, (int)(port - stream->inputs), &part, ANYWHERE);
    *buffer = window_over(&port->whole.part.samples, &part).samples;
    /* Pages lie in the order of a file, so that those kept for the next tile are one block. */
    *buffer = array_swap(*buffer, AXIS_Z, AXIS_ITEM);
    int64_t bytes = array_pack(buffer, 1);
    *buffer = array_swap(*buffer, AXIS_Z, AXIS_ITEM);
    return bytes;
}

static double buffer_bytes(void *user, const int64_t size[AXES]) {
    stream *stream = user;
    array unused;
    int64_t bytes = shape_buffer(stream, &stream->output, size, &unused);
    for (int k = 0; k < stream->whole.input_count; k++)
        bytes +=
            stream->inputs[k].move ? shape_buffer(stream, &stream->inputs[k], size, &unused) : 0;
    return (double)bytes;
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
static box input_box(stream *stream, int input, int64_t index) {
    const box tile = tiling_at(&stream->tiles, index);
    box needed = needed_box(stream, input, &tile, AT_ITS_PLACE), others = tile;
    const int axis = stream->axis;
    const int64_t extent = stream->whole.in[input].extent[axis];
    if (stream->call.plan->options.border == CONV_BORDER_WRAP) {
        if (stream->inputs[input].buffers->size[axis] == extent)
            needed.along[axis] = (span){0, extent};
        return needed;
    }
    others.along[axis] = (span){0, span_end(tile.along[axis])};
    int64_t end = span_end(needed_box(stream, input, &others, AT_ITS_PLACE).along[axis]);
    others.along[axis] =
        (span){tile.along[axis].first, stream->whole.out->extent[axis] - tile.along[axis].first};
    int64_t first = needed_box(stream, input, &others, AT_ITS_PLACE).along[axis].first;
    needed.along[axis] = (span){first, end - first};
    return needed;
}

static window input_of(const stream *stream, const port *input, int64_t index) {
    return window_over(&input->buffers[index % stream->buffers], &input->held[index % 2]);
}

static job_array output_of(const stream *stream, int64_t index) {
    const box tile = output_box(stream, tiling_at(&stream->tiles, index));
    job_array together = stream->output.whole;
    together.part = window_over(&stream->output.buffers[index % stream->buffers], &tile);
    return together;
}

/* ---- The phases ---- */

static conv_status for_each_page(const port *port, const int64_t first[AXES], const array *samples,
                                 conv_error *error) {
    for (int64_t z = 0; z < samples->depth; z++)
        for (int64_t item = 0; item < samples->items; item++) {
            array page = array_page(samples, item, z);
            conv_image rows = array_as_image(&page);
            rows.alpha = port->whole.encoding.alpha;
            TRY(port->move(port->user, first[AXIS_ITEM] + item, first[AXIS_Z] + z, first[AXIS_Y],
                           &rows, error));
        }
    return CONV_OK;
}

static conv_status read_part(void *input, const window *from, const array *to, conv_error *error) {
    return for_each_page(input, from->first, to, error);
}

/* Moves what the tile before has in common with this one, and returns its thickness. */
static int64_t keep_overlap(const stream *stream, const port *input, int64_t index,
                            const window *now) {
    const int axis = stream->axis;
    if (tiling_at(&stream->tiles, index).along[axis].first == 0)
        return 0;
    window before = input_of(stream, input, index - 1);
    int64_t skipped = now->first[axis] - before.first[axis];
    int64_t kept = min64(before.samples.size[axis] - skipped, now->samples.size[axis]);
    assert(skipped >= 0);
    if (kept <= 0)
        return 0;
    array from = array_slice(before.samples, axis, skipped, kept);
    for (int64_t z = 0; z < (axis == AXIS_Y ? from.depth : 1); z++)
        memmove(array_row(&now->samples, 0) + z * from.page_stride,
                array_row(&from, 0) + z * from.page_stride, (size_t)(kept * from.strides[axis]));
    return kept;
}

static conv_status read_tile(stream *stream, int64_t index, conv_error *error) {
    const int axis = stream->axis;
    for (int k = 0; k < stream->whole.input_count; k++) {
        port *input = &stream->inputs[k];
        if (!input->move)
            continue;
        input->held[index % 2] = input_box(stream, k, index);
        window rest = input_of(stream, input, index);
        for (int each = 0; each < AXES; each++)
            assert(rest.samples.size[each] <= input->buffers->size[each]);
        int64_t kept = keep_overlap(stream, input, index, &rest);
        rest.first[axis] += kept;
        rest.samples = array_slice(rest.samples, axis, kept, rest.samples.size[axis] - kept);
        TRY(window_gather(&input->whole.part, &rest, read_part, input, error));
    }
    return CONV_OK;
}

/* A tile of one item is a job of one item, in which an input that is repeated has that item too. */
static void set_arrays(const stream *stream, int64_t index, job *job) {
    const job_array together = output_of(stream, index);
    const int64_t item = together.part.first[AXIS_ITEM];
    for (int k = 0; k < job->input_count; k++) {
        const port *input = &stream->inputs[k];
        window *part = &job->in[k].part;
        *part = input->move ? input_of(stream, input, index) : input->whole.part;
        if (stream->axis == AXIS_Y && part->samples.items > 1)
            array_narrow(&part->samples, AXIS_ITEM, item, 1);
        part->first[AXIS_ITEM] = item;
    }
    job_set_results(job, &together);
}

static conv_status filter_tile(stream *stream, int64_t index, conv_error *error) {
    job job = stream->each;
    set_arrays(stream, index, &job);
    return execution_run(&stream->call, &job, error);
}

static conv_status write_tile(stream *stream, int64_t index, conv_error *error) {
    const job_array done = output_of(stream, index);
    if (!stream->whole.is_mean)
        return for_each_page(&stream->output, done.part.first, &done.part.samples, error);
    job results = stream->each;
    job_set_results(&results, &done);
    for (int k = 0; k < results.result_count; k++)
        means_add(&stream->means, k, &results.out[k].part, NULL);
    return CONV_OK;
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
static conv_status allocate(stream *stream, port *port, conv_error *error) {
    for (int k = 0; k < stream->buffers; k++) {
        int64_t bytes = shape_buffer(stream, port, stream->tiles.size, &port->buffers[k]);
        char *block = port->blocks[k] = malloc((size_t)bytes + ALIGNMENT);
        if (!block)
            return FAIL(error, CONV_ERROR_MEMORY, "out of memory for %" PRId64 " bytes of pixels",
                        bytes);
        port->buffers[k].base = block + -(uintptr_t)block % ALIGNMENT;
        stream->each.memory -= bytes;
    }
    return CONV_OK;
}

static conv_status run_tiles(stream *stream, conv_error *error) {
    stage stages[CONV_MAX_CHAIN];
    stream->whole.repeats = 1;
    TRY(job_graph(stream->call.plan, &stream->whole, &stream->graph, stages, error));
    TRY(graph_allocate_boxes(&stream->graph));
    for (int k = 0; k < stream->whole.input_count; k++)
        if (used_box(stream, k, &FIRST_SAMPLE, UNBOUNDED).along[AXIS_X].count == 0)
            stream->inputs[k].move = NULL;
    TRY(cut(stream, error));
    stream->each = stream->whole;
    stream->each.is_mean = false;
    stream->each.repeats = tiling_count(&stream->tiles);
    for (int k = 0; k < stream->whole.input_count; k++)
        if (stream->inputs[k].move) {
            TRY(allocate(stream, &stream->inputs[k], error));
            stream->each.in[k].part.samples = stream->inputs[k].buffers[0];
        } else if (stream->axis == AXIS_Y) {
            stream->each.in[k].part.samples.items = 1;
        }
    TRY(allocate(stream, &stream->output, error));
    job_array together = stream->output.whole;
    together.part.samples = stream->output.buffers[0];
    job_set_results(&stream->each, &together);
    execution_expect(&stream->call, (double)array_samples(&stream->whole.out->part.samples));
    TRY(execution_choose(&stream->call, &stream->each, error));
    return stream->buffers == 2 ? run_overlapped(stream, error) : run_in_turn(stream, error);
}

/* The tiles hold the values that are added up, and the callback gets the means at the end. */
static conv_status run_means(stream *stream, conv_error *error) {
    const conv_plan *plan = stream->call.plan;
    port given = stream->output;
    array *found = &given.whole.part.samples, values = stream->whole.out->part.samples;
    values.type = job_real(plan, &stream->whole);
    values.channels *= plan->result_count;
    stream->output.whole = job_array_of(&values);
    TRY(array_allocate(found, error));
    for (int k = 0; k < plan->result_count; k++)
        stream->whole.out[k].part.samples.base = found->base;
    conv_status status =
        means_begin(&stream->means, &stream->whole, plan->options.reproducible, error);
    if (status == CONV_OK) {
        status = run_tiles(stream, error);
        means_end(&stream->means);
    }
    if (status == CONV_OK)
        status = for_each_page(&given, given.whole.part.first, found, error);
    free(found->base);
    return status;
}

static conv_status run_stream(stream *stream, const conv_source *in, int count,
                              const conv_array *out, conv_error *error) {
    const conv_plan *plan = stream->call.plan;
    TRY(job_begin(plan, count, plan->result_count, &stream->whole, error));
    for (int k = 0; k < count; k++) {
        TRY(job_array_from(&in[k].array, !in[k].read, &stream->whole.in[k], error));
        if (stream->whole.in[k].part.samples.resident)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a source must lie in host memory");
        stream->inputs[k] = (port){in[k].read, in[k].user, .whole = stream->whole.in[k]};
    }
    TRY(job_array_from(out, false, &stream->output.whole, error));
    TRY(job_finish(plan, &stream->output.whole, &stream->whole, error));
    return plan->is_mean ? run_means(stream, error) : run_tiles(stream, error);
}

static void release_port(const port *port) {
    free(port->blocks[0]);
    free(port->blocks[1]);
}

conv_status conv_run_sources(conv_plan *plan, const conv_source *in, int count,
                             const conv_array *out, conv_pages_fn *write, void *user,
                             conv_report *report, conv_error *error) {
    conv_error unread;
    error = error ? error : &unread;
    stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return OUT_OF_MEMORY(error);
    execution_init(&stream->call, plan, report);
    stream->output.move = write;
    stream->output.user = user;
    conv_status status =
        plan && in && out && write
            ? run_stream(stream, in, count, out, error)
            : FAIL(error, CONV_ERROR_ARGUMENT, "the plan, an image or a callback is NULL");
    graph_release(&stream->graph);
    for (int k = 0; k < stream->whole.input_count; k++)
        release_port(&stream->inputs[k]);
    release_port(&stream->output);
    status = execution_end(&stream->call, status, error);
    free(stream);
    return status;
}

conv_status conv_run_pages(conv_plan *plan, const conv_array *in, const conv_array *out,
                           conv_pages_fn *read, conv_pages_fn *write, void *user,
                           conv_report *report, conv_error *error) {
    const bool is_whole = in && read && in->size == sizeof *in;
    const conv_source source = {is_whole ? *in : (conv_array){0}, read, user};
    return conv_run_sources(plan, in && read ? &source : NULL, 1, out, write, user, report, error);
}
