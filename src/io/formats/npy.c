/* NumPy's arrays. */
#include <ctype.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"
#include "io/formats/npy_header.h"

/* ---- Reading ---- */

enum { MOST_GUESSED_CHANNELS = 4, FORTRAN_BAND_BYTES = 8 * MIB };

typedef struct npy_reader {
    npy_header header;
    array_axes axes;
    int64_t items_offset, page;
    uint8_t *items;                /* a row to be converted, or a band in Fortran's order */
    int64_t band_start, band_rows; /* which is -1 until one is read */
} npy_reader;

/* The letters end in YX, with C for channels or A for channels that end in alpha. */
static conv_status follow_letters(const char *given, npy_reader *npy, bool *has_alpha,
                                  conv_error *error) {
    int count = npy->header.count;
    if ((int)strlen(given) != count)
        return BAD_FILE(error, "--axes %s names %zu axes, but the array has %d", given,
                        strlen(given), count);
    char *letters = npy->axes.letters;
    for (int i = 0; i < count; i++)
        letters[i] = (char)toupper((unsigned char)given[i]);
    const char *page = strstr(letters, "YX");
    if (!page || (page[2] && (page[3] || !strchr("CSA", page[2]))))
        return BAD_FILE(error, "--axes %s must end in YX, YXC or YXA; transpose the array", given);
    npy->axes.has_channels = page[2];
    *has_alpha = page[2] == 'A';
    return CONV_OK;
}

static conv_status arrange_axes(decoder *in, npy_reader *npy, conv_error *error) {
    const int64_t *extents = npy->header.extents;
    array_axes *axes = &npy->axes;
    int count = npy->header.count;
    bool has_alpha = false;
    axes->lacks_rows = count == 1;
    axes->has_channels =
        count > 2 && extents[count - 1] <= (in->is_gray ? 0 : MOST_GUESSED_CHANNELS);
    memset(axes->letters, 'Q', (size_t)count);
    if (in->axes)
        TRY(follow_letters(in->axes, npy, &has_alpha, error));
    int64_t channels = axes->has_channels ? extents[--count] : 1, width = extents[--count];
    int64_t height = axes->lacks_rows ? 1 : extents[--count];
    memcpy(axes->leading, extents, (size_t)count * sizeof *extents);
    axes->count = count;
    if (has_alpha && channels != 2 && channels != 4)
        return BAD_FILE(error, "--axes %s needs a last axis of 2 or 4, for gray or RGB and alpha",
                        in->axes);
    TRY(decoder_set_shape(in, width, height, channels, npy->header.type, error));
    in->page.shape.alpha = has_alpha ? CONV_ALPHA_STRAIGHT : CONV_ALPHA_NONE;
    if (!has_alpha && channels != 1 && channels != 3)
        in->page.metadata.colours = GRAY_BANDS;
    return array_set_pages(in, axes, error);
}

static conv_status npy_open(decoder *in, conv_error *error) {
    npy_reader *npy = in->state;
    TRY(npy_read_header(in->source, &npy->header, error));
    TRY(arrange_axes(in, npy, error));
    const conv_image *shape = &in->page.shape;
    npy->items_offset = source_position(in->source);
    in->end = npy->items_offset + in->contents.samples * npy->header.item_bytes;
    if (!in->may_restart && !npy->header.is_fortran && in->contents.pages == 1)
        source_forward_only(in->source);
    TRY(source_require(in->source, in->end, error));
    int64_t bytes = image_row_samples(shape) * npy->header.item_bytes;
    if (npy->header.is_fortran) { /* where pages are the fastest axis, each is all over the file */
        int64_t fitting = min64(FORTRAN_BAND_BYTES, in->memory / 4) / bytes;
        npy->band_rows =
            in->contents.pages > 1 ? shape->height : min64(max64(fitting, 1), shape->height);
        npy->band_start = -1;
        bytes *= npy->band_rows * in->contents.pages;
        TRY(decoder_check_memory(in, bytes, "a stack in Fortran's order", error));
    } else if (npy->header.item_bytes == type_size(shape->type)) {
        return CONV_OK;
    }
    npy->items = malloc((size_t)bytes);
    return npy->items ? CONV_OK : OUT_OF_MEMORY(error);
}

static conv_status npy_seek_page(decoder *in, int64_t page, conv_error *error) {
    (void)error;
    ((npy_reader *)in->state)->page = page;
    return CONV_OK;
}

/* Reads items into the host's byte order. */
static conv_status read_items(decoder *in, int64_t first, int64_t count, uint8_t *items,
                              conv_error *error) {
    const npy_reader *npy = in->state;
    int size = npy->header.item_bytes;
    source_seek(in->source, npy->items_offset + first * size);
    TRY(source_read(in->source, items, count * size, error));
    if (!npy->header.is_swapped || size == 1)
        return CONV_OK;
    if (size <= 8)
        swap_samples(items, items, count, size);
    for (uint8_t *item = items; size > 8 && item < items + count * size; item += size)
        for (int i = 0, j = size - 1; i < j; i++, j--) {
            uint8_t byte = item[i];
            item[i] = item[j];
            item[j] = byte;
        }
    return CONV_OK;
}

