#include "cpu/strip.h"

#include "base/numbers.h"
#include "core/border.h"
#include "core/image.h"

/* Filters this small wait for the lines that they store floats to. Larger ones hide the wait. */
enum { MOST_TAPS_THAT_WAIT = 16 };

void *arena_take(arena *scratch, int64_t count, size_t size) {
    void *taken = scratch->memory ? scratch->memory + scratch->used : NULL;
    /* An odd number of lines, so that rows taken in turn fall into different cache sets. */
    scratch->used += (divide_up(count * (int64_t)size, CACHE_LINE) | 1) * CACHE_LINE;
    return taken;
}

/* A loaded row's pixels: left of the image, in it, and right of it. */
typedef struct row_parts {
    int64_t first_column;
    int64_t before, inside, after;
} row_parts;

static row_parts parts_of(const strip *part) {
    const stencil *filter = &part->task->filter->trimmed;
    int64_t first = part->left - filter->anchor_x, count = part->width + filter->width - 1;
    int64_t before = max64(-first, 0), after = max64(first + count - part->rows.in.width, 0);
    return (row_parts){first, before, count - before - after, after};
}

void strip_begin(strip *part) {
    if (part->task->in_type != CONV_F32)
        part->gathered =
            arena_take(&part->scratch, strip_padded_samples(part) + part->simd->tile_samples,
                       (size_t)type_size(part->task->in_type));
    part->border_columns =
        arena_take(&part->scratch, part->task->filter->trimmed.width, sizeof(int32_t));
    if (!part->border_columns)
        return;
    row_parts row = parts_of(part);
    for (int64_t k = 0; k < row.before + row.after; k++) {
        int64_t column = row.first_column + (k < row.before ? k : k + row.inside);
        part->border_columns[k] =
            (int32_t)border_fold(part->task->border, column, part->rows.in.width);
    }
}

float *strip_take_row(strip *part, int64_t samples) {
    return arena_take(&part->scratch, samples + part->simd->tile_samples, sizeof(float));
}

float **strip_take_ring(strip *part, int count, int64_t samples) {
    float **ring = arena_take(&part->scratch, 2 * (int64_t)count, sizeof(float *));
    for (int k = 0; k < count; k++) {
        float *row = strip_take_row(part, samples);
        if (ring)
            ring[k] = ring[k + count] = row;
    }
    return ring;
}

/* NULL for a row of a zero border. */
static const char *input_row(const strip *part, int64_t y) {
    y += part->rows.top - part->task->filter->trimmed.anchor_y;
    y = border_fold(part->task->border, y, part->rows.in.height);
    return y == OUTSIDE ? NULL : image_row(&part->rows.in, y);
}

static int64_t column_offset(const conv_image *image, int64_t column) {
    return column * image->channels * type_size(image->type);
}

static inline void copy_pixels(const char *from, const int32_t *columns, int64_t count, size_t size,
                               char *to) {
    for (int64_t k = 0; k < count; k++, to += size)
        if (columns[k] == OUTSIDE)
            memset(to, 0, size);
        else
            memcpy(to, from + columns[k] * size, size);
}

/* Gray pixels get loops of their own, which copy them without a call. */
static void gather_border(const char *from, const int32_t *columns, int64_t count,
                          int64_t pixel_size, char *to) {
    if (pixel_size == sizeof(uint8_t))
        copy_pixels(from, columns, count, sizeof(uint8_t), to);
    else if (pixel_size == sizeof(float))
        copy_pixels(from, columns, count, sizeof(float), to);
    else
        copy_pixels(from, columns, count, (size_t)pixel_size, to);
}

/* A row with its border, still in the input's type. */
static void gather(const strip *part, int64_t y, char *to) {
    int64_t size = column_offset(&part->rows.in, 1);
    row_parts row = parts_of(part);
    const char *from = input_row(part, y);
    if (!from) {
        memset(to, 0, (size_t)((row.before + row.inside + row.after) * size));
        return;
    }
    part->simd->copy(from + (row.first_column + row.before) * size, row.inside * size,
                     to + row.before * size);
    gather_border(from, part->border_columns, row.before, size, to);
    gather_border(from, part->border_columns + row.before, row.after, size,
                  to + (row.before + row.inside) * size);
}

void strip_load(const strip *part, int64_t y, float *row) {
    const problem *task = part->task;
    gather(part, y, task->in_type == CONV_F32 ? (char *)row : part->gathered);
    if (task->in_type != CONV_F32)
        part->simd->widen(part->gathered, task->in_type, strip_padded_samples(part), row);
    if (task->alpha == ALPHA_WEIGHTED)
        part->simd->weight_by_alpha(row, task->channels, strip_padded_samples(part));
}

const float *strip_row_in_place(const strip *part, int64_t y) {
    row_parts parts = parts_of(part);
    const char *row = input_row(part, y);
    if (!row || parts.before + parts.after > 0 || part->task->in_type != CONV_F32 ||
        part->task->alpha == ALPHA_WEIGHTED)
        return NULL;
    return (const float *)row + parts.first_column * part->task->channels;
}

void strip_load_pairs(const strip *part, int64_t y, float *row) {
    gather(part, y, part->gathered);
    part->simd->widen_to_pairs((const uint8_t *)part->gathered, part->task->channels,
                               strip_padded_samples(part), row);
}

static char *pixel_at(const conv_image *image, int64_t x, int64_t y) {
    return (char *)image_row(image, y) + column_offset(image, x);
}

void strip_store(strip *part, int64_t y, const float *sums) {
    const band *rows = &part->rows;
    part->clamped +=
        part->simd->store(part->task, sums, pixel_at(&rows->in, part->left, rows->top + y),
                          strip_samples(part), pixel_at(&rows->out, part->left, y));
}

static void fetch(const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(from + at, 0, 2);
}

void strip_fetch_input(const strip *part, int64_t y) {
    const char *row = input_row(part, y);
    row_parts parts = parts_of(part);
    if (row)
        fetch(row + column_offset(&part->rows.in, parts.first_column + parts.before),
              column_offset(&part->rows.in, parts.inside));
}

void strip_fetch_output(const strip *part, int64_t y) {
    fetch(pixel_at(&part->rows.out, part->left, y), column_offset(&part->rows.out, part->width));
}

target strip_target(const strip *part, int64_t y) {
    const band *rows = &part->rows;
    const stencil *filter = &part->task->filter->trimmed;
    int64_t next = rows->top + y + TILE_ROWS + filter->height - 1 - filter->anchor_y;
    bool fetches_output = rows->out.type == CONV_F32 &&
                          part->task->filter->tap_count <= MOST_TAPS_THAT_WAIT &&
                          y + INT64_C(2) * TILE_ROWS <= rows->out.height;
    return (target){
        .task = part->task,
        .rows = (int)min64(TILE_ROWS, rows->out.height - y),
        .samples = strip_samples(part),
        .out = pixel_at(&rows->out, part->left, y),
        .in = pixel_at(&rows->in, part->left, rows->top + y),
        .out_ahead = fetches_output ? pixel_at(&rows->out, part->left, y + TILE_ROWS) : NULL,
        .in_ahead =
            next + TILE_ROWS <= rows->in.height ? pixel_at(&rows->in, part->left, next) : NULL,
        .out_stride = rows->out.stride,
        .in_stride = rows->in.stride};
}
