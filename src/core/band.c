#include "core/band.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"

/* The same both ways, so that a window also holds the rows that a mirrored border repeats. */
static int64_t reach(const problem *task) {
    return max64(task->given->anchor_y, task->given->height - 1 - task->given->anchor_y);
}

int64_t band_halo(const problem *task) {
    return 2 * reach(task);
}

band band_slice(const band *whole, int64_t first, int64_t count) {
    return (band){whole->in, image_rows(&whole->out, first, count), whole->top + first};
}

window band_window(const problem *task, int64_t height, int64_t first, int64_t count) {
    int64_t start = first - reach(task), end = first + count + reach(task);
    if (task->border != CONV_BORDER_WRAP) {
        start = max64(start, 0);
        end = min64(end, height);
    } else if (end - start >= height) {
        return (window){0, height};
    }
    return (window){start, end - start};
}

window window_piece(window rows, int64_t offset, int64_t height) {
    int64_t first = (rows.first + offset + height) % height;
    return (window){first, min64(rows.count - offset, height - first)};
}

int64_t band_rows_within(const problem *task, int64_t height, int64_t in_stride, int64_t out_stride,
                         int64_t bytes) {
    int64_t with_halo = (bytes - band_halo(task) * in_stride) / (in_stride + out_stride);
    int64_t with_whole_input = (bytes - height * in_stride) / out_stride;
    return min64(max64(max64(with_halo, with_whole_input), 0), height);
}

conv_status band_too_large(const problem *task, const band *whole, conv_error *error) {
    int64_t rows = min64(band_halo(task) + 1, whole->in.height);
    int64_t bytes = rows * image_row_bytes(&whole->in) + image_row_bytes(&whole->out);
    return FAIL(error, CONV_ERROR_MEMORY,
                "the memory cap is too small: the filter needs %" PRId64 " rows of the image at "
                "once, which take %" PRId64 " KiB, and a run holds several such bands; raise it",
                rows, divide_up(bytes, KIB));
}
