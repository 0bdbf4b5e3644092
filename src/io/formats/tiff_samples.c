#include "io/formats/tiff_samples.h"

#include <math.h>

#include "core/image.h"
#include "io/file/bytes.h"

static conv_status choose_type(tiff_samples *samples, conv_error *error) {
    int bits = samples->bits;
    bool is_float = samples->format == SAMPLEFORMAT_IEEEFP;
    if (!is_float && samples->format != SAMPLEFORMAT_UINT && samples->format != SAMPLEFORMAT_INT)
        return BAD_FILE(error, "a TIFF of complex numbers is not supported");
    if (bits != 64 && (is_float ? bits != 16 && bits != 32 : bits < 1 || bits > 32))
        return BAD_FILE(error, "a TIFF of %d-bit %s is not supported", bits,
                        is_float ? "floats" : "integers");
    samples->type = samples->format != SAMPLEFORMAT_UINT || bits > 16 ? CONV_F32
                    : bits > 8                                        ? CONV_U16
                                                                      : CONV_U8;
    if (samples->is_inverted && samples->format != SAMPLEFORMAT_UINT)
        return BAD_FILE(error, "a min-is-white TIFF of signed or float samples is not supported");
    return CONV_OK;
}

/* A palette's entries have 16 bits, but most hold 8: times 257, times 256, or as they are. */
static conv_status take_palette(TIFF *tiff, tiff_samples *samples, conv_error *error) {
    const uint16_t **palette = samples->palette;
    if (samples->per_pixel != 1 || samples->type == CONV_F32 ||
        !TIFFGetField(tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]))
        return BAD_FILE(error, "this kind of TIFF palette is not supported; save the image as RGB");
    bool is_gray = true, is_low = true, is_high = true;
    for (int i = 0; i < 1 << samples->bits; i++)
        for (int c = 0; c < 3; c++) {
            is_gray &= palette[c][i] == palette[0][i];
            is_low &= palette[c][i] <= UINT8_MAX;
            is_high &= palette[c][i] % 257 == 0 || palette[c][i] % 256 == 0;
        }
    samples->channels = is_gray ? 1 : 3;
    samples->type = is_low || is_high ? CONV_U8 : CONV_U16;
    samples->palette_shift = is_high && !is_low ? 8 : 0;
    samples->is_rgb = !is_gray;
    return CONV_OK;
}

static conv_status take_alpha(TIFF *tiff, tiff_samples *samples, conv_error *error) {
    uint16_t count = 0, *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    for (int i = 0; i < count; i++) {
        if (kinds[i] == EXTRASAMPLE_UNSPECIFIED)
            continue;
        if (i + 1 < count || samples->per_pixel % 2 != 0)
            return BAD_FILE(error, "a TIFF's alpha must be the last of two or four channels");
        samples->alpha =
            kinds[i] == EXTRASAMPLE_ASSOCALPHA ? CONV_ALPHA_PREMULTIPLIED : CONV_ALPHA_STRAIGHT;
    }
    return CONV_OK;
}

static conv_status refuse_colour_space(int photometric, conv_error *error) {
    const char *name = photometric == PHOTOMETRIC_SEPARATED ? "CMYK"
                       : photometric == PHOTOMETRIC_YCBCR   ? "YCbCr"
                       : photometric >= PHOTOMETRIC_CIELAB && photometric <= PHOTOMETRIC_ITULAB
                           ? "Lab"
                           : "neither gray nor RGB";
    return BAD_FILE(error, "the TIFF's colours are %s, which is not supported; convert them to RGB",
                    name);
}

