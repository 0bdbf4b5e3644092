#include <math.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/formats/jpeg_client.h"

/* From here up, halving the colour's resolution would lose more than the quantising does. */
enum { FULL_COLOUR_QUALITY = 90 };

enum { BUFFER_BYTES = 32 * KIB };

typedef struct jpeg_writer {
    jpeg_client client;
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr output;
    sink *sink;
    blob markers, inks;
    JOCTET buffer[BUFFER_BYTES];
} jpeg_writer;

static void reset_output(j_compress_ptr codec) {
    codec->dest->next_output_byte = ((jpeg_writer *)codec->client_data)->buffer;
    codec->dest->free_in_buffer = BUFFER_BYTES;
}

static void send_output(j_compress_ptr codec, size_t size) {
    jpeg_writer *writer = codec->client_data;
    trap *guard = &writer->client.guard;
    trap_check(guard, sink_write(writer->sink, writer->buffer, (int64_t)size, guard->error));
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
    if (!x || !y || codec->jpeg_color_space == JCS_RGB) /* JFIF would say that it is YCbCr */
        return;
    codec->write_JFIF_header = TRUE; /* which CMYK lacks otherwise */
    codec->X_density = (UINT16)x;
    codec->Y_density = (UINT16)y;
    codec->density_unit = density.unit == UNIT_INCH         ? DENSITY_PER_INCH
                          : density.unit == UNIT_CENTIMETRE ? DENSITY_PER_CENTIMETRE
                                                            : DENSITY_RATIO;
}

static void set_quality(j_compress_ptr codec, int quality) {
    jpeg_set_quality(codec, quality, TRUE);
    if (quality >= FULL_COLOUR_QUALITY)
        codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
}

static void set_coding(j_compress_ptr codec, const jpeg_coding *coding) {
    enum { UNSCALED = 100 };
    jpeg_set_colorspace(codec, coding->colour_space);
    for (int c = 0; c < coding->components; c++) {
        jpeg_component_info *component = &codec->comp_info[c];
        component->h_samp_factor = coding->across[c];
        component->v_samp_factor = coding->down[c];
        component->quant_tbl_no = coding->table[c];
        jpeg_add_quant_table(codec, coding->table[c], coding->tables[coding->table[c]], UNSCALED,
                             FALSE);
    }
}

static conv_status begin_jpeg(encoder *out, const image_metadata *metadata, conv_error *error) {
    if (max64(out->shape.width, out->shape.height) > JPEG_MAX_DIMENSION)
        return BAD_FILE(error, "JPEG cannot hold a side over %ld pixels; write .png or .tif",
                        JPEG_MAX_DIMENSION);
    jpeg_writer *writer = out->state;
    TRAP_SET(&writer->client.guard, error);
    j_compress_ptr codec = &writer->codec;
    jpeg_attach_client((j_common_ptr)codec, &writer->client);
    jpeg_create_compress(codec);
    writer->sink = out->sink;
    writer->output = (struct jpeg_destination_mgr){.init_destination = reset_output,
                                                   .empty_output_buffer = send_full_output,
                                                   .term_destination = send_last_output};
    codec->dest = &writer->output;
    codec->image_width = (JDIMENSION)out->shape.width;
    codec->image_height = (JDIMENSION)out->shape.height;
    codec->input_components = out->shape.channels;
    codec->in_color_space = out->shape.channels == 1   ? JCS_GRAYSCALE
                            : out->shape.channels == 3 ? JCS_RGB
                                                       : JCS_CMYK;
    jpeg_set_defaults(codec);
    const jpeg_coding *coding = (jpeg_coding *)metadata_bytes(metadata, BLOCK_JPEG_CODING)->data;
    if (coding && coding->components == out->shape.channels && !out->quality_was_given)
        set_coding(codec, coding);
    else
        set_quality(codec, out->quality);
    set_density(codec, metadata->resolution);
    TRY(jpeg_build_markers(metadata, &writer->markers, &out->dropped, error));
    jpeg_start_compress(codec, TRUE);
    send_last_output(codec); /* the markers follow what it has written so far */
    TRY(sink_write(out->sink, writer->markers.data, (int64_t)writer->markers.size, error));
    blob_release(&writer->markers);
    return codec->in_color_space == JCS_CMYK
               ? blob_set(&writer->inks, NULL, (size_t)image_row_bytes(&out->shape), error)
               : CONV_OK;
}

static conv_status write_jpeg(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    jpeg_writer *writer = out->state;
    TRAP_SET(&writer->client.guard, error);
    for (int64_t i = 0; i < rows->height; i++) {
        JSAMPROW row = image_row(rows, i);
        jpeg_invert_inks(writer->inks.data, row, (int64_t)writer->inks.size);
        jpeg_write_scanlines(&writer->codec, writer->inks.size ? &writer->inks.data : &row, 1);
    }
    if (y + rows->height == out->shape.height)
        jpeg_finish_compress(&writer->codec);
    return CONV_OK;
}

static void close_writer(encoder *out) {
    jpeg_writer *writer = out->state;
    jpeg_destroy_compress(&writer->codec);
    blob_release(&writer->markers);
    blob_release(&writer->inks);
}

const encoder_methods jpeg_encoder = {
    .state_size = sizeof(jpeg_writer),
    .keeps = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_EXIF) | KIND(BLOCK_XMP) |
             KIND(BLOCK_XMP_EXTENSION) | KIND(BLOCK_IPTC) | KIND(BLOCK_PHOTOSHOP) |
             KIND(BLOCK_COMMENT) | KIND(BLOCK_JPEG_CODING),
    .begin_page = begin_jpeg,
    .write = write_jpeg,
    .close = close_writer,
};
