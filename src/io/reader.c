#include "io/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/foreign.h"
#include "io/frames.h"
#include "io/map/map.h"
#include "io/metadata/exif.h"
#include "io/metadata/update.h"
#include "io/spool.h"
#include "io/upright.h"
#include "os/machine.h"

enum { SHORTEST_SIGNATURE = 4 };

struct image_reader {
    const char *name;
    const image_format *format;
    decoder decoder;
    conv_image own_shape;                  /* of its first page, as it would give that itself */
    map_reader *map;                       /* takes over from the decoder, if the file is a map */
    int64_t frame, decoded_page, next_row; /* where the decoder stands */
    int64_t pipe_memory;
    image_page page;       /* as displayed */
    conv_image stored;     /* the decoder's page's shape in the file */
    orientation stored_as; /* and how it lies there */
    bool is_oriented;      /* the file says so */
    upright_copy *upright; /* made at the first read, unless the page is stored upright */
    spool *spool;          /* made once a page that is costly to enter is entered in its middle */
};

const char *reader_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static conv_status named(const image_reader *reader, conv_status status, conv_error *error) {
    int64_t number = reader->frame + reader->decoded_page + 1;
    if (status != CONV_OK && number > 1)
        error_prefix(error, "%s, %s %" PRId64, reader->name, reader->frame ? "frame" : "page",
                     number);
    else if (status != CONV_OK)
        error_prefix(error, "%s", reader->name);
    return status;
}

static conv_status identify(image_reader *reader, conv_error *error) {
    source *in = reader->decoder.source;
    reader->format = frames_identify(in);
    if (reader->format && !foreign_is_gzipped(reader->name))
        return format_check_built(reader->format, error);
    uint8_t start[FOREIGN_SIGNATURE_BYTES + 1] = {0};
    source_seek(in, 0);
    if (source_read_some(in, start, FOREIGN_SIGNATURE_BYTES) < SHORTEST_SIGNATURE)
        return source_failure(in, error);
    if (!strstr((const char *)start, VRT_SIGNATURE))
        return foreign_refuse(reader->name, start, error);
    reader->format = &vrt_format;
    return CONV_OK;
}

static conv_status start_decoder(image_reader *reader, conv_error *error) {
    const decoder_methods *methods = reader->format->decoder;
    reader->decoder.state = calloc(1, methods->state_size);
    if (!reader->decoder.state)
        return OUT_OF_MEMORY(error);
    decoder *in = &reader->decoder;
    *in = (decoder){in->source, in->memory,  in->held,
                    in->axes,   in->is_gray, in->may_restart,
                    in->path,   in->state,   .left_out = in->left_out};
    reader->decoded_page = reader->next_row = 0;
    source_seek(in->source, 0);
    if (!source_is_whole_file(in->source))
        in->path = NULL;
    TRY(methods->open(in, error));
    reader->own_shape = in->page.shape;
    TRY(map_open(in, reader->format, &reader->map, error));
    image_contents *contents = &in->contents;
    if (contents->pages == 0)
        *contents = (image_contents){
            .pages = 1, .samples = image_row_samples(&in->page.shape) * in->page.shape.height};
    if (contents->stack.z_step == 0)
        contents->stack = (stack_layout){contents->pages, 1, 1, 1};
    return CONV_OK;
}

static void stop_decoder(image_reader *reader) {
    map_close(reader->map);
    reader->map = NULL;
    if (reader->decoder.state && reader->format->decoder->close)
        reader->format->decoder->close(&reader->decoder);
    free(reader->decoder.state);
    reader->decoder.state = NULL;
    metadata_release(&reader->decoder.page.metadata);
}

/* Notes how the page that the decoder has just described lies in the file. */
static void enter_page(image_reader *reader) {
    upright_destroy(reader->upright);
    reader->upright = NULL;
    reader->next_row = 0;
    reader->stored = reader->decoder.page.shape;
    metadata_block *exif = metadata_find(&reader->decoder.page.metadata, BLOCK_EXIF, 0);
    if (exif)
        exif_remove_prefix(&exif->bytes);
    orientation turn = reader->decoder.orientation;
    if (!turn && exif)
        turn = exif_orientation(&exif->bytes);
    reader->is_oriented = turn != 0;
    reader->stored_as = turn > UPRIGHT && turn <= TURN_ANTICLOCKWISE ? turn : UPRIGHT;
}

