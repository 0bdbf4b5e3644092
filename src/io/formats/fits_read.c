/* The image is the first unit that holds one, plain or compressed in tiles. */
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/formats/fits_file.h"

typedef struct fits_reader {
    fits_file file;
    int64_t page;
    bool makes_nan; /* CFITSIO turns a stored null into NaN */
} fits_reader;

/* The keywords that the writer makes anew, and those that filtering makes untrue. '#' is digits. */
#define PLAIN_KEYWORDS                                                                             \
    "SIMPLE", "XTENSION", "BITPIX", "NAXIS", "NAXIS#", "EXTEND", "PCOUNT", "GCOUNT", "BSCALE",     \
        "BZERO", "BLANK", "CHECKSUM", "DATASUM", "DATAMD5", "DATAMIN", "DATAMAX"
static char *plain_keywords[] = {PLAIN_KEYWORDS};
static char *tiled_keywords[] = {
    PLAIN_KEYWORDS, "TFIELDS", "TTYPE#",   "TFORM#",  "THEAP",    "ZIMAGE",   "ZSIMPLE",
    "ZTENSION",     "ZBITPIX", "ZNAXIS",   "ZNAXIS#", "ZEXTEND",  "ZBLOCKED", "ZPCOUNT",
    "ZGCOUNT",      "ZTILE#",  "ZCMPTYPE", "ZNAME#",  "ZVAL#",    "ZMASKCMP", "ZQUANTIZ",
    "ZDITHER0",     "ZSCALE",  "ZZERO",    "ZBLANK",  "ZHECKSUM", "ZDATASUM"};

typedef struct unit {
    int number, type, bitpix, axis_count;
    LONGLONG extents[MOST_ARRAY_AXES], start, data_start, end; /* the fastest axis first */
} unit;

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
        cfitsio.ffgiprll(file->handle, MOST_ARRAY_AXES, &found->bitpix, &found->axis_count,
                         found->extents, &file->status);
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

/* Goes through all the units, so that none is carried over cut short. */
static conv_status find_image(fits_file *file, unit *image, conv_error *error) {
    unit next = {0};
    do {
        TRY(check_divisors(file->source, next.end, error));
        next = (unit){.number = next.number + 1};
        TRY(enter_unit(file, &next, error));
        bool has_pixels = next.axis_count > 0 && next.extents[0] > 0;
        if (has_pixels && (!image->number || (image->axis_count == 1 && next.axis_count > 1)))
            *image = next;
    } while (starts_extension(file->source, next.end));
    if (!image->number)
        return BAD_FILE(error, "the FITS file holds no image, only headers or tables");
    if (image->axis_count > MOST_ARRAY_AXES)
        return BAD_FILE(error, "the image has %d axes, over the limit of %d", image->axis_count,
                        MOST_ARRAY_AXES);
    return enter_unit(file, image, error);
}

/* Integers stay integers where BZERO only changes their sign. Scaled ones become floats. */
static conv_type choose_type(fits_reader *fits, int bitpix, image_metadata *metadata) {
    const FITSfile *state = fits->file.handle->Fptr;
    double scale = fits_file_number(&fits->file, "BSCALE", 1);
    double zero = fits_file_number(&fits->file, "BZERO", 0);
    double blank = NAN;
    if (bitpix > 0)
        blank =
            fits_file_number(&fits->file, "BLANK", fits_file_number(&fits->file, "ZBLANK", NAN));
    metadata->has_nodata = !isnan(blank);
    for (conv_type type = 0; bitpix > 0 && scale == 1 && (int)type < TYPE_COUNT; type++)
        if (fits_bitpix(type) == bitpix && fits_zero(type) == zero) {
            metadata->nodata = metadata->has_nodata ? blank + zero : 0;
            metadata->has_nodata &=
                metadata->nodata >= facts_of(type)->lowest &&
                metadata->nodata <= nextafter(facts_of(type)->highest, INFINITY);
            return type;
        }
    metadata->nodata = metadata->has_nodata ? NAN : 0;
    /* Asked for nulls in plain floats, it would take infinities for them too. */
    fits->makes_nan = metadata->has_nodata || (state->compressimg && state->cn_zblank != 0);
    return bitpix > 16 || bitpix == DOUBLE_IMG ? CONV_F64 : CONV_F32;
}

