/* A flat filter of which every Nth row and column is kept. Only the kept rows are summed:
 *
 *     by terms     each term's column over the input's rows, and then its row along those sums
 *     by weights   every tap at once, along the rows under the filter
 *
 * Along a row all are summed and then thinned, which is slow but for a step of 2 in one channel.
 * There a term's sums are split into even and odd samples first, and only the kept are summed. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"
#include "cpu/variants/variants.h"

/* Samples after each row, for loops that take whole vectors. */
enum { SLACK = 4 * MOST_LANES };

enum { SAMPLES_PER_THREAD = 1 << 15 };

/* Without a step, the variants that share loads among rows are always the better. */
#define UNSTEPPED_FACTOR 1e3

typedef struct shape {
    const problem *problem;
    const operands *operands;
    const simd_level *simd;
    int terms;                         /* or 0, by weights */
    int64_t pixel_bytes, dense_pixels; /* the second are those from the first output to the last */
    int64_t before, after;             /* pixels of border beside the input's rows */
    int64_t row_bytes;
    bool splits_rows;
    int ring_rows; /* that hold input rows as reals */
} shape;

static shape shape_of(const device *device, const problem *problem, const operands *operands) {
    const analysis *filter = problem->filter;
    const stencil *whole = &filter->trimmed;
    const bool by_terms =
        !problem_separable_refusal(problem, CONV_MAX_TERMS) &&
        (!whole->weights ||
         (int64_t)filter->term_count * (whole->width + whole->height) <= filter->tap_count + 1);
    shape made = {problem, operands, level_for(device, problem),
                  .terms = by_terms ? filter->term_count : 0};
    made.pixel_bytes = problem->channels * (int64_t)made.simd->real_size;
    made.dense_pixels = (operands->out.width - 1) * (operands->skipped[AXIS_X] + 1) + 1;
    made.before = max64(whole->anchor_x - operands->left, 0);
    made.after = max64(operands->left + made.dense_pixels + whole->width - 1 - whole->anchor_x -
                           operands->in.width,
                       0);
    made.row_bytes =
        round_up((made.before + operands->in.width + made.after + SLACK) * made.pixel_bytes, 64);
    made.ring_rows = by_terms && type_is_float(problem->in_type) ? 0 : whole->height;
    made.splits_rows = by_terms && operands->skipped[AXIS_X] == 1 && problem->channels == 1;
    return made;
}

/* A ring, a row for each term, one for the results, and one for each term's odd samples. */
static int64_t scratch_bytes(const shape *self) {
    return (self->ring_rows + 2 * self->terms + 1) * self->row_bytes;
}

static char *scratch_row(const shape *self, char *scratch, int64_t index) {
    return scratch + index * self->row_bytes + self->before * self->pixel_bytes;
}

static void fill_border(const shape *self, char *row) {
    const int64_t width = self->operands->in.width;
    for (int64_t k = 0; k < self->before + self->after; k++) {
        const int64_t x = k < self->before ? -1 - k : width + k - self->before;
        const int64_t source = border_fold(self->problem->border, x, width);
        if (source == OUTSIDE)
            memset(row + x * self->pixel_bytes, 0, (size_t)self->pixel_bytes);
        else
            memcpy(row + x * self->pixel_bytes, row + source * self->pixel_bytes,
                   (size_t)self->pixel_bytes);
    }
}

/* One thread's way down a page. */
typedef struct walk {
    const shape *shape;
    char *scratch;
    array in;
    int64_t loaded; /* the ring holds the rows before this */
    prefetcher ahead;
} walk;

static char *ring_row(const walk *self, int64_t y) {
    return scratch_row(self->shape, self->scratch,
                       border_fold(CONV_BORDER_WRAP, y, self->shape->ring_rows));
}

/* As reals; or NULL in a border of zeros. */
static const char *input_row(const walk *self, int64_t y) {
    const int64_t source = border_fold(self->shape->problem->border, y, self->in.height);
    return source == OUTSIDE        ? NULL
           : self->shape->ring_rows ? ring_row(self, y)
                                    : array_row(&self->in, source);
}

static void load_ring(walk *self, int64_t top) {
    const shape *shape = self->shape;
    for (int64_t y = max64(top, self->loaded); y < top + shape->ring_rows; y++) {
        const int64_t source = border_fold(shape->problem->border, y, self->in.height);
        if (source == OUTSIDE)
            continue;
        if (type_is_float(self->in.type))
            memcpy(ring_row(self, y), array_row(&self->in, source),
                   (size_t)array_row_bytes(&self->in));
        else
            shape->simd->widen(array_row(&self->in, source), self->in.type,
                               array_row_samples(&self->in), (float *)ring_row(self, y));
        if (!shape->terms)
            fill_border(shape, ring_row(self, y));
    }
    self->loaded = top + shape->ring_rows;
}