/* Makes the decoder's page the current one. */
static conv_status adopt_page(image_reader *reader, conv_error *error) {
    image_metadata *metadata = &reader->page.metadata;
    metadata_release(metadata);
    reader->page.shape = reader->stored;
    reader->page.number = reader->frame + reader->decoded_page;
    TRY(metadata_copy(&reader->decoder.page.metadata, ALL_KINDS, metadata, error));
    bool swaps_axes = reader->stored_as >= TRANSPOSED;
    if (swaps_axes) {
        reader->page.shape.width = reader->stored.height;
        reader->page.shape.height = reader->stored.width;
    }
    return metadata_clean(metadata, reader->is_oriented, swaps_axes, error);
}

static conv_status open_first_page(image_reader *reader, const char *path, conv_error *error) {
    TRY(source_open(path, &reader->decoder.source, error));
    source_allow_memory(reader->decoder.source, reader->pipe_memory);
    TRY(identify(reader, error));
    TRY(start_decoder(reader, error));
    enter_page(reader);
    return adopt_page(reader, error);
}

conv_status reader_open(const char *path, reader_options options, image_reader **opened,
                        conv_error *error) {
    image_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return OUT_OF_MEMORY(error);
    reader->name = reader_name(path);
    reader->decoder.memory = options.memory ? options.memory : machine_memory() / 2;
    reader->pipe_memory = reader->decoder.memory / 4;
    reader->decoder.path = strcmp(path, "-") == 0 ? NULL : path;
    reader->decoder.axes = options.axes;
    reader->decoder.is_gray = options.is_gray;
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
    spool_destroy(reader->spool);
    upright_destroy(reader->upright);
    stop_decoder(reader);
    source_close(reader->decoder.source);
    metadata_release(&reader->page.metadata);
    free(reader);
}

const image_format *reader_format(const image_reader *reader) {
    return reader->format == &vrt_format ? format_by_extension("tif") : reader->format;
}

image_contents reader_contents(const image_reader *reader) {
    return reader->decoder.contents;
}

image_page *reader_page(image_reader *reader) {
    return &reader->page;
}

conv_status reader_stack(const image_reader *reader, stack_layout *stack, conv_error *error) {
    const image_contents *contents = &reader->decoder.contents;
    *stack = contents->stack;
    if (contents->pages_differ)
        return BAD_FILE(error, "%s: its pages differ in size or type, so they are not a volume",
                        reader->name);
    if (stack->depth < 1 || contents->pages % (stack->depth * stack->z_step) != 0)
        return BAD_FILE(error,
                        "%s: its description does not arrange its %" PRId64
                        " pages as volumes of one shape; save each volume as a file of its own",
                        reader->name, contents->pages);
    return CONV_OK;
}

int64_t reader_memory_held(const image_reader *reader) {
    int64_t turning =
        reader->stored_as == UPRIGHT ? 0 : upright_memory(&reader->stored, reader->decoder.memory);
    return reader->decoder.held + turning + 2 * reader->page.metadata.block_bytes +
           source_allow_memory(reader->decoder.source, reader->pipe_memory);
}

static conv_status turn_to_page(image_reader *reader, int64_t page, conv_error *error) {
    if (page == reader->decoded_page)
        return CONV_OK;
    reader->decoded_page = page;
    TRY(reader->map ? map_seek_page(reader->map, page, error)
                    : reader->format->decoder->seek_page(&reader->decoder, page, error));
    enter_page(reader);
    return CONV_OK;
}

static conv_status restart_decoder(image_reader *reader, conv_error *error) {
    int64_t end = reader->decoder.end;
    stop_decoder(reader);
    TRY(start_decoder(reader, error));
    reader->decoder.end = max64(reader->decoder.end, end);
    if (!same_shape(&reader->decoder.page.shape, &reader->stored))
        return BAD_FILE(error, "the file changed while it was being read");
    return CONV_OK;
}

