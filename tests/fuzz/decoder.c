#include <assert.h>
#include <sanitizer/lsan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/descriptor.h"
#include "io/metadata/update.h"
#include "io/reader.h"
#include "io/writer.h"
#include "tests/fuzz/fuzz.h"

/* A few bytes may rightly stand for many pixels, but decoding those finds nothing new. */
enum { MOST_SAMPLES = 1 << 16, MEMORY_CAP = 4 * MIB };

/* A mutation may make a TIFF a map, and GDAL never frees the file systems that conv replaces. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name.
 */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libgdal";
}

/* Rows go to buffers of just their size, the last first as under a wrapping border. */
static conv_status read_page(image_reader *reader, conv_error *error) {
    conv_image row = reader_page(reader)->shape;
    int64_t height = row.height;
    row.height = 1;
    row.data = malloc((size_t)image_row_bytes(&row));
    conv_status status = reader_read(reader, height - 1, &row, error);
    for (int64_t y = 0; y < height && status == CONV_OK; y++)
        status = reader_read(reader, y, &row, error);
    free(row.data);
    return status;
}

/* Sends the metadata on as if the page had shrunk to one pixel, which keeps this quick. */
static void write_page(image_reader *reader) {
    image_page *page = reader_page(reader);
    page->shape.width = page->shape.height = 1;
    page->shape.data = calloc((size_t)page->shape.channels, sizeof(double));
    writer_options options = {.format = reader_format(reader),
                              .contents = {.pages = 1, .samples = page->shape.channels},
                              .memory = MEMORY_CAP};
    image_writer *writer = NULL;
    if (metadata_move(&page->metadata, &page->shape,
                      &(sample_grid){{1, 1, 1}, {2, 1, 2}, {0, 2, 2}}, NULL) == CONV_OK &&
        writer_open("/dev/null", options, &writer, NULL) == CONV_OK &&
        writer_begin_page(writer, page, NULL) == CONV_OK &&
        writer_write(writer, &page->shape, NULL) == CONV_OK)
        writer_commit(writer, NULL);
    writer_close(writer);
    free(page->shape.data);
}

static conv_status read_pages(image_reader *reader, conv_error *error) {
    image_contents contents = reader_contents(reader);
    for (bool found = contents.samples <= MOST_SAMPLES; found;) {
        conv_status status = read_page(reader, error);
        if (reader_page(reader)->number == 0 && reader_page(reader)->metadata.block_count > 0)
            write_page(reader);
        TRY(status);
        TRY(reader_next_page(reader, &found, error));
        found &= reader_contents(reader).samples <= MOST_SAMPLES;
    }
    return CONV_OK;
}

void fuzz_decoder(const char *extension, const uint8_t *data, size_t size) {
    uint8_t start[FORMAT_SIGNATURE_BYTES] = {0};
    memcpy(start, data, size < sizeof start ? size : sizeof start);
    const image_format *format = format_by_signature(start);
    if (!format || format->decoder != format_by_extension(extension)->decoder)
        return;
    int file = memfd_create("input", 0);
    if (!descriptor_write_all(file, 0, data, (int64_t)size))
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    image_reader *reader = NULL;
    conv_error error = {""};
    reader_options options = {.memory = MEMORY_CAP, .any_order = true};
    conv_status status = reader_open(path, options, &reader, &error);
    if (status == CONV_OK)
        status = read_pages(reader, &error);
    /* A refusal names the file and then a cause. */
    assert(status == CONV_OK || strlen(error.message) > strlen(path) + strlen(": "));
    reader_close(reader);
    close(file);
}