static conv_status carry_units(decoder *in, uint32_t tag, int64_t start, int64_t end,
                               conv_error *error) {
    metadata_block units = {.kind = BLOCK_FITS_OTHER,
                            .tag = tag,
                            .source = in->source,
                            .offset = start,
                            .size = end - start};
    return end > start ? metadata_add(&in->page.metadata, units, NULL, 0, error) : CONV_OK;
}

static conv_status carry_header(decoder *in, fits_file *file, int z_axis, conv_error *error) {
    bool is_tiled = file->handle->Fptr->compressimg;
    char *cards = NULL;
    int count = 0;
    cfitsio.ffhdr2str(file->handle, false, is_tiled ? tiled_keywords : plain_keywords,
                      is_tiled ? COUNT_OF(tiled_keywords) : COUNT_OF(plain_keywords), &cards,
                      &count, &file->status);
    conv_status status = fits_file_check(file, error);
    if (status == CONV_OK) /* the last card is END */
        status = metadata_add(&in->page.metadata,
                              (metadata_block){.kind = BLOCK_FITS_HEADER, .type = z_axis}, cards,
                              (int64_t)(count - 1) * FITS_CARD_BYTES, error);
    cfitsio.fffree(cards, &(int){0});
    return status;
}

/* CFITSIO keeps a row of tiles, and decodes one more. */
static conv_status check_tiles(decoder *in, const FITSfile *state, conv_error *error) {
    if (!state->compressimg)
        return CONV_OK;
    int64_t across = divide_up(in->page.shape.width, max64(state->tilesize[0], 1));
    double bytes = (double)state->maxtilelen * (double)(across + 2) * sizeof(double);
    return decoder_check_memory(in, (int64_t)fmin(bytes, 0x1p62), "a row of FITS tiles", error);
}

static conv_status describe(decoder *in, fits_reader *fits, conv_error *error) {
    fits_file *file = &fits->file;
    unit image = {0};
    TRY(fits_file_open(file, error));
    TRY(find_image(file, &image, error));
    array_axes axes = {.lacks_rows = image.axis_count == 1};
    for (int axis = image.axis_count - 1; axis >= 2; axis--)
        axes_append(&axes, 'Q', image.extents[axis]);
    conv_type type = choose_type(fits, image.bitpix, &in->page.metadata);
    TRY(decoder_set_shape(in, image.extents[0], axes.lacks_rows ? 1 : image.extents[1], 1, type,
                          error));
    TRY(array_set_pages(in, &axes, error));
    TRY(check_tiles(in, file->handle->Fptr, error));
    TRY(carry_header(in, file, axes_z(&axes) < 0 ? 3 : image.axis_count - axes_z(&axes), error));
    TRY(carry_units(in, FITS_UNITS_BEFORE, 0, image.start, error));
    return carry_units(in, FITS_UNITS_AFTER, image.end, source_size(in->source), error);
}

static conv_status fits_open(decoder *in, conv_error *error) {
    fits_reader *fits = in->state;
    fits->file.source = in->source;
    TRY(fits_file_enter(&fits->file, error));
    conv_status status = describe(in, fits, error);
    fits_file_leave();
    return status;
}

static conv_status fits_seek_page(decoder *in, int64_t page, conv_error *error) {
    (void)error;
    ((fits_reader *)in->state)->page = page;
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
    fits_file *file = &((fits_reader *)in->state)->file;
    if (!file->handle || fits_file_enter(file, NULL) != CONV_OK)
        return;
    cfitsio.ffclos(file->handle, &(int){0});
    fits_file_leave();
}

const decoder_methods fits_decoder = {
    .state_size = sizeof(fits_reader),
    .open = fits_open,
    .seek_page = fits_seek_page,
    .read = fits_read,
    .close = fits_close,
};
