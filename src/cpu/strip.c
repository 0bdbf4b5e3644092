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

void strip_begin(strip *strip) {
    const stencil *filter = &strip->problem->filter->trimmed;
    int64_t first = strip->operands.left - filter->anchor_x;
    int64_t count = strip->operands.out.width + filter->width - 1;
    strip->before = min64(max64(-first, 0), count);
    strip->after = min64(max64(first + count - strip->operands.in.width, 0), count - strip->before);
    strip->inside = count - strip->before - strip->after;
    strip->first_inside = strip->inside ? first + strip->before : 0;

    strip->border_columns = arena_take(&strip->scratch, count, sizeof(int32_t));
    if (!strip->border_columns)
        return;
    const conv_border border = strip->problem->border;
    const int64_t width = strip->operands.in.width;
    border_list(border, width, first, strip->before, strip->border_columns);
    border_list(border, width, first + count - strip->after, strip->after,
                strip->border_columns + strip->before);
}

strip strip_columns_of(const strip *strip, int64_t first, int64_t count) {
    struct strip columns = *strip;
    int64_t passed = min64(max64(first - strip->before, 0), strip->inside); /* of the inside */
    columns.before = min64(max64(strip->before - first, 0), count);
    columns.inside = min64(strip->inside - passed, count - columns.before);
    columns.after = count - columns.before - columns.inside;
    columns.first_inside += passed;
    columns.border_columns += first - passed;
    return columns;
}

void strip_align(strip *strip) {
    const array *out = &strip->operands.out;
    const int64_t size = (int64_t)strip->simd->real_size, vector = size * strip->simd->lanes;
    if (!stores_plain_reals(strip->problem) || out->stride % vector != 0 ||
        (out->depth > 1 && out->page_stride % vector != 0) ||
        strip_samples(strip) < (int64_t)FEWEST_LED_TILES * strip->simd->tile_samples)
        return;
    strip->lead = (int)((int64_t)(-(uintptr_t)array_row(out, 0) % (uintptr_t)vector) / size);
    strip->streams = strip->is_huge && vector == CACHE_LINE;
}

void *strip_take_row(strip *strip, int64_t samples) {
    return arena_take(&strip->scratch, samples + strip->simd->tile_samples + strip->simd->lanes,
                      strip->simd->real_size);
}

char *strip_take_spaced_rows(strip *strip, int64_t count, int64_t samples, int64_t *stride) {
    const int64_t start = strip->scratch.used;
    char *first = strip_take_row(strip, samples);
    *stride = strip->scratch.used - start;
    strip->scratch.used += (count - 1) * *stride;
    return first;
}

void **strip_take_rows(strip *strip, int count, int64_t samples) {
    void **table = arena_take(&strip->scratch, count, sizeof(void *));
    for (int k = 0; k < count; k++) {
        void *row = strip_take_row(strip, samples);
        if (table)
            table[k] = row;
    }
    return table;
}

void **strip_take_led_rows(strip *strip, int count, int64_t samples) {
    const int lead = strip->lead;
    void **table = strip_take_rows(strip, count, samples + strip->simd->lanes);
    for (int k = 0; lead > 0 && k < count; k++)
        table[k] = (char *)table[k] + (size_t)(strip->simd->lanes - lead) * strip->simd->real_size;
    return table;
}

static int64_t pixel_size(const array *view) {
    return view->channels * type_size(view->type);
}

static char *pixel_at(const array *view, int64_t x, int64_t y, int64_t z) {
    return array_row(view, y) + (z * view->page_stride + x * pixel_size(view));
}

/* These two give NULL in a zero border. */
static inline const char *input_page(const strip *strip, int64_t z) {
    const operands *operands = &strip->operands;
    z += operands->front - strip->problem->filter->trimmed.anchor_z;
    z = border_fold(strip->problem->border, z, operands->in.depth);
    return z == OUTSIDE ? NULL : pixel_at(&operands->in, 0, 0, z);
}

