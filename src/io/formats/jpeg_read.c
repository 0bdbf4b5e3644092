#include "base/numbers.h"
#include "core/image.h"
#include "io/formats/jpeg_client.h"

/* Each scan of a progressive image visits every block, and ten are usual. */
enum { MOST_SCANS = 500 };

typedef struct jpeg_reader {
    jpeg_client client;
    struct jpeg_decompress_struct codec;
    struct jpeg_source_mgr input;
    struct jpeg_progress_mgr monitor;
    decoder *in;
    int64_t appended; /* the bytes of its own extra pictures */
} jpeg_reader;

static void do_nothing(j_decompress_ptr codec) {
    (void)codec;
}

static boolean fill_input(j_decompress_ptr codec) {
    jpeg_reader *reader = codec->client_data;
    trap *guard = &reader->client.guard;
    if (codec->input_scan_number == 0) /* libjpeg keeps the markers that come before */
        trap_check(guard, decoder_check_metadata(reader->in, source_position(reader->in->source),
                                                 guard->error));
    int64_t count = source_borrow(reader->in->source, &reader->input.next_input_byte);
    if (count == 0)
        trap_spring(guard, source_failure(reader->in->source, guard->error));
    reader->input.bytes_in_buffer = (size_t)count;
    return TRUE;
}

/* Hands the source back the bytes that libjpeg has not used. */
static void return_input(jpeg_reader *reader) {
    source_seek(reader->in->source,
                source_position(reader->in->source) - (int64_t)reader->input.bytes_in_buffer);
    reader->input.bytes_in_buffer = 0;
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

/* Unless a table comes later, or the components are too unequal to be written in one scan. */
static conv_status read_coding(j_decompress_ptr codec, image_metadata *metadata,
                               conv_error *error) {
    jpeg_coding coding = {codec->jpeg_color_space, .components = codec->num_components};
    int blocks = 0;
    for (int c = 0; c < coding.components; c++) {
        const jpeg_component_info *component = &codec->comp_info[c];
        int table = coding.table[c] = component->quant_tbl_no;
        coding.across[c] = component->h_samp_factor;
        coding.down[c] = component->v_samp_factor;
        blocks += coding.across[c] * coding.down[c];
        if (table >= NUM_QUANT_TBLS || !codec->quant_tbl_ptrs[table] ||
            blocks > C_MAX_BLOCKS_IN_MCU)
            return CONV_OK;
        for (int i = 0; i < DCTSIZE2; i++)
            coding.tables[table][i] = codec->quant_tbl_ptrs[table]->quantval[i];
    }
    return metadata_add(metadata, (metadata_block){.kind = BLOCK_JPEG_CODING}, &coding,
                        sizeof coding, error);
}

static conv_status read_metadata(jpeg_reader *reader, image_metadata *metadata, conv_error *error) {
    j_decompress_ptr codec = &reader->codec;
    metadata->is_lossy = true;
    metadata->colours = codec->out_color_space == JCS_CMYK ? CMYK : GRAY_OR_RGB;
    if (codec->density_unit != DENSITY_RATIO || codec->X_density != codec->Y_density)
        metadata->resolution =
            (resolution){codec->X_density, codec->Y_density,
                         codec->density_unit == DENSITY_PER_INCH         ? UNIT_INCH
                         : codec->density_unit == DENSITY_PER_CENTIMETRE ? UNIT_CENTIMETRE
                                                                         : UNIT_NONE};
    TRY(read_coding(codec, metadata, error));
    return jpeg_read_markers(codec, metadata, &reader->appended, &reader->in->left_out, error);
}

static conv_status open_jpeg(decoder *in, conv_error *error) {
    jpeg_reader *reader = in->state;
    TRAP_SET(&reader->client.guard, error);
    j_decompress_ptr codec = &reader->codec;
    jpeg_attach_client((j_common_ptr)codec, &reader->client);
    jpeg_create_decompress(codec);
    reader->in = in;
    reader->input = (struct jpeg_source_mgr){.init_source = do_nothing,
                                             .fill_input_buffer = fill_input,
                                             .skip_input_data = skip_input,
                                             .resync_to_restart = jpeg_resync_to_restart,
                                             .term_source = do_nothing};
    reader->monitor.progress_monitor = limit_scans;
    codec->src = &reader->input;
    codec->progress = &reader->monitor;
    jpeg_keep_markers(codec);
    jpeg_read_header(codec, TRUE);
    return_input(reader);
    if (codec->out_color_space == JCS_UNKNOWN)
        return BAD_FILE(error, "a JPEG of %d bands is not supported; convert it to TIFF first",
                        codec->num_components);
    TRY(decoder_set_shape(in, codec->image_width, codec->image_height, codec->num_components,
                          CONV_U8, error));
    in->page.shape.alpha = CONV_ALPHA_NONE;
    TRY(check_size(in, codec, error));
    if (!in->may_restart)
        source_forward_only(in->source);
    return read_metadata(reader, &in->page.metadata, error);
}

static conv_status read_jpeg(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    jpeg_reader *reader = in->state;
    TRAP_SET(&reader->client.guard, error);
    if (y == 0)
        jpeg_start_decompress(&reader->codec);
    for (int64_t i = 0; i < rows->height; i++) {
        JSAMPROW row = image_row(rows, i);
        jpeg_read_scanlines(&reader->codec, &row, 1);
        if (reader->codec.out_color_space == JCS_CMYK)
            jpeg_invert_inks(row, row, image_row_samples(rows));
    }
    if (y + rows->height < in->page.shape.height)
        return CONV_OK;
    jpeg_finish_decompress(&reader->codec);
    return_input(reader);
    in->end = source_position(in->source) + reader->appended;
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
