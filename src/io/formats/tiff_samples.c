#include "io/formats/tiff_samples.h"

#include <math.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"

static conv_status choose_type(tiff_samples *samples, conv_error *error) {
    static const conv_type integers[2][4] = {{CONV_U8, CONV_U16, CONV_U32, CONV_U64},
                                             {CONV_I8, CONV_I16, CONV_I32, CONV_I64}};
    int bits = samples->bits;
    bool is_float = samples->format == SAMPLEFORMAT_IEEEFP;
    bool is_signed = samples->format == SAMPLEFORMAT_INT;
    if (!is_float && !is_signed && samples->format != SAMPLEFORMAT_UINT)
        return BAD_FILE(error, "a TIFF of complex numbers is not supported");
    if (bits != 64 && (is_float ? bits != 16 && bits != 32 : bits < 1 || bits > 32))
        return BAD_FILE(error, "a TIFF of %d-bit %s is not supported", bits,
                        is_float ? "floats" : "integers");
    samples->type = is_float ? (bits == 64 ? CONV_F64 : CONV_F32)
                             : integers[is_signed][(bits > 8) + (bits > 16) + (bits > 32)];
    return CONV_OK;
}

/* Alpha that is not the last sample is a band like the others. */
static conv_alpha last_alpha(TIFF *tiff) {
    uint16_t count = 0, *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    int kind = count ? kinds[count - 1] : EXTRASAMPLE_UNSPECIFIED;
    return kind == EXTRASAMPLE_UNSPECIFIED  ? CONV_ALPHA_NONE
           : kind == EXTRASAMPLE_ASSOCALPHA ? CONV_ALPHA_PREMULTIPLIED
                                            : CONV_ALPHA_STRAIGHT;
}

/* A palette's entries have 16 bits, but most hold 8: times 257, times 256, or as they are. */
static conv_status take_palette(TIFF *tiff, tiff_samples *samples, conv_error *error) {
    const uint16_t **palette = samples->palette;
    if (samples->per_pixel > 2 || samples->format != SAMPLEFORMAT_UINT || samples->bits > 16 ||
        !TIFFGetField(tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]))
        return BAD_FILE(error, "this kind of TIFF palette is not supported; save the image as RGB");
    bool is_gray = true, is_low = true, is_high = true, is_identity = true;
    for (int i = 0; i < 1 << samples->bits; i++)
        for (int c = 0; c < 3; c++) {
            is_gray &= palette[c][i] == palette[0][i];
            is_identity &= palette[c][i] == i || palette[c][i] >> (16 - samples->bits) == i;
            is_low &= palette[c][i] <= UINT8_MAX;
            is_high &= palette[c][i] % 257 == 0 || palette[c][i] % 256 == 0;
        }
    samples->channels = (is_gray ? 1 : 3) + samples->per_pixel - 1;
    samples->type = is_low || is_high ? CONV_U8 : CONV_U16;
    samples->palette_shift = is_high && !is_low ? 8 : 0;
    samples->palette_is_identity = is_identity;
    samples->colours = GRAY_OR_RGB;
    if (samples->per_pixel == 2)
        samples->alpha = CONV_ALPHA_STRAIGHT;
    return CONV_OK;
}

static conv_status take_ycbcr(TIFF *tiff, tiff_samples *samples, conv_error *error) {
    samples->colours = GRAY_OR_RGB;
    if (!samples->in_planes && tiff_short(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        return CONV_OK;
    if (samples->per_pixel != 3 || samples->bits != 8 || samples->type != CONV_U8)
        return BAD_FILE(error, "a YCbCr TIFF is supported only with three samples of 8 bits");
    samples->is_ycbcr = true;
    tiff_cell cell = samples->cell = tiff_ycbcr_cell(tiff);
    int largest = samples->in_planes ? 1 : 4;
    if (min64(cell.width, cell.height) < 1 || max64(cell.width, cell.height) > largest)
        return BAD_FILE(error, "YCbCr that is subsampled %d by %d%s is not supported", cell.width,
                        cell.height, samples->in_planes ? " in planes" : "");
    return CONV_OK;
}

static conv_status take_colours(TIFF *tiff, int photometric, bool are_intensities,
                                tiff_samples *samples, conv_error *error) {
    int colours = samples->per_pixel - (samples->alpha != CONV_ALPHA_NONE);
    const uint16_t *unused[3];
    if (photometric == PHOTOMETRIC_MINISBLACK && samples->per_pixel == 1 &&
        samples->format == SAMPLEFORMAT_UINT &&
        TIFFGetField(tiff, TIFFTAG_COLORMAP, &unused[0], &unused[1], &unused[2]))
        photometric = PHOTOMETRIC_PALETTE; /* GDAL leaves that of a palette added later */
    switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
        samples->is_inverted = !are_intensities && samples->format == SAMPLEFORMAT_UINT;
        return CONV_OK;
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MASK:
        return CONV_OK;
    case PHOTOMETRIC_RGB:
        samples->colours = colours >= 3 ? GRAY_OR_RGB : GRAY_BANDS;
        return CONV_OK;
    case PHOTOMETRIC_PALETTE:
        return are_intensities ? CONV_OK : take_palette(tiff, samples, error);
    case PHOTOMETRIC_SEPARATED:
        if (colours < 4 || tiff_short(tiff, TIFFTAG_INKSET) == INKSET_MULTIINK)
            return BAD_FILE(error, "a TIFF of inks other than CMYK is not supported");
        samples->colours = CMYK;
        return CONV_OK;
    case PHOTOMETRIC_YCBCR:
        return samples->per_pixel == 1 ? CONV_OK : take_ycbcr(tiff, samples, error);
    default:
        return BAD_FILE(error,
                        "the TIFF's colours are %s, which is not supported; convert them to RGB",
                        photometric >= PHOTOMETRIC_CIELAB && photometric <= PHOTOMETRIC_ITULAB
                            ? "Lab"
                            : "neither gray, RGB nor CMYK");
    }
}

conv_status tiff_describe_samples(TIFF *tiff, bool are_intensities, tiff_samples *samples,
                                  conv_error *error) {
    uint16_t photometric = PHOTOMETRIC_MINISBLACK;
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric);
    int format = tiff_short(tiff, TIFFTAG_SAMPLEFORMAT);
    int per_pixel = tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL);
    *samples = (tiff_samples){
        .bits = tiff_short(tiff, TIFFTAG_BITSPERSAMPLE),
        .format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format,
        .per_pixel = per_pixel,
        .in_planes =
            per_pixel > 1 && tiff_short(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
        .cell = {1, 1},
        .channels = per_pixel,
        .alpha = per_pixel > 1 ? last_alpha(tiff) : CONV_ALPHA_NONE,
        .colours = GRAY_BANDS,
    };
    TRY(choose_type(samples, error));
    return take_colours(tiff, photometric, are_intensities, samples, error);
}

