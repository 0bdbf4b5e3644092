/* Every unit that holds pixels is an image, plain or compressed in tiles. */
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/formats/fits_file.h"
#include "io/formats/fits_gzip.h"
#include "io/formats/fits_roles.h"

enum { MOST_IMAGES = 4096 };

typedef struct unit {
    int number, type, bitpix; /* CFITSIO counts from 1 */
    fits_shape shape;
    LONGLONG start, data_start, end;
} unit;

typedef struct fits_reader {
    fits_file file;
    source *unpacked; /* of a gzipped file */
    int count;
    int64_t page;
    bool makes_nan; /* CFITSIO turns a stored null into NaN */
    /* Of each image. Only the part in use is ever touched. */
    unit units[MOST_IMAGES];
    fits_shape shapes[MOST_IMAGES];
    image_entry images[MOST_IMAGES];
} fits_reader;

/* The keywords that the writer makes anew. */
#define ARRAY_KEYWORDS                                                                             \
    "SIMPLE XTENSION BITPIX NAXIS NAXIS[0-9]* EXTEND PCOUNT GCOUNT BSCALE BZERO BLANK DATAMD5 END"
#define TILE_KEYWORDS                                                                              \
    "TFIELDS TTYPE[0-9]* TFORM[0-9]* THEAP ZIMAGE ZSIMPLE ZTENSION ZBITPIX ZNAXIS* ZEXTEND "       \
    "ZBLOCKED ZPCOUNT ZGCOUNT ZTILE[0-9]* ZCMPTYPE ZNAME[0-9]* ZVAL[0-9]* ZMASKCMP ZQUANTIZ "      \
    "ZDITHER0 ZSCALE ZZERO ZBLANK"

/* The current unit's bytes of data, without the padding. */
static double data_bytes(fits_file *file) {
    double axis_count = fits_file_number(file, "NAXIS", 0), items = axis_count > 0;
    for (int axis = 1; axis <= axis_count; axis++) {
        char keyword[32];
        snprintf(keyword, sizeof keyword, "NAXIS%d", axis);
        items *= fits_file_number(file, keyword, 0);
    }
    return fabs(fits_file_number(file, "BITPIX", 0)) / 8 *
           (items + fits_file_number(file, "PCOUNT", 0));
}

static conv_status enter_unit(fits_file *file, unit *found, conv_error *error) {
    file->ran_dry = false;
    cfitsio.ffmahd(file->handle, found->number, &found->type, &file->status);
    cfitsio.ffghadll(file->handle, &found->start, &found->data_start, &found->end, &file->status);
    if (found->type == IMAGE_HDU)
        cfitsio.ffgiprll(file->handle, MOST_ARRAY_AXES, &found->bitpix, &found->shape.axis_count,
                         found->shape.extents, &file->status);
    double bytes = fmin(data_bytes(file), 0x1p62);
    TRY(fits_file_check(file, error));
    if (found->end < found->data_start)
        return BAD_FILE(error, "damaged FITS: unit %d has no possible size", found->number);
    return source_require(file->source, bytes > 0 ? found->data_start + (int64_t)bytes : 0, error);
}

static bool starts_extension(source *in, int64_t position) {
    char keyword[8];
    source_seek(in, position);
    int64_t count = source_read_some(in, keyword, sizeof keyword);
    return count > 0 && memcmp(keyword, "XTENSION", (size_t)count) == 0;
}

/* CFITSIO divides by a tile's sides and by the size of Rice's blocks without looking at them. */
static conv_status check_divisors(source *in, int64_t header, conv_error *error) {
    char card[FITS_CARD_BYTES + 1] = "";
    bool is_rice = false, lacks_block = false;
    for (source_seek(in, header); !starts_with(card, "END     ");) {
        TRY(source_read(in, card, FITS_CARD_BYTES, error));
        bool is_under_one = !(strtod(card + strlen("KEYWORD ="), NULL) >= 1);
        is_rice |= starts_with(card, "ZCMPTYPE") && strstr(card, "'RICE");
        lacks_block |= starts_with(card, "ZVAL1 ") && is_under_one;
        if ((starts_with(card, "ZTILE") && is_under_one) || (is_rice && lacks_block))
            return BAD_FILE(error, "damaged FITS: its tiles or their blocks have no size");
    }
    return CONV_OK;
}

/* The current unit's, as the image would have them if it were not compressed. */
static conv_status read_cards(fits_file *file, blob *cards, conv_error *error) {
    char *text = NULL;
    int count = 0;
    cfitsio.ffhdr2str(file->handle, false, NULL, 0, &text, &count, &file->status);
    conv_status status = fits_file_check(file, error);
    if (status == CONV_OK)
        status = blob_set(cards, text, (size_t)count * FITS_CARD_BYTES, error);
    cfitsio.fffree(text, &(int){0});
    fits_cards_filter(cards, ARRAY_KEYWORDS, false);
    if (status != CONV_OK || !file->handle->Fptr->compressimg)
        return status;
    fits_cards_filter(cards, TILE_KEYWORDS, false);
    /* Some programs leave the table's own name before the image's. */
    for (char *name; (name = fits_cards_find(cards, "EXTNAME")) &&
                     fits_cards_next(cards, name, "EXTNAME") &&
                     strcmp(fits_card_text(name).text, "COMPRESSED_IMAGE") == 0;)
        blob_remove(cards, (size_t)(name - blob_text(cards)), FITS_CARD_BYTES);
    return CONV_OK;
}

