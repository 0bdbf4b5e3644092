#include "cpu/strip.h"

#include "base/numbers.h"
#include "core/border.h"

/* A lead costs one more tile in each row. */
enum { FEWEST_LED_TILES = 16 };

void *arena_take(arena *scratch, int64_t count, size_t size) {
    void *taken = scratch->memory ? scratch->memory + scratch->used : NULL;
    /* An odd number of lines, so that rows taken in turn fall into different cache sets. */
    scratch->used += (divide_up(count * (int64_t)size, CACHE_LINE) | 1) * CACHE_LINE;
    return taken;
}

void strip_begin(strip *part) {
    const stencil *filter = &part->problem->filter->trimmed;
    int64_t first = part->operands.left - filter->anchor_x;
    int64_t count = part->operands.out.width + filter->width - 1;
    part->before = min64(max64(-first, 0), count);
    part->after = min64(max64(first + count - part->operands.in.width, 0), count - part->before);
    part->inside = count - part->before - part->after;
    part->first_inside = part->inside ? first + part->before : 0;

    if (!type_is_float(part->problem->in_type))
        part->gathered = arena_take(&part->scratch, strip_padded_samples(part) + CACHE_LINE,
                                    (size_t)type_size(part->problem->in_type));
    part->border_columns = arena_take(&part->scratch, count, sizeof(int32_t));
    for (int64_t k = 0; part->border_columns && k < part->before + part->after; k++) {
        int64_t column = first + (k < part->before ? k : k + part->inside);
        part->border_columns[k] =
            (int32_t)border_fold(part->problem->border, column, part->operands.in.width);
    }
}

strip strip_columns_of(const strip *part, int64_t first, int64_t count) {
    strip some = *part;
    int64_t passed = min64(max64(first - part->before, 0), part->inside); /* of the inside */
    some.before = min64(max64(part->before - first, 0), count);
    some.inside = min64(part->inside - passed, count - some.before);
    some.after = count - some.before - some.inside;
    some.first_inside += passed;
    some.border_columns += first - passed;
    return some;
}

void strip_align(strip *part) {
    const array *out = &part->operands.out;
    const int64_t size = (int64_t)part->simd->real_size, vector = size * part->simd->lanes;
    if (!stores_plain_reals(part->problem) || out->stride % vector != 0 ||
        (out->depth > 1 && out->page_stride % vector != 0) ||
        strip_samples(part) < (int64_t)FEWEST_LED_TILES * part->simd->tile_samples)
        return;
    part->lead = (int)((int64_t)(-(uintptr_t)array_row(out, 0) % (uintptr_t)vector) / size);
    part->streams = part->is_huge && vector == CACHE_LINE;
}

void *strip_take_row(strip *part, int64_t samples) {
    return arena_take(&part->scratch, samples + part->simd->tile_samples + part->simd->lanes,
                      part->simd->real_size);
}

void **strip_take_rows(strip *part, int count, int64_t samples) {
    void **table = arena_take(&part->scratch, count, sizeof(void *));
    for (int k = 0; k < count; k++) {
        void *row = strip_take_row(part, samples);
        if (table)
            table[k] = row;
    }
    return table;
}

void **strip_take_led_rows(strip *part, int count, int64_t samples) {
    const int lead = part->lead;
    void **table = strip_take_rows(part, count, samples + part->simd->lanes);
    for (int k = 0; lead > 0 && k < count; k++)
        table[k] = (char *)table[k] + (size_t)(part->simd->lanes - lead) * part->simd->real_size;
    return table;
}

static int64_t pixel_size(const array *view) {
    return view->channels * type_size(view->type);
}

static char *pixel_at(const array *view, int64_t x, int64_t y, int64_t z) {
    return array_row(view, y) + (z * view->page_stride + x * pixel_size(view));
}

/* These two give NULL in a zero border. */
static const char *input_page(const strip *part, int64_t z) {
    const operands *operands = &part->operands;
    z += operands->front - part->problem->filter->trimmed.anchor_z;
    z = border_fold(part->problem->border, z, operands->in.depth);
    return z == OUTSIDE ? NULL : pixel_at(&operands->in, 0, 0, z);
}