conv_status tiff_describe_samples(TIFF *tiff, tiff_samples *samples, conv_error *error) {
    uint16_t photometric = PHOTOMETRIC_MINISBLACK;
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric);
    bool in_planes = tiff_short(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    if (photometric == PHOTOMETRIC_YCBCR && !in_planes &&
        tiff_short(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        photometric = PHOTOMETRIC_RGB;
    if (photometric > PHOTOMETRIC_PALETTE)
        return refuse_colour_space(photometric, error);
    int format = tiff_short(tiff, TIFFTAG_SAMPLEFORMAT);
    int per_pixel = tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL);
    *samples = (tiff_samples){
        .bits = tiff_short(tiff, TIFFTAG_BITSPERSAMPLE),
        .format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format,
        .per_pixel = per_pixel,
        .in_planes = in_planes && per_pixel > 1,
        .is_inverted = photometric == PHOTOMETRIC_MINISWHITE,
        .is_rgb = photometric == PHOTOMETRIC_RGB && per_pixel >= 3,
        .channels = per_pixel,
    };
    TRY(choose_type(samples, error));
    return photometric == PHOTOMETRIC_PALETTE ? take_palette(tiff, samples, error)
                                              : take_alpha(tiff, samples, error);
}

/* libtiff has put samples of whole bytes in the host's order. */
static uint64_t load_bits(const uint8_t *row, int64_t index, int bits) {
    if (bits % 8 == 0)
        return load_number(row + index * (bits / 8), bits / 8, HOST_IS_BIG_ENDIAN);
    return load_packed(row, index, bits);
}

static float half_to_float(uint64_t half) {
    int exponent = (int)(half >> 10 & 0x1f), fraction = (int)(half & 0x3ff);
    float magnitude = exponent == 0x1f ? (fraction ? NAN : INFINITY)
                      : exponent == 0  ? ldexpf((float)fraction, -24)
                                       : ldexpf((float)(fraction + 0x400), exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

static float float_value(uint64_t raw, int bits) {
    float single;
    double wide;
    memcpy(&single, &(uint32_t){(uint32_t)raw}, sizeof single);
    memcpy(&wide, &raw, sizeof wide);
    return bits == 16 ? half_to_float(raw) : bits == 32 ? single : (float)wide;
}

/* Alpha is stretched so that opaque stays opaque. Colour keeps its value, from 8 bits up. */
static float sample_value(const tiff_samples *samples, uint64_t raw, bool is_alpha) {
    int bits = samples->bits;
    if (samples->format == SAMPLEFORMAT_IEEEFP)
        return float_value(raw, bits);
    bool is_signed = samples->format == SAMPLEFORMAT_INT;
    uint64_t all_ones = UINT64_MAX >> (64 - bits), largest = all_ones >> is_signed;
    if (raw > largest)
        return is_alpha ? 0 : -(float)(all_ones - raw + 1);
    if (samples->is_inverted && !is_alpha)
        raw = largest - raw;
    if (!is_alpha && (bits >= 8 || is_signed))
        return (float)raw;
    double stretched = (double)raw * type_full_scale(samples->type) / (double)largest;
    return (float)(samples->type == CONV_F32 ? stretched : rint(stretched));
}

static void look_up(const tiff_samples *samples, const uint8_t *from, int64_t count, void *to) {
    for (int64_t x = 0; x < count; x++) {
        uint64_t index = load_bits(from, x, samples->bits);
        for (int c = 0; c < samples->channels; c++)
            sample_store(to, samples->type, x * samples->channels + c,
                         (float)(samples->palette[c][index] >> samples->palette_shift));
    }
}

/* For samples that already have their type. */
static void place(const tiff_samples *samples, int plane, const uint8_t *from, int64_t count,
                  void *to) {
    conv_type type = samples->type;
    int channels = samples->channels;
    if (!samples->in_planes)
        memcpy(to, from, (size_t)(count * channels * type_size(type)));
    else
        for (int64_t x = 0; x < count; x++)
            sample_store(to, type, x * channels + plane, sample_load(from, type, x));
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
    int native_format = samples->type == CONV_F32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT;
    if (samples->palette[0])
        look_up(samples, from, count, to);
    else if (samples->bits == 8 * type_size(samples->type) && samples->format == native_format &&
             !samples->is_inverted)
        place(samples, plane, from, count, to);
    else if (samples->type == CONV_U8 && samples->bits <= 8 && samples->channels == 1)
        stretch_gray(samples, from, count, to);
    else
        convert(samples, plane, from, count, to);
}
