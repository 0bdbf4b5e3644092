#include "io/image_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/image.h"
#include "io/frames.h"
#include "io/reader.h"
#include "io/writer.h"
#include "os/machine.h"

bool image_file_recognized(const char *path) {
    struct stat status;
    source *in;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        source_open(path, &in, NULL) != CONV_OK)
        return false;
    bool recognized = frames_identify(in);
    source_close(in);
    return recognized;
}

static conv_status load(image_reader *reader, const char *name, int64_t longest_side,
                        loaded_image *image, conv_error *error) {
    image_contents contents = reader_contents(reader);
    if (contents.pages > 1)
        return BAD_FILE(
            error,
            "%s: the file has %" PRId64
            " pages, but one 2-D image is needed; save the page that you want as a file of its own",
            name, contents.pages);
    image_page *page = reader_page(reader);
    if (page->shape.width > longest_side || page->shape.height > longest_side)
        return BAD_FILE(
            error, "%s: the image is %" PRId64 "x%" PRId64 ", but the limit for a side is %" PRId64,
            name, page->shape.width, page->shape.height, longest_side);
    if (image_row_bytes(&page->shape) * page->shape.height > machine_memory() / 2)
        return FAIL(error, CONV_ERROR_MEMORY, "%s: the image does not fit in memory", name);
    *image = (loaded_image){page->shape, page->metadata};
    page->metadata = (image_metadata){0};
    TRY(image_allocate(&image->pixels, error));
    TRY(reader_read(reader, 0, &image->pixels, error));
    bool has_more;
    TRY(reader_next_page(reader, &has_more, error));
    return has_more ? BAD_FILE(error, "%s: the file holds several images, but one is needed", name)
                    : CONV_OK;
}

conv_status image_file_load(const char *path, int64_t longest_side, loaded_image *image,
                            conv_error *error) {
    *image = (loaded_image){0};
    image_reader *reader;
    TRY(reader_open(path, (reader_options){0}, &reader, error));
    conv_status status = load(reader, reader_name(path), longest_side, image, error);
    reader_close(reader);
    if (status != CONV_OK)
        image_file_release(image);
    return status;
}

void image_file_release(loaded_image *image) {
    free(image->pixels.data);
    image->pixels.data = NULL;
    metadata_release(&image->metadata);
}

static conv_status save(image_writer *writer, const image_page *page, conv_error *error) {
    TRY(writer_begin_page(writer, page, error));
    TRY(writer_write(writer, &page->shape, error));
    return writer_commit(writer, error);
}

conv_status image_file_save(const char *path, const conv_image *pixels,
                            const image_metadata *metadata, conv_error *error) {
    writer_options options = {
        .format = format_by_file_name(path),
        .contents = {.pages = 1, .samples = image_row_samples(pixels) * pixels->height},
    };
    if (!options.format)
        return BAD_FILE(error, "%s: the name does not end in an image format's extension", path);
    image_writer *writer;
    TRY(writer_open(path, options, &writer, error));
    conv_status status = save(writer, &(image_page){*pixels, *metadata, 0}, error);
    writer_close(writer);
    return status;
}
