/* JPEG, through libjpeg-turbo. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include <jerror.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/codec.h"
#include "io/formats/trap.h"
#include "io/metadata/exif.h"

enum { EXIF_MARKER = JPEG_APP0 + 1, ICC_MARKER = JPEG_APP0 + 2, LONGEST_MARKER = 65533 };
enum { LARGEST_PROFILE = 255 * (LONGEST_MARKER - 14) };
enum { DENSITY_RATIO, DENSITY_PER_INCH, DENSITY_PER_CENTIMETRE };
enum { BUFFER_BYTES = 32 * KIB };

/* The start of a reader and of a writer, to which libjpeg's client_data points. */
typedef struct jpeg_client {
    trap guard;
    struct jpeg_error_mgr errors;
    JOCTET buffer[BUFFER_BYTES];
} jpeg_client;

static void on_error(j_common_ptr codec) {
    trap *guard = &((jpeg_client *)codec->client_data)->guard;
    if (codec->err->msg_code == JERR_OUT_OF_MEMORY)
        trap_spring(guard, OUT_OF_MEMORY(guard->error));
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    trap_spring(guard, BAD_FILE(guard->error, "%s: %s",
                                codec->is_decompressor ? "damaged or unsupported JPEG"
                                                       : "cannot write JPEG",
                                message));
}

/* After most warnings libjpeg would make up pixels. These few are the quirks of some cameras. */
static void on_message(j_common_ptr codec, int level) {
    int code = codec->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_NOT_SEQUENTIAL &&
        code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM)
        on_error(codec);
}

static void attach_client(j_common_ptr codec, jpeg_client *client) {
    codec->client_data = client;
    codec->err = jpeg_std_error(&client->errors);
    client->errors.error_exit = on_error;
    client->errors.emit_message = on_message;
}

/* ---- Reading ---- */

/* Each scan of a progressive image visits every block, and ten are usual. */
enum { MOST_SCANS = 500 };

typedef struct jpeg_reader {
    jpeg_client client;
    struct jpeg_decompress_struct codec;
    struct jpeg_source_mgr input;
    struct jpeg_progress_mgr monitor;
    source *source;
} jpeg_reader;

static void do_nothing(j_decompress_ptr codec) {
    (void)codec;
}

static boolean fill_input(j_decompress_ptr codec) {
    jpeg_reader *reader = codec->client_data;
    jpeg_client *client = &reader->client;
    int64_t count = source_read_some(reader->source, client->buffer, sizeof client->buffer);
    if (count == 0)
        trap_spring(&client->guard, source_failure(reader->source, client->guard.error));
    reader->input.next_input_byte = client->buffer;
    reader->input.bytes_in_buffer = (size_t)count;
    return TRUE;
}

static void skip_input(j_decompress_ptr codec, long count) {
    struct jpeg_source_mgr *input = codec->src;
    while (count > (long)input->bytes_in_buffer) {
        count -= (long)input->bytes_in_buffer;
        fill_input(codec);
    }
    input->next_input_byte += max64(count, 0);
    input->bytes_in_buffer -= (size_t)max64(count, 0);
}

static void limit_scans(j_common_ptr codec) {
    jpeg_reader *reader = codec->client_data;
    trap *guard = &reader->client.guard;
    if (reader->codec.input_scan_number > MOST_SCANS)
        trap_spring(guard,
                    BAD_FILE(guard->error, "damaged JPEG: it has over %d scans", MOST_SCANS));
}

static conv_status check_size(decoder *in, j_decompress_ptr codec, conv_error *error) {
    int64_t blocks = 0;
    for (int c = 0; c < codec->num_components; c++)
        blocks +=
            (int64_t)codec->comp_info[c].width_in_blocks * codec->comp_info[c].height_in_blocks;
    if (!codec->arith_code) /* Huffman codes spend at least a bit on a block */
        TRY(source_require(in->source, blocks / 8, error));
    if (!jpeg_has_multiple_scans(codec))
        return CONV_OK;
    return decoder_check_memory(in, blocks * (int64_t)sizeof(JBLOCK), "a progressive JPEG", error);
}

