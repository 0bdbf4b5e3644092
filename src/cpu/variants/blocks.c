/* A sum or magnitude of terms, for arrays of any shape. The output is cut into blocks that stay in
 * the cache, and each of a term's lines makes one pass over a block.
 *
 * A block is packed, so a pass along y or z runs through all of its rows as through one long row,
 * and its border is only a matter of offsets. No load serves two taps, but nothing is spent on
 * starting a row, on a tile that is half empty, or on rows of the border. So this is the kernel
 * for short axes, small items and single lines. */
#include <assert.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"
#include "cpu/cutting.h"
#include "cpu/line_pass.h"
#include "cpu/variants/variants.h"

enum { LONGEST_LINE = CONV_MAX_FILTER_SIDE, MOST_BYTES = 8 << 20, ROW_ROOM_BYTES = 8 << 10 };

/* ---- A thread's memory ---- */

typedef struct buffers {
    line_pass pass;
    line lines[CONV_MAX_TERMS][FILTER_AXES];
    line_tap *taps; /* of those */
    int32_t *borders[FILTER_AXES];
    char *input, *between[2], *sums;
    int64_t sums_pitch; /* in bytes, from term to term */
} buffers;

static void take_buffers(const cutting *cut, arena *scratch, buffers *taken) {
    int64_t taps = 0, places[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        taps += MOST_TAPS_PER_OFFSET * offset_count(cut->ranges[axis]);
        places[axis] = cut->sides[axis] + offset_count(cut->ranges[axis]);
        taken->borders[axis] = arena_take(scratch, places[axis], sizeof(int32_t));
    }
    taken->taps = arena_take(scratch, taps * cut->problem->filter->term_count, sizeof(line_tap));
    taken->pass =
        (line_pass){cut->simd, cut->problem->channels, cut->problem->border == CONV_BORDER_ZERO,
                    .tap_room = arena_take(scratch, taps, sizeof(line_tap)),
                    .row_room_bytes = max64(places[AXIS_X] * cut->pixel_bytes, ROW_ROOM_BYTES)};
    taken->pass.row_room = arena_take(scratch, taken->pass.row_room_bytes, 1);
    const int64_t largest = cutting_largest_bytes(cut);
    taken->input = arena_take(scratch, largest, 1);
    for (int k = 0; k < COUNT_OF(taken->between); k++)
        taken->between[k] = arena_take(scratch, largest, 1);
    /* Stores read whole groups of vectors. */
    taken->sums_pitch =
        (divide_up(block_volume(cut->sides) * cut->pixel_bytes, CACHE_LINE) + 4) * CACHE_LINE;
    taken->sums = arena_take(scratch, cutting_sum_count(cut), (size_t)taken->sums_pitch);
}

static int64_t scratch_bytes(const cutting *cut) {
    arena scratch = {0};
    buffers unused;
    take_buffers(cut, &scratch, &unused);
    return scratch.used;
}

/* ---- One block ---- */

static void load_box(const cutting *cut, const block *from, const block *to) {
    block_walk walk = walk_begin(from, to, cut->problem->channels, true);
    do {
        if (cut->reads_in_place)
            cut->simd->copy_runs(&walk.current);
        for (runs rows = walk.current; !cut->reads_in_place && rows.count > 0;
             rows = runs_after(rows, 1))
            cut->simd->widen(rows.from, cut->problem->in_type, rows.samples, (float *)rows.to);
    } while (walk_on(&walk));
}

/* As reals. `image` has the block's items. Along each axis it comes in one piece, or two if it
 * wraps round. */
static block input_of(const cutting *cut, const reach places[FILTER_AXES], const block *image,
                      char *room) {
    int64_t size[BLOCK_AXES] = {[FILTER_AXES] = image->size[FILTER_AXES]}, starts[FILTER_AXES];
    unsigned wrapping = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        size[axis] = places[axis].length;
        starts[axis] = border_fold(CONV_BORDER_WRAP, places[axis].first, image->size[axis]);
        wrapping |= (unsigned)(starts[axis] + size[axis] > image->size[axis]) << axis;
    }
    const block whole = block_packed(room, size, cut->pixel_bytes);
    assert(block_volume(size) * cut->pixel_bytes <= cutting_largest_bytes(cut));
    for (unsigned piece = 0; piece <= wrapping; piece++) {
        if (piece & ~wrapping)
            continue;
        block from = *image, to = whole;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            const bool is_second = piece >> axis & 1;
            const int64_t head = min64(size[axis], image->size[axis] - starts[axis]);
            const int64_t count = is_second ? size[axis] - head : head;
            block_narrow(&from, axis, is_second ? 0 : starts[axis], count);
            block_narrow(&to, axis, is_second ? head : 0, count);
        }
        if (cut->reads_in_place && !wrapping)
            return from;
        load_box(cut, &from, &to);
    }
    return whole;
}