static const char *input_row(const strip *part, int64_t y, int64_t z) {
    const operands *operands = &part->operands;
    const char *page = input_page(part, z);
    y += operands->top - part->problem->filter->trimmed.anchor_y;
    y = border_fold(part->problem->border, y, operands->in.height);
    return page && y != OUTSIDE ? page + y * operands->in.stride : NULL;
}

static inline void copy_pixels(const char *from, const int32_t *columns, int64_t count, size_t size,
                               char *to) {
    for (int64_t k = 0; k < count; k++, to += size)
        if (columns[k] == OUTSIDE)
            memset(to, 0, size);
        else
            memcpy(to, from + columns[k] * size, size);
}

/* Writes whole pairs of words, for which a scratch row has room. */
static inline void repeat_pixel(const char *pixel, int64_t count, size_t size, char *to) {
    char pattern[2 * sizeof(uint64_t)];
    for (size_t at = 0; at < sizeof pattern; at += size)
        memcpy(pattern + at, pixel, size);
    for (size_t at = 0; at < count * size; at += sizeof pattern)
        memcpy(to + at, pattern, sizeof pattern);
}

static inline void gather_gray(const strip *part, const char *from, const int32_t *columns,
                               int64_t count, size_t size, char *to) {
    if (part->problem->border == CONV_BORDER_EDGE)
        repeat_pixel(from + columns[0] * size, count, size, to);
    else
        copy_pixels(from, columns, count, size, to);
}

/* May write past its pixels. Gray ones get loops of their own, which copy them without a call. */
static inline void gather_border(const strip *part, const char *from, const int32_t *columns,
                                 int64_t count, int64_t size, char *to) {
    if (count > 0 && size == sizeof(uint8_t))
        gather_gray(part, from, columns, count, sizeof(uint8_t), to);
    else if (count > 0 && size == sizeof(float))
        gather_gray(part, from, columns, count, sizeof(float), to);
    else
        copy_pixels(from, columns, count, (size_t)size, to);
}

bool strip_holds_border(const strip *part) {
    for (int64_t k = 0; k < part->before + part->after; k++) {
        int64_t place = part->border_columns[k] - part->first_inside;
        if (part->border_columns[k] != OUTSIDE && (place < 0 || place >= part->inside))
            return false;
    }
    return part->inside > 0;
}

void strip_fill_border(const strip *part, float *row) {
    const int64_t channels = part->problem->channels;
    for (int64_t k = 0; k < part->before + part->after; k++) {
        const int64_t column = part->border_columns[k];
        const int64_t from = (column - part->first_inside + part->before) * channels;
        float *to = row + (k < part->before ? k : k + part->inside) * channels;
        for (int64_t channel = 0; channel < channels; channel++)
            to[channel] = column == OUTSIDE ? 0 : row[from + channel];
    }
}

void strip_load_raw(const strip *part, int64_t y, int64_t z, void *row) {
    char *to = row;
    int64_t size = pixel_size(&part->operands.in);
    const char *from = input_row(part, y, z);
    if (!from) {
        memset(to, 0, (size_t)((part->before + part->inside + part->after) * size));
        return;
    }
    gather_border(part, from, part->border_columns, part->before, size, to);
    part->simd->copy(from + part->first_inside * size, part->inside * size,
                     to + part->before * size);
    gather_border(part, from, part->border_columns + part->before, part->after, size,
                  to + (part->before + part->inside) * size);
}

void strip_load(const strip *part, int64_t y, int64_t z, void *row) {
    const problem *problem = part->problem;
    strip_load_raw(part, y, z, part->gathered ? part->gathered : row);
    if (part->gathered)
        part->simd->widen(part->gathered, problem->in_type, strip_padded_samples(part), row);
    if (problem->alpha == ALPHA_WEIGHTED)
        part->simd->weight_by_alpha(row, problem->channels, strip_padded_samples(part));
}

const void *strip_inside_in_place(const strip *part, int64_t y, int64_t z) {
    const char *row = input_row(part, y, z);
    if (!row || part->gathered || part->problem->alpha == ALPHA_WEIGHTED)
        return NULL;
    return row + part->first_inside * pixel_size(&part->operands.in);
}

const void *strip_row_in_place(const strip *part, int64_t y, int64_t z) {
    return part->before + part->after > 0 ? NULL : strip_inside_in_place(part, y, z);
}