static conv_status read_metadata(j_decompress_ptr codec, image_metadata *metadata,
                                 conv_error *error) {
    if (codec->density_unit != DENSITY_RATIO || codec->X_density != codec->Y_density)
        metadata->resolution =
            (resolution){codec->X_density, codec->Y_density,
                         codec->density_unit == DENSITY_PER_INCH         ? UNIT_INCH
                         : codec->density_unit == DENSITY_PER_CENTIMETRE ? UNIT_CENTIMETRE
                                                                         : UNIT_NONE};
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker; marker = marker->next)
        if (marker->marker == EXIF_MARKER && marker->data_length > sizeof EXIF_PREFIX &&
            memcmp(marker->data, EXIF_PREFIX, strlen(EXIF_PREFIX) + 1) == 0)
            return metadata_add(metadata, (metadata_block){.kind = BLOCK_EXIF}, marker->data,
                                marker->data_length, error);
    return CONV_OK;
}

static conv_status open_jpeg(decoder *in, conv_error *error) {
    jpeg_reader *reader = in->state;
    TRAP_SET(&reader->client.guard, error);
    j_decompress_ptr codec = &reader->codec;
    attach_client((j_common_ptr)codec, &reader->client);
    jpeg_create_decompress(codec);
    reader->source = in->source;
    reader->input = (struct jpeg_source_mgr){.init_source = do_nothing,
                                             .fill_input_buffer = fill_input,
                                             .skip_input_data = skip_input,
                                             .resync_to_restart = jpeg_resync_to_restart,
                                             .term_source = do_nothing};
    reader->monitor.progress_monitor = limit_scans;
    codec->src = &reader->input;
    codec->progress = &reader->monitor;
    jpeg_save_markers(codec, EXIF_MARKER, LONGEST_MARKER);
    jpeg_save_markers(codec, ICC_MARKER, LONGEST_MARKER);
    jpeg_read_header(codec, TRUE);
    if (codec->out_color_space != JCS_GRAYSCALE && codec->out_color_space != JCS_RGB)
        return BAD_FILE(error, "a %s JPEG is not supported; convert it to RGB first",
                        codec->out_color_space == JCS_CMYK ? "CMYK" : "multi-band");
    TRY(decoder_set_shape(in, codec->image_width, codec->image_height, codec->num_components,
                          CONV_U8, error));
    TRY(check_size(in, codec, error));
    if (!in->may_restart)
        source_forward_only(in->source);
    return read_metadata(codec, &in->page.metadata, error);
}

static conv_status read_jpeg(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    jpeg_reader *reader = in->state;
    TRAP_SET(&reader->client.guard, error);
    if (y == 0)
        jpeg_start_decompress(&reader->codec);
    for (int64_t i = 0; i < rows->height; i++)
        jpeg_read_scanlines(&reader->codec, &(JSAMPROW){image_row(rows, i)}, 1);
    if (y + rows->height == in->page.shape.height)
        jpeg_finish_decompress(&reader->codec);
    return CONV_OK;
}

static void close_reader(decoder *in) {
    jpeg_destroy_decompress(&((jpeg_reader *)in->state)->codec);
}

const decoder_methods jpeg_decoder = {
    .state_size = sizeof(jpeg_reader),
    .open = open_jpeg,
    .read = read_jpeg,
    .close = close_reader,
};

/* ---- Writing ---- */

/* From here up, halving the colour's resolution would lose more than the quantising does. */
enum { FULL_COLOUR_QUALITY = 90 };

typedef struct jpeg_writer {
    jpeg_client client;
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr output;
    sink *sink;
} jpeg_writer;

static void reset_output(j_compress_ptr codec) {
    codec->dest->next_output_byte = ((jpeg_client *)codec->client_data)->buffer;
    codec->dest->free_in_buffer = BUFFER_BYTES;
}

static void send_output(j_compress_ptr codec, size_t size) {
    jpeg_writer *writer = codec->client_data;
    trap *guard = &writer->client.guard;
    trap_check(guard, sink_write(writer->sink, writer->client.buffer, (int64_t)size, guard->error));
    reset_output(codec);
}

