#include "io/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/machine.h"
#include "core/image.h"
#include "io/metadata/exif.h"
#include "io/upright.h"

struct image_reader {
    const char *name;
    const image_format *format;
    decoder decoder;
    int64_t page_number, next_row;
    image_page page;       /* as displayed */
    conv_image stored;     /* its shape in the file */
    orientation stored_as; /* and how it lies there */
    upright_copy *upright; /* made at the first read, unless the page is stored upright */
};

const char *reader_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static conv_status named(const image_reader *reader, conv_status status, conv_error *error) {
    if (status != CONV_OK && reader->page_number > 0)
        error_prefix(error, "%s, page %" PRId64, reader->name, reader->page_number + 1);
    else if (status != CONV_OK)
        error_prefix(error, "%s", reader->name);
    return status;
}

static conv_status identify(image_reader *reader, conv_error *error) {
    uint8_t start[FORMAT_SIGNATURE_BYTES];
    TRY(source_read(reader->decoder.source, start, sizeof start, error));
    reader->format = format_by_signature(start);
    if (!reader->format)
        return BAD_FILE(error, "not an image in a format that conv reads (%s)",
                        format_list_built().text);
    return format_check_built(reader->format, error);
}

static conv_status start_decoder(image_reader *reader, conv_error *error) {
    const decoder_methods *methods = reader->format->decoder;
    reader->decoder.state = calloc(1, methods->state_size);
    if (!reader->decoder.state)
        return OUT_OF_MEMORY(error);
    reader->next_row = 0;
    source_seek(reader->decoder.source, 0);
    return methods->open(&reader->decoder, error);
}

static void stop_decoder(image_reader *reader) {
    if (reader->decoder.state && reader->format->decoder->close)
        reader->format->decoder->close(&reader->decoder);
    free(reader->decoder.state);
    reader->decoder.state = NULL;
    metadata_release(&reader->decoder.page.metadata);
}

/* Takes over the page that the decoder has just described. */
static void adopt_page(image_reader *reader) {
    metadata_release(&reader->page.metadata);
    reader->page = reader->decoder.page;
    reader->decoder.page.metadata = (image_metadata){0};
    reader->stored = reader->page.shape;

    image_metadata *metadata = &reader->page.metadata;
    exif_remove_prefix(&metadata->exif);
    orientation turn = reader->decoder.orientation;
    if (!turn)
        turn = exif_orientation(&metadata->exif);
    reader->stored_as = turn > UPRIGHT && turn <= TURN_ANTICLOCKWISE ? turn : UPRIGHT;
    if (metadata->resolution.x == 0)
        metadata->resolution = exif_resolution(&metadata->exif);
    bool swaps_axes = reader->stored_as >= TRANSPOSED;
    exif_make_upright(&metadata->exif, swaps_axes);
    exif_remove_thumbnail(&metadata->exif);
    if (swaps_axes) {
        resolution stored = metadata->resolution;
        metadata->resolution = (resolution){stored.y, stored.x, stored.unit};
        reader->page.shape.width = reader->stored.height;
        reader->page.shape.height = reader->stored.width;
        blob_release(&metadata->stack_axes);
    }
}

static conv_status open_first_page(image_reader *reader, const char *path, conv_error *error) {
    TRY(source_open(path, &reader->decoder.source, error));
    TRY(identify(reader, error));
    TRY(start_decoder(reader, error));
    adopt_page(reader);
    if (reader->decoder.contents.pages == 0)
        reader->decoder.contents = (image_contents){
            .pages = 1, .samples = image_row_samples(&reader->stored) * reader->stored.height};
    return CONV_OK;
}

conv_status reader_open(const char *path, reader_options options, image_reader **opened,
                        conv_error *error) {
    image_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return OUT_OF_MEMORY(error);
    reader->name = reader_name(path);
    reader->decoder.memory = options.memory ? options.memory : machine_memory() / 2;
    reader->decoder.may_restart = options.any_order;
    conv_status status = named(reader, open_first_page(reader, path, error), error);
    if (status == CONV_OK)
        *opened = reader;
    else
        reader_close(reader);
    return status;
}

void reader_close(image_reader *reader) {
    if (!reader)
        return;
    upright_destroy(reader->upright);
    stop_decoder(reader);
    source_close(reader->decoder.source);
    metadata_release(&reader->page.metadata);
    free(reader);
}

const image_format *reader_format(const image_reader *reader) {
    return reader->format;
}

image_contents reader_contents(const image_reader *reader) {
    return reader->decoder.contents;
}

image_page *reader_page(image_reader *reader) {
    return &reader->page;
}

conv_status reader_next_page(image_reader *reader, conv_error *error) {
    upright_destroy(reader->upright);
    reader->upright = NULL;
    reader->page_number++;
    reader->next_row = 0;
    TRY(named(reader, reader->format->decoder->next_page(&reader->decoder, error), error));
    adopt_page(reader);
    return CONV_OK;
}

static conv_status restart_decoder(image_reader *reader, conv_error *error) {
    stop_decoder(reader);
    TRY(start_decoder(reader, error));
    const conv_image *now = &reader->decoder.page.shape, *before = &reader->stored;
    if (now->width != before->width || now->height != before->height ||
        now->channels != before->channels || now->type != before->type)
        return BAD_FILE(error, "the file changed while it was being read");
    return CONV_OK;
}

static conv_status read_stored(void *user, int64_t y, const conv_image *rows, conv_error *error) {
    image_reader *reader = user;
    const decoder_methods *methods = reader->format->decoder;
    if (!reader->decoder.random_access) {
        if (y < reader->next_row)
            TRY(restart_decoder(reader, error));
        conv_image passed_over = image_rows(rows, 0, 1);
        for (; reader->next_row < y; reader->next_row++)
            TRY(methods->read(&reader->decoder, reader->next_row, &passed_over, error));
    }
    reader->next_row = y + rows->height;
    return methods->read(&reader->decoder, y, rows, error);
}

static conv_status read_displayed(image_reader *reader, int64_t y, const conv_image *rows,
                                  conv_error *error) {
    if (reader->stored_as == UPRIGHT)
        return read_stored(reader, y, rows, error);
    if (!reader->upright)
        TRY(upright_create(&reader->stored, reader->stored_as, reader->decoder.memory, read_stored,
                           reader, &reader->upright, error));
    return upright_read(reader->upright, y, rows, error);
}

conv_status reader_read(image_reader *reader, int64_t y, const conv_image *rows,
                        conv_error *error) {
    conv_image view = *rows;
    if (view.stride == 0)
        view.stride = image_row_bytes(rows);
    return named(reader, read_displayed(reader, y, &view, error), error);
}