const void *strip_tiles_in_place(const strip *part, int64_t x, int64_t y, int64_t z) {
    const array *in = &part->operands.in;
    const int64_t size = pixel_size(in), first = x - part->before;
    const char *inside = strip_inside_in_place(part, y, z);
    if (!inside || first < 0 || first + part->operands.out.width > part->inside ||
        in->stride != array_row_bytes(in))
        return NULL;
    int64_t reach = (strip_samples(part) + part->simd->tile_samples) * type_size(in->type);
    int64_t in_page = (inside - input_page(part, z)) + first * size;
    return in_page + reach <= in->height * in->stride ? inside + first * size : NULL;
}

void strip_load_pairs(const strip *part, int64_t y, int64_t z, void *row) {
    strip_load_raw(part, y, z, part->gathered);
    part->simd->widen_to_pairs((const uint8_t *)part->gathered, part->problem->channels,
                               strip_padded_samples(part), row);
}

/* Only alpha is ever read there, and without it the output may lie outside the input. */
static const char *input_under(const strip *part, int64_t y) {
    const operands *operands = &part->operands;
    return part->problem->alpha == ALPHA_ABSENT
               ? array_row(&operands->in, 0)
               : pixel_at(&operands->in, operands->left, operands->top + y, 0);
}

void strip_store(strip *part, int64_t y, int64_t z, const void *sums) {
    part->clamped += part->simd->store(part->problem, sums, input_under(part, y),
                                       strip_samples(part), pixel_at(&part->operands.out, 0, y, z));
}

static void fetch(const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(from + at, 0, 2);
}

void strip_fetch_input(const strip *part, int64_t y, int64_t z) {
    const char *row = input_row(part, y, z);
    int64_t size = pixel_size(&part->operands.in);
    if (row)
        fetch(row + part->first_inside * size, part->inside * size);
}

void strip_fetch_output(const strip *part, int64_t y, int64_t z) {
    fetch(pixel_at(&part->operands.out, 0, y, z), array_row_bytes(&part->operands.out));
}

row_run strip_input_run(const strip *part, int64_t y, int64_t z, int64_t rows, int64_t calls) {
    const operands *operands = &part->operands;
    const stencil *filter = &part->problem->filter->trimmed;
    int64_t top = operands->top - filter->anchor_y;
    int64_t end = min64(min64(y + rows, strip_input_rows(part)), operands->in.height - top);
    y = max64(y, -top);
    const char *row = part->looks_ahead && y < end ? input_row(part, y, z) : NULL;
    if (!row || part->inside == 0)
        return (row_run){0};
    int64_t size = pixel_size(&operands->in);
    return run_of_rows(row + part->first_inside * size, part->inside * size, operands->in.stride,
                       end - y, calls);
}

static int64_t rows_from(const array *out, int64_t y, int64_t z, int axis) {
    return out->size[axis] - (axis == AXIS_Y ? y : z);
}

row_run strip_output_run(const strip *part, int64_t y, int64_t z, int axis, int64_t rows,
                         int64_t calls) {
    const array *out = &part->operands.out;
    if (!part->looks_ahead || part->streams || y >= out->height)
        return (row_run){0};
    return run_of_rows(pixel_at(out, 0, y, z), array_row_bytes(out), out->strides[axis],
                       min64(rows, rows_from(out, y, z, axis)), calls);
}

int64_t strip_calls(const strip *part, const tap_list *taps, int64_t samples) {
    int64_t tile = (int64_t)part->simd->tile_samples * (taps->form == TAP_BYTES ? 2 : 1);
    return divide_up(samples, tile) *
           (part->simd->fetches_by_column ? taps->call_count : taps->sum_count);
}

target strip_target(const strip *part, int64_t y, int64_t z, int axis) {
    const operands *operands = &part->operands;
    return (target){.problem = part->problem,
                    .rows = (int)min64(TILE_ROWS, rows_from(&operands->out, y, z, axis)),
                    .lead = part->lead,
                    .streams = part->streams,
                    .samples = strip_samples(part),
                    .out = pixel_at(&operands->out, 0, y, z),
                    .in = input_under(part, y),
                    .out_stride = operands->out.strides[axis],
                    .in_stride = operands->in.stride};
}
