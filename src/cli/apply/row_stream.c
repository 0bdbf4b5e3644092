#include "cli/apply/row_stream.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "cli/apply/samples.h"
#include "core/image.h"

#define BAND_BYTES (128 * KIB)

/* Rows as the file stores them, and one row of the values between those and the operation's. */
typedef struct band {
    conv_image rows;
    double *values;
} band;

static int64_t band_height(const conv_image *shape) {
    return divide_up(BAND_BYTES, image_row_bytes(shape));
}

static int64_t band_bytes(const conv_image *shape) {
    return band_height(shape) * image_row_bytes(shape) +
           image_row_samples(shape) * (int64_t)sizeof(double);
}

/* Release with free(made->values). */
static conv_status band_create(const conv_image *shape, band *made, conv_error *error) {
    *made = (band){*shape, malloc((size_t)band_bytes(shape))};
    if (!made->values)
        return OUT_OF_MEMORY(error);
    made->rows.data = made->values + image_row_samples(shape);
    made->rows.stride = image_row_bytes(shape);
    made->rows.height = band_height(shape);
    return CONV_OK;
}

static bool recodes(const row_stream *stream, const recoding *recode) {
    return stream->noise || !recoding_is_idle(recode);
}

int64_t row_stream_memory(const row_stream *stream) {
    return (recodes(stream, &stream->path.input) ? band_bytes(&stream->stored) : 0) +
           (recodes(stream, &stream->path.output) ? band_bytes(&stream->results) : 0);
}

static conv_status read_stored(row_stream *stream, int64_t item, int64_t z, int64_t y,
                               conv_image rows, conv_error *error) {
    rows.alpha = stream->stored.alpha;
    int64_t page = stream->run.first_page + z * stream->run.in.items + item;
    TRY(reader_read_page(stream->reader, page, y, &rows, error));
    if (stream->watches_rounding && !stream->has_rounded)
        stream->has_rounded = !samples_fit_floats(&stream->path.input.from, &rows);
    return CONV_OK;
}

static conv_status read_recoded(row_stream *stream, int64_t item, int64_t z, int64_t y,
                                const conv_image *rows, const band *buffer, conv_error *error) {
    const recoding *recode = &stream->path.input;
    for (int64_t i = 0; i < rows->height; i++) {
        int64_t in_band = i % buffer->rows.height;
        if (in_band == 0)
            TRY(read_stored(
                stream, item, z, y + i,
                image_rows(&buffer->rows, 0, min64(buffer->rows.height, rows->height - i)), error));
        recoding_load(recode, image_row(&buffer->rows, in_band), rows->width, buffer->values);
        if (stream->noise)
            TRY(noise_to_variances(stream->noise, item, z, y + i, buffer->values, error));
        recoding_store(recode, buffer->values, rows->width, image_row(rows, i),
                       &(recoding_counts){0});
    }
    return CONV_OK;
}

conv_status row_stream_read(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                            conv_error *error) {
    row_stream *stream = user;
    band buffer = {0};
    conv_status status = recodes(stream, &stream->path.input)
                             ? band_create(&stream->stored, &buffer, error)
                             : read_stored(stream, item, z, y, *rows, error);
    if (buffer.values)
        status = read_recoded(stream, item, z, y, rows, &buffer, error);
    free(buffer.values);
    stream->read_failed = status != CONV_OK;
    return status;
}

static conv_status write_page(row_stream *stream, conv_image rows, conv_error *error) {
    if (!stream->page_is_open)
        TRY(writer_begin_page(stream->writer, &stream->page, error));
    stream->page_is_open = true;
    rows.alpha = stream->page.shape.alpha;
    return writer_write(stream->writer, &rows, error);
}

static conv_status write_channel(row_stream *stream, int channel, conv_image *row,
                                 conv_error *error) {
    const conv_image *results = &stream->results;
    int64_t bytes = image_row_bytes(results), size = type_size(results->type);
    char *samples = row->data;
    for (int64_t y = 0; y < results->height; y++) {
        TRY(scratch_read(&stream->waiting, y * bytes, samples, bytes, error));
        for (int64_t x = 0; x < results->width; x++)
            memmove(samples + x * size, samples + (x * results->channels + channel) * size,
                    (size_t)size);
        TRY(write_page(stream, *row, error));
    }
    stream->page_is_open = false;
    return CONV_OK;
}

/* Channels that become pages wait in a file until all their rows are there. */
static conv_status write_stored(row_stream *stream, int64_t y, conv_image rows, conv_error *error) {
    stream->is_black = stream->is_black && samples_look_black(&stream->path.output.to, &rows);
    if (row_stream_page_factor(stream) == 1) {
        TRY(write_page(stream, rows, error));
        stream->page_is_open = y + rows.height < stream->results.height;
        return CONV_OK;
    }
    int64_t bytes = image_row_bytes(&rows);
    for (int64_t i = 0; i < rows.height; i++)
        TRY(scratch_write(&stream->waiting, (y + i) * bytes, image_row(&rows, i), bytes, error));
    if (y + rows.height < stream->results.height)
        return CONV_OK;
    conv_image row = {malloc((size_t)bytes), rows.width, 1, .channels = 1, .type = rows.type};
    conv_status status = row.data ? CONV_OK : OUT_OF_MEMORY(error);
    for (int channel = 0; channel < rows.channels && status == CONV_OK; channel++)
        status = write_channel(stream, channel, &row, error);
    free(row.data);
    return status;
}

static conv_status write_recoded(row_stream *stream, int64_t item, int64_t z, int64_t y,
                                 const conv_image *rows, const band *buffer, conv_error *error) {
    const recoding *recode = &stream->path.output;
    for (int64_t i = 0; i < rows->height; i++) {
        int64_t in_band = i % buffer->rows.height;
        recoding_load(recode, image_row(rows, i), rows->width, buffer->values);
        if (stream->noise)
            TRY(noise_from_variances(stream->noise, item, z, y + i, buffer->values, error));
        recoding_store(recode, buffer->values, rows->width, image_row(&buffer->rows, in_band),
                       &stream->counts);
        if (in_band + 1 == buffer->rows.height || i + 1 == rows->height)
            TRY(write_stored(stream, y + i - in_band, image_rows(&buffer->rows, 0, in_band + 1),
                             error));
    }
    return CONV_OK;
}

conv_status row_stream_write(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                             conv_error *error) {
    row_stream *stream = user;
    const conv_array *out = &stream->run.out;
    band buffer = {0};
    conv_status status = recodes(stream, &stream->path.output)
                             ? band_create(&stream->results, &buffer, error)
                             : write_stored(stream, y, *rows, error);
    if (buffer.values)
        status = write_recoded(stream, item, z, y, rows, &buffer, error);
    free(buffer.values);
    stream->write_failed = status != CONV_OK;
    if (stream->follows_writes)
        stream->run.advance(stream,
                            (double)rows->height / (double)(out->height * out->depth * out->items));
    return status;
}