static inline const char *input_row(const strip *strip, int64_t y, int64_t z) {
    const operands *operands = &strip->operands;
    const char *page = input_page(strip, z);
    y += operands->top - strip->problem->filter->trimmed.anchor_y;
    y = border_fold(strip->problem->border, y, operands->in.height);
    return page && y != OUTSIDE ? page + y * operands->in.stride : NULL;
}

/* A size that the compiler knows spares a call for each pixel. */
static inline __attribute__((always_inline)) void
copy_pixels(size_t size, const char *from, const int32_t *columns, int64_t count, char *to) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * size, from + columns[k] * size, size);
}

static inline __attribute__((always_inline)) void copy_borders(size_t size, const strip *strip,
                                                               const char *from, char *to) {
    const int64_t before = strip->before, after = strip->after;
    const int32_t *columns = strip->border_columns;
    char *right = to + (before + strip->inside) * size;
    copy_pixels(size, from, columns, before, to);
    copy_pixels(size, from, columns + before, after, right);
}

#define COPY_BORDERS_OF(size)                                                                      \
    case size:                                                                                     \
        copy_borders(size, strip, from, to);                                                       \
        break;

static void load_raw_borders(const strip *strip, int64_t size, const char *from, char *to) {
    switch (size) {
        COPY_BORDERS_OF(1)
        COPY_BORDERS_OF(2)
        COPY_BORDERS_OF(3)
        COPY_BORDERS_OF(4)
        COPY_BORDERS_OF(8)
        COPY_BORDERS_OF(12)
        COPY_BORDERS_OF(16)
        COPY_BORDERS_OF(24)
        COPY_BORDERS_OF(32)
    default:
        copy_borders((size_t)size, strip, from, to);
    }
}

static inline __attribute__((always_inline)) void widen_pixels(conv_type type, int64_t channels,
                                                               const char *from,
                                                               const int32_t *columns,
                                                               int64_t count, float *to) {
    for (int64_t channel = 0; channel < channels; channel++)
#pragma GCC unroll 4
        for (int64_t k = 0; k < count; k++)
            to[k * channels + channel] = widen_sample(type, from, columns[k] * channels + channel);
}

static inline __attribute__((always_inline)) void
widen_borders(conv_type type, int64_t channels, const strip *strip, const char *from, float *to) {
    widen_pixels(type, channels, from, strip->border_columns, strip->before, to);
    widen_pixels(type, channels, from, strip->border_columns + strip->before, strip->after,
                 to + (strip->before + strip->inside) * channels);
}

static void load_widened_borders(const strip *strip, const char *from, float *to) {
    const conv_type type = strip->problem->in_type;
    if (type == CONV_U8)
        widen_borders(CONV_U8, strip->problem->channels, strip, from, to);
    else if (type == CONV_U16)
        widen_borders(CONV_U16, strip->problem->channels, strip, from, to);
    else
        widen_borders(CONV_I16, strip->problem->channels, strip, from, to);
}

static inline void clear_borders(const strip *strip, int64_t size, char *row) {
    memset(row, 0, (size_t)(strip->before * size));
    memset(row + (strip->before + strip->inside) * size, 0, (size_t)(strip->after * size));
}

/* Does what needs only zeros, in a row of pixels of that size. Returns whether that was all. */
static inline bool clear_outside(const strip *strip, const char *from, int64_t size, char *to) {
    if (!from)
        memset(to, 0, (size_t)((strip->before + strip->inside + strip->after) * size));
    else if (strip->problem->border == CONV_BORDER_ZERO)
        clear_borders(strip, size, to);
    return !from;
}

bool strip_holds_border(const strip *strip) {
    for (int64_t k = 0; k < strip->before + strip->after; k++) {
        int64_t position = strip->border_columns[k] - strip->first_inside;
        if (strip->border_columns[k] != OUTSIDE && (position < 0 || position >= strip->inside))
            return false;
    }
    return strip->inside > 0;
}