/* Taps lie in the image or in the scratch memory, and count their offsets from the latter. */
typedef struct tap_room {
    line_tap taps[LONGEST_RUN];
    int count;
} tap_room;

static void add_tap(const walk *self, const char *samples, double weight, tap_room *room) {
    if (weight != 0)
        room->taps[room->count++] = (line_tap){(intptr_t)samples - (intptr_t)self->scratch, weight};
}

static void sum_taps(walk *self, const tap_room *room, int64_t count, char *sums,
                     double ones_margin) {
    self->shape->simd->sum_runs(
        &(line_sums){room->taps, room->count, .ones_margin = ones_margin, .ahead = &self->ahead},
        &(runs){self->scratch, sums, .count = 1, .samples = count});
}

/* Adds the taps of one row of a stencil over a row that has its border. */
static void add_taps(const walk *self, const stencil *weights, int j, const char *row,
                     tap_room *room) {
    const int64_t left = self->shape->operands->left - weights->anchor_x;
    for (int i = 0; row && i < weights->width; i++)
        add_tap(self, row + (left + i) * self->shape->pixel_bytes,
                stencil_weight(weights, j * weights->width + i), room);
}

/* The same for a step of 2. The row keeps its even samples, and `odd` takes the others. */
static void add_split_taps(const walk *self, const stencil *weights, char *row, char *odd,
                           tap_room *room) {
    const shape *shape = self->shape;
    char *even = row + (shape->operands->left - weights->anchor_x) * shape->pixel_bytes;
    shape->simd->split_pairs(even, odd, shape->operands->out.width + (weights->width - 1) / 2);
    for (int i = 0; i < weights->width; i++)
        add_tap(self, (i % 2 ? odd : even) + i / 2 * shape->pixel_bytes, stencil_weight(weights, i),
                room);
}

/* For the input that the next row will add, and for this row's output. */
static prefetcher next_row(const walk *self, int64_t y, const char *out, int64_t row_samples) {
    const stencil *whole = &self->shape->problem->filter->trimmed;
    const operands *operands = self->shape->operands;
    const int64_t step = operands->skipped[AXIS_Y] + 1,
                  end = y + step + whole->height - whole->anchor_y;
    const int64_t first = max64(end - min64(step, whole->height), 0),
                  rows = min64(end, self->in.height) - first;
    const int64_t calls = (self->shape->terms * array_row_samples(&self->in) + row_samples) /
                          self->shape->simd->lanes / VECTORS_PER_CALL;
    if (rows <= 0)
        return (prefetcher){0};
    return (prefetcher){range_of_rows(array_row(&self->in, first), array_row_bytes(&self->in),
                                      self->in.stride, rows, calls),
                        range_of_rows(out, array_row_bytes(&operands->out), 0, 1, calls)};
}

static char *sum_column(walk *self, int t, int64_t y) {
    const shape *shape = self->shape;
    const product *term = &shape->problem->filter->terms[t];
    tap_room room;
    room.count = 0;
    for (int j = 0; j < term->column.height; j++) {
        const char *row = input_row(self, y + j - term->column.anchor_y);
        if (row)
            add_tap(self, row, stencil_weight(&term->column, j) * stencil_weight(&term->z_line, 0),
                    &room);
    }
    char *sums = scratch_row(shape, self->scratch, shape->ring_rows + t);
    sum_taps(self, &room, array_row_samples(&self->in), sums, 0);
    fill_border(shape, sums);
    return sums;
}

/* `y` is the input's row under the output's. Returns the count of clamped samples. */
static int64_t filter_row(walk *self, int64_t y, char *out) {
    const shape *shape = self->shape;
    const problem *problem = shape->problem;
    const stencil *whole = &problem->filter->trimmed;
    char *sums = self->scratch + (shape->ring_rows + shape->terms) * shape->row_bytes;
    tap_room room;
    room.count = 0;
    const array *results = &shape->operands->out;
    const int64_t pixels = shape->splits_rows ? results->width : shape->dense_pixels;
    self->ahead = next_row(self, y, out, pixels * problem->channels);
    load_ring(self, y - whole->anchor_y);
    for (int t = 0; t < shape->terms; t++)
        if (shape->splits_rows)
            add_split_taps(self, &problem->filter->terms[t].row, sum_column(self, t, y),
                           sums + (1 + t) * shape->row_bytes, &room);
        else
            add_taps(self, &problem->filter->terms[t].row, 0, sum_column(self, t, y), &room);
    for (int j = 0; !shape->terms && j < whole->height; j++)
        add_taps(self, whole, j, input_row(self, y + j - whole->anchor_y), &room);

    const bool is_done = pixels == results->width && stores_sums_unchanged(problem);
    sum_taps(self, &room, pixels * problem->channels, is_done ? out : sums,
             shape->terms ? ones_margin_by_lines(problem)
                          : ones_margin_by_weights(problem, LONGEST_RUN));
    if (pixels > results->width)
        shape->simd->keep_every(shape->operands->skipped[AXIS_X] + 1, problem->channels,
                                results->width, sums);
    return is_done
               ? 0
               : shape->simd->store(
                     sums, 0,
                     &(output_rows){problem, 1, .samples = array_row_samples(results), .out = out});
}