static void sum_term(const cutting *cut, const buffers *own, const line lines[FILTER_AXES],
                     const reach places[FILTER_AXES], block from, const block *sums,
                     pass_ending ending) {
    const line *passes[FILTER_AXES] = {lines};
    int count = 1;
    for (const line *each = lines + 1; each < lines + FILTER_AXES; each++)
        if (!line_narrows(each, &places[each->axis], &from))
            passes[count++] = each;
    for (int k = 0; k < count; k++) {
        const int axis = passes[k]->axis;
        const bool is_last = k == count - 1;
        int64_t size[BLOCK_AXES];
        memcpy(size, from.size, sizeof size);
        size[axis] = places[axis].outputs;
        const block to = is_last ? *sums : block_packed(own->between[k], size, cut->pixel_bytes);
        line_pass_run(&own->pass, passes[k], &places[axis], &from, &to,
                      is_last ? ending : (pass_ending){0});
        from = to;
    }
}

/* Returns the count of clamped samples. */
static int64_t store_block(const cutting *cut, const block *sums, const block *out) {
    int64_t clamped = 0;
    block_walk walk = walk_begin(sums, out, cut->problem->channels, true);
    do {
        const runs *rows = &walk.current;
        clamped += cut->simd->store(rows->from, rows->from_stride,
                                    &(output_rows){cut->problem, (int)rows->count,
                                                   .samples = rows->samples, .out = rows->to,
                                                   .out_stride = rows->to_stride});
    } while (walk_on(&walk));
    return clamped;
}

/* The output's block with that index, and its first place along each axis. */
static block output_of(const cutting *cut, int64_t index, int64_t firsts[BLOCK_AXES]) {
    block out = cut->out;
    for (int axis = 0; axis < BLOCK_AXES; axis++) {
        firsts[axis] = 0;
        if (cut->counts[axis] == 1)
            continue;
        firsts[axis] = index % cut->counts[axis] * cut->sides[axis];
        block_narrow(&out, axis, firsts[axis],
                     min64(cut->sides[axis], out.size[axis] - firsts[axis]));
        index /= cut->counts[axis];
    }
    return out;
}

static prefetch_range range_of_block(const block *part, int64_t calls) {
    const runs rows = walk_begin(part, part, 1, true).current;
    return range_of_rows(rows.from, rows.samples * part->strides[AXIS_X], rows.from_stride,
                         rows.count, calls);
}

/* For a block's output, and about the input that it adds to the one before. */
static prefetcher prefetcher_for(const cutting *cut, int64_t index) {
    int64_t firsts[BLOCK_AXES];
    const block out = output_of(cut, index, firsts);
    block in = cut->in;
    for (int axis = 0; axis < BLOCK_AXES; axis++)
        if (cut->counts[axis] > 1) {
            const int64_t first = firsts[axis] + cut->ranges[axis].highest +
                                  (axis < FILTER_AXES ? cut->operands->origin[axis] : 0);
            block_narrow(&in, axis, min64(max64(first, 0), in.size[axis] - 1), out.size[axis]);
        }
    const int64_t calls = block_volume(out.size) * cut->problem->channels / cut->simd->lanes /
                          VECTORS_PER_CALL * max64(cutting_pass_count(cut), 1);
    return (prefetcher){range_of_block(&in, calls), range_of_block(&out, calls)};
}