static boolean send_full_output(j_compress_ptr codec) {
    send_output(codec, BUFFER_BYTES);
    return TRUE;
}

static void send_last_output(j_compress_ptr codec) {
    send_output(codec, BUFFER_BYTES - codec->dest->free_in_buffer);
}

static void set_density(j_compress_ptr codec, resolution density) {
    if (density.unit != UNIT_CENTIMETRE || density.x != floor(density.x))
        density = resolution_in(density, UNIT_INCH);
    uint32_t x = resolution_field(density.x, UINT16_MAX),
             y = resolution_field(density.y, UINT16_MAX);
    if (!x || !y)
        return;
    codec->X_density = (UINT16)x;
    codec->Y_density = (UINT16)y;
    codec->density_unit = density.unit == UNIT_INCH         ? DENSITY_PER_INCH
                          : density.unit == UNIT_CENTIMETRE ? DENSITY_PER_CENTIMETRE
                                                            : DENSITY_RATIO;
}

static void write_markers(j_compress_ptr codec, const image_metadata *metadata) {
    const blob *exif = metadata_bytes(metadata, BLOCK_EXIF),
               *profile = metadata_bytes(metadata, BLOCK_ICC_PROFILE);
    if (exif->size > 0 && sizeof EXIF_PREFIX + exif->size <= LONGEST_MARKER) {
        jpeg_write_m_header(codec, EXIF_MARKER, (unsigned)(sizeof EXIF_PREFIX + exif->size));
        for (size_t i = 0; i < sizeof EXIF_PREFIX; i++)
            jpeg_write_m_byte(codec, EXIF_PREFIX[i]);
        for (size_t i = 0; i < exif->size; i++)
            jpeg_write_m_byte(codec, exif->data[i]);
    }
    if (profile->size > 0 && profile->size <= LARGEST_PROFILE)
        jpeg_write_icc_profile(codec, profile->data, (unsigned)profile->size);
}

static conv_status begin_jpeg(encoder *out, const image_metadata *metadata, conv_error *error) {
    if (max64(out->shape.width, out->shape.height) > JPEG_MAX_DIMENSION)
        return BAD_FILE(error, "JPEG cannot hold a side over %ld pixels; write .png or .tif",
                        JPEG_MAX_DIMENSION);
    jpeg_writer *writer = out->state;
    TRAP_SET(&writer->client.guard, error);
    j_compress_ptr codec = &writer->codec;
    attach_client((j_common_ptr)codec, &writer->client);
    jpeg_create_compress(codec);
    writer->sink = out->sink;
    writer->output = (struct jpeg_destination_mgr){.init_destination = reset_output,
                                                   .empty_output_buffer = send_full_output,
                                                   .term_destination = send_last_output};
    codec->dest = &writer->output;
    codec->image_width = (JDIMENSION)out->shape.width;
    codec->image_height = (JDIMENSION)out->shape.height;
    codec->input_components = out->shape.channels;
    codec->in_color_space = out->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, out->quality, TRUE);
    if (out->quality >= FULL_COLOUR_QUALITY)
        codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    set_density(codec, metadata->resolution);
    jpeg_start_compress(codec, TRUE);
    write_markers(codec, metadata);
    return CONV_OK;
}

static conv_status write_jpeg(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    jpeg_writer *writer = out->state;
    TRAP_SET(&writer->client.guard, error);
    for (int64_t i = 0; i < rows->height; i++)
        jpeg_write_scanlines(&writer->codec, &(JSAMPROW){image_row(rows, i)}, 1);
    if (y + rows->height == out->shape.height)
        jpeg_finish_compress(&writer->codec);
    return CONV_OK;
}

static void close_writer(encoder *out) {
    jpeg_destroy_compress(&((jpeg_writer *)out->state)->codec);
}

const encoder_methods jpeg_encoder = {
    .state_size = sizeof(jpeg_writer),
    .keeps = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_EXIF),
    .begin_page = begin_jpeg,
    .write = write_jpeg,
    .close = close_writer,
};