/* ---- The variant ---- */

typedef struct shared_rows {
    shape shape;
    int parts;
    char *scratch;
    atomic_int_fast64_t clamped;
} shared_rows;

static void filter_rows(void *argument, int part) {
    shared_rows *shared = argument;
    const operands *operands = shared->shape.operands;
    const int64_t height = operands->out.height, rows = height * array_pages(&operands->out);
    const int64_t first = rows * part / shared->parts, end = rows * (part + 1) / shared->parts;
    walk self = {&shared->shape, .scratch = shared->scratch + part * scratch_bytes(&shared->shape)};
    array out = {0};
    int64_t clamped = 0;
    for (int64_t row = first; row < end; row++) {
        if (row == first || row % height == 0) {
            const int64_t page = row / height, depth = operands->out.depth;
            self.in = array_page(&operands->in, page / depth, page % depth);
            self.loaded = INT64_MIN;
            out = array_page(&operands->out, page / depth, page % depth);
        }
        clamped += filter_row(&self, operands->top + row % height * (operands->skipped[AXIS_Y] + 1),
                              array_row(&out, row % height));
    }
    shared->clamped += clamped;
}

static int count_parts(const device *device, const shape *shape) {
    const array *out = &shape->operands->out;
    const int64_t useful = min64(divide_up(array_samples(&shape->operands->in), SAMPLES_PER_THREAD),
                                 out->height * array_pages(out));
    return (int)max64(min64(min64(useful, shape->operands->memory / scratch_bytes(shape)),
                            pool_threads(device->pool)),
                      1);
}

static conv_status launch(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error) {
    shared_rows shared = {.shape = shape_of(session->device, kernel->problem, operands)};
    shared.parts = count_parts(session->device, &shared.shape);
    shared.scratch = calloc((size_t)shared.parts, (size_t)scratch_bytes(&shared.shape));
    if (!shared.scratch)
        return OUT_OF_MEMORY(error);
    pool_run(session->device->pool, shared.parts, filter_rows, &shared);
    free(shared.scratch);
    session->clamped += shared.clamped;
    return CONV_OK;
}

static int64_t row_tap_count(const shape *self) {
    const analysis *filter = self->problem->filter;
    return self->terms ? (int64_t)self->terms * filter->trimmed.width : filter->tap_count;
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const shape self = shape_of(device, problem, operands);
    const stencil *whole = &problem->filter->trimmed;
    if (problem->reproducible || problem->alpha != ALPHA_ABSENT)
        return "it sums in its own order, and takes no alpha";
    if ((!self.terms && !whole->weights) || row_tap_count(&self) + whole->height > LONGEST_RUN)
        return "the filter is too large for it";
    return scratch_bytes(&self) > operands->memory ? "the memory cap is too small for it" : NULL;
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const shape self = shape_of(device, problem, operands);
    const level_costs *costs = costs_of(self.simd);
    const int height = problem->filter->trimmed.height;
    const double new_rows = (double)min64(operands->skipped[AXIS_Y] + 1, height);
    const double taps = (double)(row_tap_count(&self) + (int64_t)self.terms * height);
    const double vectors = (double)divide_up(array_row_samples(&operands->in), self.simd->lanes);
    const double row_ns =
        costs->row_ns + taps +
        vectors * costs->fma_ns *
            (taps * fmax(costs->load_fmas, 1) + (new_rows + 1) * costs->transfer_fmas);
    const double rows = (double)(operands->out.height * array_pages(&operands->out));
    const double ms = rows * row_ns / count_parts(device, &self) / 1e6;
    return (cost){.run_ms = problem->has_step ? ms : UNSTEPPED_FACTOR * ms};
}

const variant stepped_variant = {.name = "kept rows",
                                 .algorithm = CONV_ALGORITHM_DIRECT,
                                 .serves = WITH_STEP | WITH_DOUBLES | WITH_TERMS_ONLY | WITH_SIGNED,
                                 .refusal = refusal,
                                 .estimate = estimate,
                                 .method = &(strip_method){.launch = launch}};