static int64_t filter_block(const cutting *cut, const buffers *own, int64_t index) {
    const analysis *filter = cut->problem->filter;
    int64_t firsts[BLOCK_AXES];
    const block out = output_of(cut, index, firsts);
    block image = cut->in;
    block_narrow(&image, FILTER_AXES, firsts[FILTER_AXES], out.size[FILTER_AXES]);
    reach places[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        places[axis] = reach_of(cut->problem->border, image.size[axis],
                                cut->operands->origin[axis] + firsts[axis], out.size[axis],
                                cut->ranges[axis], own->borders[axis]);
    if (cut->prefetches && index + 1 < cut->count)
        *own->pass.ahead = prefetcher_for(cut, index + 1);
    const block input = input_of(cut, places, &image, own->input);
    const int64_t pixels = block_volume(out.size);
    for (int t = 0; t < filter->term_count; t++) {
        char *room = own->sums + (filter->magnitude ? t * own->sums_pitch : 0);
        const block sums =
            cut->writes_in_place ? out : block_packed(room, out.size, cut->pixel_bytes);
        sum_term(cut, own, own->lines[t], places, input, &sums,
                 (pass_ending){t > 0 && !filter->magnitude, t == filter->term_count - 1
                                                                ? ones_margin_by_lines(cut->problem)
                                                                : 0});
        if (filter->magnitude) /* what lies past the end could change how a root is rounded */
            memset(room + pixels * cut->pixel_bytes, 0, CACHE_LINE);
    }
    if (filter->magnitude)
        cut->simd->take_hypot(own->sums, filter->term_count, own->sums_pitch,
                              pixels * cut->problem->channels);
    const block sums = block_packed(own->sums, out.size, cut->pixel_bytes);
    return cut->writes_in_place ? 0 : store_block(cut, &sums, &out);
}

/* ---- The variant ---- */

typedef struct shared_blocks {
    cutting cut;
    char *scratch;
    int64_t scratch_bytes; /* for each thread */
    watch watch;
    atomic_int_fast64_t next_block, clamped;
} shared_blocks;

static void filter_blocks(void *argument, int thread) {
    shared_blocks *shared = argument;
    const cutting *cut = &shared->cut;
    buffers own;
    take_buffers(cut, &(arena){.memory = shared->scratch + thread * shared->scratch_bytes}, &own);
    own.pass.ahead = &(prefetcher){0};
    line_tap *room = own.taps;
    for (int t = 0; t < cut->problem->filter->term_count; t++)
        room = lines_of_term(cut->problem, t, cut->ranges, room, own.lines[t]);
    const int64_t share = turn_share(cut->count, cut->threads);
    int64_t clamped = 0;
    for (int64_t first; (first = atomic_fetch_add(&shared->next_block, share)) < cut->count;)
        for (int64_t k = first;
             k < min64(first + share, cut->count) && watch_goes_on(shared->watch); k++)
            clamped += filter_block(cut, &own, k);
    shared->clamped += clamped;
}

static int threads_that_fit(const cutting *cut, int64_t bytes) {
    return (int)max64(min64(min64(cut->threads, cut->count), cut->operands->memory / bytes), 1);
}

static conv_status launch(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error) {
    buffer_cache *cache = &((cpu_device *)session->device)->scratch;
    shared_blocks shared = {cutting_for(session->device, kernel->problem, operands),
                            .watch = watch_of_launch(session, kernel->problem)};
    shared.scratch_bytes = scratch_bytes(&shared.cut);
    const int threads = shared.cut.threads = threads_that_fit(&shared.cut, shared.scratch_bytes);
    shared.scratch = buffer_cache_acquire(cache, threads * shared.scratch_bytes, operands->memory);
    if (!shared.scratch)
        return OUT_OF_MEMORY(error);
    pool_run_watched(session->device->pool, threads, filter_blocks, &shared, shared.watch);
    buffer_cache_release(cache, shared.scratch);
    session->clamped += shared.clamped;
    return watch_status(shared.watch, error);
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const stencil *whole = &problem->filter->trimmed;
    const char *why = problem_separable_refusal(problem, CONV_MAX_TERMS);
    if (why || problem->alpha != ALPHA_ABSENT)
        return why ? why : "it takes no alpha";
    if (max64(max64(whole->width, whole->height), whole->depth) > LONGEST_LINE)
        return "the filter is too large for it";
    const cutting cut = cutting_for(device, problem, operands);
    return scratch_bytes(&cut) > min64(operands->memory, MOST_BYTES)
               ? "its blocks for so large a filter do not fit in the working memory"
               : NULL;
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const cutting cut = cutting_for(device, problem, operands);
    return (cost){.run_ms = cutting_ns(&cut) / threads_that_fit(&cut, scratch_bytes(&cut)) / 1e6};
}

const variant blocks_variant = {.name = "line by line",
                                .algorithm = CONV_ALGORITHM_SEPARABLE,
                                .serves = WITH_DEPTH | WITH_DOUBLES | WITH_MAGNITUDE |
                                          WITH_TERMS_ONLY | WITH_SIGNED | WITH_DIFFERENCES |
                                          WITH_ANY_DIFFERENCES,
                                .refusal = refusal,
                                .estimate = estimate,
                                .method = &(strip_method){.launch = launch}};