/* libtiff has put samples of whole bytes in the host's order. */
static uint64_t load_bits(const uint8_t *row, int64_t index, int bits) {
    if (bits % 8 == 0)
        return load_number(row + index * (bits / 8), bits / 8, HOST_IS_BIG_ENDIAN);
    return load_packed(row, index, bits);
}

/* Alpha is stretched so that opaque stays opaque. Colour keeps its value, from 8 bits up. */
static double sample_value(const tiff_samples *samples, uint64_t raw, bool is_alpha) {
    int bits = samples->bits;
    if (samples->format == SAMPLEFORMAT_IEEEFP)
        return half_to_float((uint16_t)raw);
    bool is_signed = samples->format == SAMPLEFORMAT_INT;
    uint64_t all_ones = UINT64_MAX >> (64 - bits), largest = all_ones >> is_signed;
    if (raw > largest)
        return is_alpha ? 0 : -(double)(all_ones - raw + 1);
    if (samples->is_inverted && !is_alpha)
        raw = largest - raw;
    double full_scale = type_full_scale(samples->type);
    if (!is_alpha && (bits >= 8 || is_signed))
        return fmin((double)raw, full_scale);
    return fmin(rint((double)raw * full_scale / fmax((double)largest, 1)), full_scale);
}

static void put_entry(const tiff_samples *samples, uint64_t index, void *to, int64_t x) {
    int channels = samples->channels, colours = channels < 3 ? 1 : 3;
    for (int c = 0; c < colours; c++)
        sample_store(to, samples->type, x * channels + c,
                     samples->palette[c][index] >> samples->palette_shift);
}

static void look_up(const tiff_samples *samples, int plane, const uint8_t *from, int64_t count,
                    void *to) {
    int stored = samples->in_planes ? 1 : samples->per_pixel;
    for (int64_t i = 0; i < count * stored; i++) {
        uint64_t raw = load_bits(from, i, samples->bits);
        if (plane + i % stored == 0)
            put_entry(samples, raw, to, i / stored);
        else
            sample_store(to, samples->type, (i / stored + 1) * samples->channels - 1,
                         sample_value(samples, raw, true));
    }
}

/* A scan has many pixels of few levels, so each level is worked out once. */
static void stretch_gray(const tiff_samples *samples, const uint8_t *from, int64_t count,
                         uint8_t *to) {
    int bits = samples->bits;
    uint8_t levels[UINT8_MAX + 1] = {0};
    for (int raw = 0; raw < 1 << bits; raw++)
        levels[raw] = (uint8_t)sample_value(samples, (uint64_t)raw, false);
    for (int64_t x = 0; x < count; x++)
        to[x] = levels[load_packed(from, x, bits)];
}

static void convert(const tiff_samples *samples, int plane, const uint8_t *from, int64_t count,
                    void *to) {
    int channels = samples->channels, stored = samples->in_planes ? 1 : channels;
    for (int c = plane; c < plane + stored; c++) {
        bool is_alpha = samples->alpha != CONV_ALPHA_NONE && c == channels - 1;
        for (int64_t x = 0; x < count; x++) {
            uint64_t raw = load_bits(from, x * stored + c - plane, samples->bits);
            sample_store(to, samples->type, x * channels + c, sample_value(samples, raw, is_alpha));
        }
    }
}

void tiff_convert_samples(const tiff_samples *samples, int plane, const uint8_t *from,
                          int64_t count, void *to) {
    int64_t size = type_size(samples->type), pixel = size * samples->channels;
    if (samples->palette[0])
        look_up(samples, plane, from, count, to);
    else if (samples->bits == 8 * size && !samples->is_inverted)
        copy_spaced((char *)to + plane * size, pixel, from, samples->in_planes ? size : pixel,
                    count, samples->in_planes ? size : pixel);
    else if (samples->type == CONV_U8 && samples->bits <= 8 && samples->channels == 1)
        stretch_gray(samples, from, count, to);
    else
        convert(samples, plane, from, count, to);
}