static conv_status read_stored(void *user, int64_t y, const conv_image *rows, conv_error *error) {
    image_reader *reader = user;
    const decoder_methods *methods = reader->format->decoder;
    if (reader->map)
        return map_read(reader->map, y, rows, error);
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

/* A filter may need no last row, but only that row leads to the end of some frames. */
static conv_status reach_end(image_reader *reader, conv_error *error) {
    if (reader->decoder.random_access || reader->decoder.end)
        return CONV_OK;
    if (reader->map) { /* GDAL does not say where a picture ends */
        map_close(reader->map);
        reader->map = NULL;
        reader->stored = reader->decoder.page.shape = reader->own_shape;
    }
    conv_image row = reader->stored;
    row.height = 1;
    TRY(image_allocate(&row, error));
    conv_status status = read_stored(reader, reader->stored.height - 1, &row, error);
    free(row.data);
    return status;
}

static conv_status advance(image_reader *reader, bool *found, conv_error *error) {
    int64_t page = reader_page_in_frame(reader) + 1;
    *found = page < reader->decoder.contents.pages;
    if (*found) {
        TRY(turn_to_page(reader, page, error));
        return adopt_page(reader, error);
    }
    TRY(reach_end(reader, error));
    decoder *in = &reader->decoder;
    if (!frames_find_next(in, reader->format))
        return source_check(in->source, error);
    reader->frame += page;
    spool_destroy(reader->spool);
    reader->spool = NULL;
    image_page before = in->page;
    reader->decoder.page.metadata = (image_metadata){0};
    stop_decoder(reader);
    conv_status status = start_decoder(reader, error);
    *found = reader->frame > 1 || !frames_is_preview(&before, &in->page);
    metadata_release(&before.metadata);
    TRY(status);
    enter_page(reader);
    if (*found)
        return adopt_page(reader, error);
    TRY(reach_end(reader, error));
    if (frames_find_next(in, reader->format))
        omissions_add(&in->left_out, "pictures that follow its preview");
    return CONV_OK;
}

conv_status reader_next_page(image_reader *reader, bool *found, conv_error *error) {
    return named(reader, advance(reader, found, error), error);
}

int reader_images(const image_reader *reader, const image_entry **images) {
    static const image_entry only = {.role = ROLE_MEASUREMENT};
    const decoder *in = &reader->decoder;
    *images = in->image_count ? in->images : &only;
    return in->image_count ? in->image_count : 1;
}

conv_status reader_seek_image(image_reader *reader, int image, conv_error *error) {
    decoder *in = &reader->decoder;
    if (!in->image_count)
        return CONV_OK;
    reader->decoded_page = 0;
    spool_destroy(reader->spool);
    reader->spool = NULL;
    metadata_release(&in->page.metadata);
    TRY(named(reader, reader->format->decoder->seek_image(in, image, error), error));
    enter_page(reader);
    return named(reader, adopt_page(reader, error), error);
}

const omissions *reader_left_out(const image_reader *reader) {
    return &reader->decoder.left_out;
}

int64_t reader_page_in_frame(const image_reader *reader) {
    return reader->page.number - reader->frame;
}

conv_status reader_end_stack(image_reader *reader, conv_error *error) {
    decoder *in = &reader->decoder;
    if (frames_find_next(in, reader->format))
        return BAD_FILE(error,
                        "%s: more pictures follow the stack; give each stack a file of its own",
                        reader->name);
    return named(reader, source_check(in->source, error), error);
}

static conv_status read_displayed(void *user, int64_t page, int64_t y, const conv_image *rows,
                                  conv_error *error) {
    image_reader *reader = user;
    TRY(turn_to_page(reader, page, error));
    if (reader->stored_as == UPRIGHT)
        return read_stored(reader, y, rows, error);
    if (!reader->upright)
        TRY(upright_create(&reader->stored, reader->stored_as, reader->decoder.memory, read_stored,
                           reader, &reader->upright, error));
    return upright_read(reader->upright, y, rows, error);
}

static conv_status read_any(image_reader *reader, int64_t page, int64_t y, const conv_image *rows,
                            conv_error *error) {
    const decoder *in = &reader->decoder;
    bool is_costly = in->page.metadata.is_compressed || reader->stored_as != UPRIGHT;
    if (!reader->spool && page != reader->decoded_page && y > 0 && is_costly) {
        int64_t height =
            reader->stored_as >= TRANSPOSED ? reader->stored.width : reader->stored.height;
        TRY(spool_create(height, in->contents.pages, read_displayed, reader, &reader->spool,
                         error));
    }
    return reader->spool ? spool_read(reader->spool, page, y, rows, error)
                         : read_displayed(reader, page, y, rows, error);
}

conv_status reader_read_page(image_reader *reader, int64_t page, int64_t y, const conv_image *rows,
                             conv_error *error) {
    conv_image view = *rows;
    if (view.stride == 0)
        view.stride = image_row_bytes(rows);
    return named(reader, read_any(reader, page, y, &view, error), error);
}

conv_status reader_read(image_reader *reader, int64_t y, const conv_image *rows,
                        conv_error *error) {
    return reader_read_page(reader, reader_page_in_frame(reader), y, rows, error);
}
