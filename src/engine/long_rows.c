#include "engine/long_rows.h"

#include "base/numbers.h"

enum {
    ALIGNMENT = 64, /* in pixels; the new rows are as well aligned as the old one */
    FEWEST_ROWS = 8,
    ENOUGH_ROWS = 24, /* for whole tiles on every back end */
    SHORTEST_ROW = 1024,
    AMPLE_ROW = 4096,
    /* Each row reads its overlap again. These are row lengths, in overlaps. */
    FEWEST_OVERLAPS = 2,
    AMPLE_OVERLAPS = 16
};

/* Of the rows into which so many outputs are best cut; or 0. */
static int64_t row_length(int64_t outputs, int64_t overlap) {
    if (outputs < (int64_t)ENOUGH_ROWS * SHORTEST_ROW)
        return 0;
    int64_t length = min64(max64(outputs / ENOUGH_ROWS, FEWEST_OVERLAPS * overlap),
                           max64(AMPLE_ROW, AMPLE_OVERLAPS * overlap));
    length -= length % ALIGNMENT;
    return outputs / length >= FEWEST_ROWS ? length : 0;
}

/* Any rows that it had become pages. */
static array as_rows(array view, int64_t first, int64_t width, int64_t length, int64_t count) {
    if (view.height > 1)
        view = array_swap(view, AXIS_Y, AXIS_Z);
    array_narrow(&view, AXIS_X, first, width);
    view.height = count;
    view.stride = length * view.pixel_stride;
    return view;
}

int long_rows_cut(const stencil *filter, const operands *whole, operands parts[MOST_ROW_PARTS]) {
    const array *in = &whole->in, *out = &whole->out;
    parts[0] = *whole;
    if (filter->height > 1 || filter->depth > 1 || out->height >= ENOUGH_ROWS ||
        whole->skipped[AXIS_X] || whole->skipped[AXIS_Y] || (out->height > 1 && out->depth > 1) ||
        whole->top < 0 || whole->top + out->height > in->height)
        return 1;
    const int64_t after = filter->width - 1 - filter->anchor_x;
    const int64_t first = round_up(max64(filter->anchor_x - whole->left, 0), ALIGNMENT);
    const int64_t outputs = min64(out->width, in->width - after - whole->left) - first;
    const int64_t length = row_length(outputs, filter->width - 1);
    if (length == 0)
        return 1;

    const int64_t count = outputs / length, end = first + count * length;
    const int64_t before = min64(round_up(filter->anchor_x, ALIGNMENT), whole->left + first);
    parts[0].in = as_rows(array_slice(*in, AXIS_Y, whole->top, out->height),
                          whole->left + first - before, before + length + after, length, count);
    parts[0].out = as_rows(*out, first, length, length, count);
    parts[0].left = before;
    parts[0].top = 0;
    int made = 1;
    if (first > 0)
        parts[made++] = operands_slice(*whole, AXIS_X, 0, first);
    if (end < out->width)
        parts[made++] = operands_slice(*whole, AXIS_X, end, out->width - end);
    return made;
}