void strip_fill_border(const strip *strip, void *row) {
    const int64_t size = strip->problem->channels * (int64_t)strip->simd->real_size;
    if (strip->problem->border == CONV_BORDER_ZERO)
        clear_borders(strip, size, row);
    else /* the columns count from the image's edge */
        load_raw_borders(strip, size, (char *)row + (strip->before - strip->first_inside) * size,
                         row);
}

void strip_load_raw(const strip *strip, int64_t y, int64_t z, void *row) {
    const int64_t size = pixel_size(&strip->operands.in);
    const char *from = input_row(strip, y, z);
    if (clear_outside(strip, from, size, row))
        return;
    strip->simd->copy(from + strip->first_inside * size, strip->inside * size,
                      (char *)row + strip->before * size);
    if (strip->problem->border != CONV_BORDER_ZERO)
        load_raw_borders(strip, size, from, row);
}

static void load_widened(const strip *strip, int64_t y, int64_t z, float *row) {
    const int64_t channels = strip->problem->channels;
    const char *from = input_row(strip, y, z);
    if (clear_outside(strip, from, channels * (int64_t)sizeof *row, (char *)row))
        return;
    strip->simd->widen(from + strip->first_inside * pixel_size(&strip->operands.in),
                       strip->problem->in_type, strip->inside * channels,
                       row + strip->before * channels);
    if (strip->problem->border != CONV_BORDER_ZERO)
        load_widened_borders(strip, from, row);
}

void strip_load(const strip *strip, int64_t y, int64_t z, void *row) {
    const problem *problem = strip->problem;
    if (type_is_float(problem->in_type))
        strip_load_raw(strip, y, z, row);
    else
        load_widened(strip, y, z, row);
    if (problem->alpha == ALPHA_WEIGHTED)
        strip->simd->weight_by_alpha(row, problem->channels, strip_padded_samples(strip));
}

const void *strip_inside(const strip *strip, int64_t y, int64_t z) {
    const char *row = input_row(strip, y, z);
    return row ? row + strip->first_inside * pixel_size(&strip->operands.in) : NULL;
}

const void *strip_inside_in_place(const strip *strip, int64_t y, int64_t z) {
    return strip_may_lie_in_place(strip) ? strip_inside(strip, y, z) : NULL;
}

const void *strip_row_in_place(const strip *strip, int64_t y, int64_t z) {
    return strip->before + strip->after > 0 ? NULL : strip_inside_in_place(strip, y, z);
}

/* Whether so many samples from there are the image's, even if some are the next row's. */
static bool may_read(const strip *strip, const char *from, int64_t z, int64_t samples) {
    const array *in = &strip->operands.in;
    return in->stride == array_row_bytes(in) &&
           from - input_page(strip, z) + samples * type_size(in->type) <= in->height * in->stride;
}

const void *strip_vectors_inside(const strip *strip, int64_t y) {
    const array *in = &strip->operands.in;
    const int64_t samples = round_up(strip->inside * in->channels, strip->simd->lanes);
    const char *inside = strip_inside(strip, y, 0);
    const bool ends_in_row = strip->first_inside * in->channels + samples <= array_row_samples(in);
    return inside && (ends_in_row || may_read(strip, inside, 0, samples)) ? inside : NULL;
}

const void *strip_tiles_in_place(const strip *strip, int64_t x, int64_t y, int64_t z) {
    const int64_t first = x - strip->before;
    const char *inside = strip_inside_in_place(strip, y, z);
    if (!inside || first < 0 || first + strip->operands.out.width > strip->inside)
        return NULL;
    inside += first * pixel_size(&strip->operands.in);
    return may_read(strip, inside, z, strip_samples(strip) + strip->simd->tile_samples) ? inside
                                                                                        : NULL;
}