static bool has_pixels(const fits_shape *shape) {
    for (int axis = 0; axis < min64(shape->axis_count, MOST_ARRAY_AXES); axis++)
        if (shape->extents[axis] == 0)
            return false;
    return shape->axis_count > 0;
}

static conv_status add_image(fits_reader *fits, const unit *image, conv_error *error) {
    if (image->shape.axis_count > MOST_ARRAY_AXES)
        return BAD_FILE(error, "the image has %d axes, over the limit of %d",
                        image->shape.axis_count, MOST_ARRAY_AXES);
    if (fits->count == MOST_IMAGES)
        return BAD_FILE(error, "the file is over the limit of %d images", MOST_IMAGES);
    blob cards = {0};
    conv_status status = read_cards(&fits->file, &cards, error);
    fits->images[fits->count] = fits_roles_describe(&cards, image->number - 1);
    fits->shapes[fits->count] = image->shape;
    fits->units[fits->count++] = *image;
    blob_release(&cards);
    return status;
}

/* Goes through all the units, so that none is carried over cut short. */
static conv_status find_images(fits_reader *fits, conv_error *error) {
    fits_file *file = &fits->file;
    unit next = {0};
    do {
        TRY(check_divisors(file->source, next.end, error));
        next = (unit){.number = next.number + 1};
        TRY(enter_unit(file, &next, error));
        if (has_pixels(&next.shape))
            TRY(add_image(fits, &next, error));
    } while (starts_extension(file->source, next.end));
    if (fits->count == 0)
        return BAD_FILE(error, "the FITS file holds no image, only headers or tables");
    fits_roles_settle(fits->images, fits->shapes, fits->count);
    return CONV_OK;
}

/* BZERO either changes the integers' sign, or is part of a calibration. */
static conv_type choose_type(int bitpix, calibration declared) {
    conv_type plain = CONV_F64;
    for (conv_type type = 0; (int)type < C_TYPE_COUNT; type++) {
        if (fits_bitpix(type) != bitpix)
            continue;
        if (bitpix < 0 || (declared.scale == 1 && declared.offset == fits_zero(type)))
            return type;
        plain = fits_zero(type) == 0 ? type : plain;
    }
    return plain;
}

static conv_status describe_samples(fits_reader *fits, int bitpix, image_metadata *metadata,
                                    conv_type *type, conv_error *error) {
    fits_file *file = &fits->file;
    calibration declared = {fits_file_number(file, "BSCALE", 1),
                            fits_file_number(file, "BZERO", 0)};
    *type = choose_type(bitpix, declared);
    double zero = bitpix > 0 ? fits_zero(*type) : 0;
    cfitsio.ffpscl(file->handle, 1, zero, &file->status);
    metadata->nodata =
        bitpix > 0 ? fits_file_number(file, "BLANK", fits_file_number(file, "ZBLANK", NAN)) + zero
                   : NAN;
    metadata->has_nodata =
        bitpix < 0 || (metadata->nodata >= facts_of(*type)->lowest &&
                       metadata->nodata <= nextafter(facts_of(*type)->highest, INFINITY));
    /* Asked for nulls in plain floats, it would take infinities for them too. */
    const FITSfile *state = file->handle->Fptr;
    fits->makes_nan = bitpix < 0 && state->compressimg && state->cn_zblank != 0;
    return metadata_calibrate(metadata, &(calibration){declared.scale, declared.offset - zero}, 1,
                              error);
}

/* All that lies before, between and after the images. */
static conv_status carry_others(const fits_reader *fits, image_metadata *metadata,
                                conv_error *error) {
    source *in = fits->file.source;
    for (int i = 0; i <= fits->count; i++) {
        int64_t start = i > 0 ? fits->units[i - 1].end : 0;
        int64_t end = i < fits->count ? fits->units[i].start : source_size(in);
        metadata_block others = {
            .kind = BLOCK_FITS_OTHER, .source = in, .offset = start, .size = end - start};
        if (end > start)
            TRY(metadata_add(metadata, others, NULL, 0, error));
    }
    return CONV_OK;
}

static conv_status carry_header(decoder *in, fits_file *file, const unit *image, int z_axis,
                                conv_error *error) {
    const conv_image *shape = &in->page.shape;
    blob cards = {0};
    conv_status status = read_cards(file, &cards, error);
    if (status == CONV_OK)
        status = fits_cards_add_value(&cards, "NAXIS1", fits_integer(shape->width).text, error);
    if (status == CONV_OK)
        status = fits_cards_add_value(&cards, "NAXIS2", fits_integer(shape->height).text, error);
    metadata_block label = {.kind = BLOCK_FITS_HEADER,
                            .tag = (uint32_t)image->number,
                            .type = z_axis,
                            .offset = image->start};
    return metadata_adopt(&in->page.metadata, label, &cards, status, error);
}