static void take_item(const npy_header *header, const uint8_t *item, void *row, int64_t index) {
    int size = header->item_bytes;
    if (header->kind == 'b')
        ((float *)row)[index] = *item != 0;
    else if (size == type_size(header->type))
        memcpy((char *)row + index * size, item, (size_t)size);
    else if (size == 2)
        ((float *)row)[index] = half_to_float(*(const uint16_t *)item);
    else
        ((double *)row)[index] = (double)*(const long double *)item;
}

static conv_status read_c_row(decoder *in, int64_t y, void *row, conv_error *error) {
    const npy_reader *npy = in->state;
    int64_t count = image_row_samples(&in->page.shape);
    int64_t first = (npy->page * in->page.shape.height + y) * count;
    TRY(read_items(in, first, count, npy->items ? npy->items : row, error));
    for (int64_t i = 0; npy->items && i < count; i++)
        take_item(&npy->header, npy->items + i * npy->header.item_bytes, row, i);
    return CONV_OK;
}

/* The file has a column for each channel and x, in which each y has all its pages, first axis
 * fastest. The band has the same order. */
static conv_status read_fortran_row(decoder *in, int64_t y, void *row, conv_error *error) {
    npy_reader *npy = in->state;
    const conv_image *shape = &in->page.shape;
    int64_t pages = in->contents.pages, start = y - y % npy->band_rows;
    int64_t column_items = min64(npy->band_rows, shape->height - start) * pages;
    int64_t column_bytes = column_items * npy->header.item_bytes;
    for (int64_t column = 0; start != npy->band_start && column < image_row_samples(shape);
         column++)
        TRY(read_items(in, (column * shape->height + start) * pages, column_items,
                       npy->items + column * column_bytes, error));
    npy->band_start = start;
    int64_t index = y - start, rest = npy->page;
    for (int axis = npy->axes.count - 1; axis >= 0; rest /= npy->axes.leading[axis--])
        index = index * npy->axes.leading[axis] + rest % npy->axes.leading[axis];
    const uint8_t *item = npy->items + index * npy->header.item_bytes;
    for (int c = 0; c < shape->channels; c++)
        for (int64_t x = 0; x < shape->width; x++, item += column_bytes)
            take_item(&npy->header, item, row, x * shape->channels + c);
    return CONV_OK;
}

static conv_status npy_read(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    bool is_fortran = ((npy_reader *)in->state)->header.is_fortran;
    for (int64_t i = 0; i < rows->height; i++)
        TRY((is_fortran ? read_fortran_row : read_c_row)(in, y + i, image_row(rows, i), error));
    return CONV_OK;
}

static void npy_close(decoder *in) {
    free(((npy_reader *)in->state)->items);
}

const decoder_methods npy_decoder = {
    .state_size = sizeof(npy_reader),
    .open = npy_open,
    .seek_page = npy_seek_page,
    .read = npy_read,
    .close = npy_close,
};

/* ---- Writing ---- */

typedef struct npy_writer {
    array_axes axes;
    conv_image shape;
    int64_t header_bytes;
    int64_t pages, pages_promised; /* of this array: so far, and in its header */
} npy_writer;

static conv_status write_header(encoder *out, int64_t pages, conv_error *error) {
    npy_writer *npy = out->state;
    int64_t extents[MOST_ARRAY_AXES + 4];
    int count = axes_extents(&npy->axes, pages, &npy->shape, false, extents);
    npy->pages_promised = pages;
    sink_seek(out->sink, 0);
    return npy_write_header(out->sink, npy->shape.type, extents, count, &npy->header_bytes, error);
}

static conv_status npy_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    npy_writer *npy = out->state;
    if (npy->pages++ > 0)
        return array_check_page(out, &npy->shape, error);
    npy->axes = array_output_axes(metadata);
    npy->shape = out->shape;
    return write_header(out, out->contents.pages, error);
}

/* A stream gets each frame at once, as an array of its own. In a file, frames are one more axis. */
static conv_status npy_write(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    npy_writer *npy = out->state;
    TRY(sink_write_rows(out->sink, rows, error));
    if (y + rows->height < npy->shape.height || npy->pages < npy->pages_promised ||
        !sink_has_stream(out->sink))
        return CONV_OK;
    *npy = (npy_writer){0};
    return sink_end_frame(out->sink, error);
}

static conv_status npy_finish(encoder *out, conv_error *error) {
    const npy_writer *npy = out->state;
    if (npy->pages == npy->pages_promised)
        return CONV_OK;
    if (sink_has_stream(out->sink))
        return BAD_FILE(error, "the input's arrays differ in their number of pages");
    return write_header(out, npy->pages, error);
}

const encoder_methods npy_encoder = {
    .state_size = sizeof(npy_writer),
    .keeps = KIND(BLOCK_ARRAY_SHAPE),
    .begin_page = npy_begin,
    .write = npy_write,
    .finish = npy_finish,
};