/* The bytes wait in the last quarter of the row, which the pairs reach only at their end. */
void strip_load_pairs(const strip *strip, int64_t y, int64_t z, void *row) {
    const int64_t samples = strip_padded_samples(strip);
    uint8_t *bytes = (uint8_t *)row + 3 * round_up(samples, strip->simd->lanes);
    strip_load_raw(strip, y, z, bytes);
    strip->simd->widen_to_pairs(bytes, strip->problem->channels, samples, row);
}

/* Only alpha is ever read there, and without it the output may lie outside the input. */
static const char *input_under(const strip *strip, int64_t y) {
    const operands *operands = &strip->operands;
    return strip->problem->alpha == ALPHA_ABSENT
               ? array_row(&operands->in, 0)
               : pixel_at(&operands->in, operands->left, operands->top + y, 0);
}

void strip_store(strip *strip, int64_t y, int64_t z, const void *sums) {
    output_rows to = strip_output(strip, y, z, AXIS_Y);
    to.rows = 1;
    to.ones_margin = ones_margin(strip->problem, ADDITIONS_LIKE_A_TRANSFORM);
    strip->clamped += strip->simd->store(sums, 0, &to);
}

static void fetch(const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(from + at, 0, 2);
}

void strip_prefetch_input(const strip *strip, int64_t y, int64_t z) {
    const char *row = input_row(strip, y, z);
    int64_t size = pixel_size(&strip->operands.in);
    if (row)
        fetch(row + strip->first_inside * size, strip->inside * size);
}

void strip_prefetch_output(const strip *strip, int64_t y, int64_t z) {
    fetch(pixel_at(&strip->operands.out, 0, y, z), array_row_bytes(&strip->operands.out));
}

prefetch_range strip_input_range(const strip *strip, int64_t y, int64_t z, int64_t rows,
                                 int64_t calls) {
    const operands *operands = &strip->operands;
    const stencil *filter = &strip->problem->filter->trimmed;
    int64_t top = operands->top - filter->anchor_y;
    int64_t end = min64(min64(y + rows, strip_input_rows(strip)), operands->in.height - top);
    y = max64(y, -top);
    const char *row = strip->prefetches && y < end ? input_row(strip, y, z) : NULL;
    if (!row || strip->inside == 0)
        return (prefetch_range){0};
    int64_t size = pixel_size(&operands->in);
    return range_of_rows(row + strip->first_inside * size, strip->inside * size,
                         operands->in.stride, end - y, calls);
}

static int64_t rows_from(const array *out, int64_t y, int64_t z, int axis) {
    return out->size[axis] - (axis == AXIS_Y ? y : z);
}

prefetch_range strip_output_range(const strip *strip, int64_t y, int64_t z, int axis, int64_t rows,
                                  int64_t calls) {
    const array *out = &strip->operands.out;
    if (!strip->prefetches || strip->streams || y >= out->height)
        return (prefetch_range){0};
    return range_of_rows(pixel_at(out, 0, y, z), array_row_bytes(out), out->strides[axis],
                         min64(rows, rows_from(out, y, z, axis)), calls);
}

int64_t strip_calls(const strip *strip, const tap_list *taps, int64_t samples) {
    int64_t tile = (int64_t)strip->simd->tile_samples * (taps->form == TAP_BYTES ? 2 : 1);
    return divide_up(samples, tile) *
           (strip->simd->prefetches_by_column ? taps->call_count : taps->sum_count);
}

output_rows strip_output(const strip *strip, int64_t y, int64_t z, int axis) {
    const operands *operands = &strip->operands;
    return (output_rows){.problem = strip->problem,
                         .rows = (int)min64(TILE_ROWS, rows_from(&operands->out, y, z, axis)),
                         .lead = strip->lead,
                         .streams = strip->streams,
                         .samples = strip_samples(strip),
                         .out = pixel_at(&operands->out, 0, y, z),
                         .in = input_under(strip, y),
                         .out_stride = operands->out.strides[axis],
                         .in_stride = operands->in.stride};
}