/* CFITSIO keeps a row of tiles, and decodes one more. */
static conv_status check_tiles(decoder *in, const FITSfile *state, conv_error *error) {
    if (!state->compressimg)
        return CONV_OK;
    int64_t across = divide_up(in->page.shape.width, max64(state->tilesize[0], 1));
    double bytes = (double)state->maxtilelen * (double)(across + 2) * sizeof(double);
    return decoder_check_memory(in, (int64_t)fmin(bytes, 0x1p62), "a row of FITS tiles", error);
}

static conv_status describe(decoder *in, fits_reader *fits, unit *image, conv_error *error) {
    fits_file *file = &fits->file;
    TRY(enter_unit(file, image, error));
    const fits_shape *shape = &image->shape;
    array_axes axes = {.lacks_rows = shape->axis_count == 1};
    for (int axis = shape->axis_count - 1; axis >= 2; axis--)
        axes_append(&axes, 'Q', shape->extents[axis]);
    conv_type type;
    TRY(describe_samples(fits, image->bitpix, &in->page.metadata, &type, error));
    TRY(decoder_set_shape(in, shape->extents[0], axes.lacks_rows ? 1 : shape->extents[1], 1, type,
                          error));
    TRY(array_set_pages(in, &axes, error));
    TRY(check_tiles(in, file->handle->Fptr, error));
    int z_axis = axes_z(&axes) < 0 ? 3 : shape->axis_count - axes_z(&axes);
    TRY(carry_header(in, file, image, z_axis, error));
    return carry_others(fits, &in->page.metadata, error);
}

static conv_status fits_seek_image(decoder *in, int image, conv_error *error) {
    fits_reader *fits = in->state;
    fits->page = 0;
    TRY(fits_file_enter(&fits->file, error));
    conv_status status = describe(in, fits, &fits->units[image], error);
    fits_file_leave();
    return status;
}

static conv_status fits_open(decoder *in, conv_error *error) {
    fits_reader *fits = in->state;
    fits->file.source = fits->unpacked ? fits->unpacked : in->source;
    TRY(fits_file_enter(&fits->file, error));
    conv_status status = fits_file_open(&fits->file, error);
    if (status == CONV_OK)
        status = find_images(fits, error);
    fits_file_leave();
    TRY(status);
    in->images = fits->images;
    in->image_count = fits->count;
    int first = 0;
    while (fits->images[first].role != ROLE_MEASUREMENT)
        first++;
    return fits_seek_image(in, first, error);
}

static conv_status fits_gz_open(decoder *in, conv_error *error) {
    TRY(fits_gunzip(in->source, &((fits_reader *)in->state)->unpacked, error));
    return fits_open(in, error);
}

static conv_status fits_seek_page(decoder *in, int64_t page, conv_error *error) {
    (void)error;
    ((fits_reader *)in->state)->page = page;
    /* The first page speaks for the unit. */
    metadata_remove(&in->page.metadata, KIND(BLOCK_FITS_HEADER));
    return CONV_OK;
}

static conv_status fits_read(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    static const int codes[TYPE_COUNT] = {
        [CONV_U8] = TBYTE,   [CONV_I8] = TSBYTE,  [CONV_U16] = TUSHORT,    [CONV_I16] = TSHORT,
        [CONV_U32] = TUINT,  [CONV_I32] = TINT,   [CONV_U64] = TULONGLONG, [CONV_I64] = TLONGLONG,
        [CONV_F32] = TFLOAT, [CONV_F64] = TDOUBLE};
    fits_reader *fits = in->state;
    void *nan = rows->type == CONV_F32 ? (void *)&(float){NAN} : &(double){NAN};
    void *null = fits->makes_nan ? nan : NULL;
    int64_t step = rows->stride == image_row_bytes(rows) ? rows->height : 1;
    int64_t first = fits->page * in->page.shape.height + y;
    TRY(fits_file_enter(&fits->file, error));
    fits->file.ran_dry = false;
    for (int64_t i = 0; i < rows->height; i += step)
        cfitsio.ffgpv(fits->file.handle, codes[rows->type], 1 + (first + i) * rows->width,
                      step * rows->width, null, image_row(rows, i), &(int){0}, &fits->file.status);
    fits_file_leave();
    return fits_file_check(&fits->file, error);
}

static void fits_close(decoder *in) {
    fits_reader *fits = in->state;
    if (fits->file.handle && fits_file_enter(&fits->file, NULL) == CONV_OK) {
        cfitsio.ffclos(fits->file.handle, &(int){0});
        fits_file_leave();
    }
    source_close(fits->unpacked);
}

#define FITS_DECODER(opener)                                                                       \
    {                                                                                              \
        .state_size = sizeof(fits_reader), .open = (opener), .seek_page = fits_seek_page,          \
        .seek_image = fits_seek_image, .read = fits_read, .close = fits_close,                     \
    }

const decoder_methods fits_decoder = FITS_DECODER(fits_open),
                      fits_gz_decoder = FITS_DECODER(fits_gz_open);
