#include "io/fit.h"

#include <math.h>

#include "core/image.h"
#include "io/codec.h"

static conv_status check_type(const image_format *format, conv_type type, conv_error *error) {
    if (format->holds & 1u << type)
        return CONV_OK;
    bool is_plain = type == CONV_U8 || type == CONV_U16;
    const char *kind = type == CONV_U8    ? "8-bit"
                       : type == CONV_U16 ? "16-bit"
                       : type == CONV_F32 ? "float"
                                          : type_name(type);
    const char *home = is_plain ? ".png or .tif" : type == CONV_F32 ? ".tif or .pfm" : ".tif";
    const char *conversion = format->holds & HOLDS_F32   ? "--type f32"
                             : format->holds & HOLDS_U16 ? "--type u16 or --type u8"
                             : type == CONV_U16          ? "--type u8 --scale 1/257"
                                                         : "--type u8";
    bool needs_scale = !is_plain && !(format->holds & HOLDS_F32);
    return BAD_FILE(error, "%s cannot hold %s samples; write %s, or convert them with %s%s",
                    format->name, kind, home, conversion,
                    needs_scale ? " and a --scale that suits their range" : "");
}

static conv_status check_channels(const image_format *format, const image_page *page,
                                  conv_error *error) {
    const conv_image *shape = &page->shape;
    int colours = shape->channels - (shape->alpha != CONV_ALPHA_NONE);
    bool holds_any = format->holds & HOLDS_ANY_CHANNELS, is_cmyk = page->metadata.colours == CMYK;
    if (is_cmyk && !(format->holds & HOLDS_CMYK) && !holds_any)
        return BAD_FILE(error, "%s cannot hold CMYK; write .tif or .jpg", format->name);
    if (colours != 1 && colours != (is_cmyk ? 4 : 3) && !holds_any)
        return BAD_FILE(error, "%s cannot hold %d channels of which none is alpha; write .tif",
                        format->name, colours);
    if (colours >= 3 && !(format->holds & HOLDS_COLOUR))
        return BAD_FILE(error, "%s cannot hold colour; write .ppm, .png or .tif", format->name);
    return CONV_OK;
}

static conv_status check_nodata(const image_format *format, conv_type type, double nodata,
                                conv_error *error) {
    const type_facts *facts = facts_of(type);
    /* A 64-bit type's highest value is nearest to the double just past `highest`. */
    bool fits = type_is_float(type)
                    ? type == CONV_F64 || !isfinite(nodata) || isfinite((float)nodata)
                    : nodata == rint(nodata) && nodata >= facts->lowest &&
                          nodata <= nextafter(facts->highest, INFINITY);
    if (!fits)
        return BAD_FILE(error,
                        "%s samples cannot hold the nodata value %.17g; choose another --type",
                        facts->name, nodata);
    if (!isnan(nodata) && !(format->holds & HOLDS_NODATA))
        return BAD_FILE(error,
                        "%s cannot hold the nodata value %.17g; write .tif, or filter such samples "
                        "like any other with --nodata none",
                        format->name, nodata);
    return CONV_OK;
}

conv_status fit_page(const image_format *format, const image_page *page, conv_image *stored,
                     conv_error *error) {
    *stored = page->shape;
    TRY(check_channels(format, page, error));
    TRY(check_type(format, stored->type, error));
    if (page->metadata.has_nodata)
        TRY(check_nodata(format, stored->type, page->metadata.nodata, error));
    if (stored->alpha != CONV_ALPHA_NONE && !(format->holds & HOLDS_ALPHA)) {
        stored->alpha = CONV_ALPHA_NONE;
        stored->channels--;
    }
    if ((stored->channels == 1 && !(format->holds & HOLDS_GRAY)) ||
        (stored->channels == 2 && stored->alpha != CONV_ALPHA_NONE &&
         !(format->holds & HOLDS_GRAY_WITH_ALPHA)))
        stored->channels += 2;
    if ((stored->alpha == CONV_ALPHA_PREMULTIPLIED && !(format->holds & HOLDS_ANY_CHANNELS)) ||
        (stored->alpha == CONV_ALPHA_MASK && !(format->holds & HOLDS_MASK)))
        stored->alpha = CONV_ALPHA_STRAIGHT;
    return CONV_OK;
}

static void fit_row(const conv_image *from, const conv_image *to, int64_t y) {
    const void *in = image_row(from, y);
    void *out = image_row(to, y);
    conv_type type = from->type;
    double opaque = type_full_scale(type);
    int colours = to->channels - (to->alpha != CONV_ALPHA_NONE);
    bool divides = from->alpha == CONV_ALPHA_PREMULTIPLIED && to->alpha != from->alpha;
    for (int64_t x = 0; x < from->width; x++) {
        double last = sample_load(in, type, (x + 1) * from->channels - 1);
        for (int c = 0; c < colours; c++) {
            double value = sample_load(in, type, x * from->channels + (from->channels < 3 ? 0 : c));
            if (divides && last > 0)
                value =
                    type_is_float(type) ? value / last : fmin(rint(value * opaque / last), opaque);
            sample_store(out, type, x * to->channels + c, value);
        }
        if (colours < to->channels)
            sample_store(out, type, x * to->channels + colours,
                         from->alpha == CONV_ALPHA_MASK && last != 0 ? opaque : last);
    }
}

static bool is_opaque(const conv_image *rows, int64_t y) {
    const double rounding = 1e-5;
    double least = (1 - rounding) * type_full_scale(rows->type);
    for (int64_t x = 1; x <= rows->width; x++)
        if (sample_load(image_row(rows, y), rows->type, x * rows->channels - 1) < least)
            return false;
    return true;
}

conv_status fit_rows(const image_format *format, const conv_image *from, const conv_image *to,
                     conv_error *error) {
    for (int64_t y = 0; y < from->height; y++) {
        if (from->alpha != CONV_ALPHA_NONE && to->alpha == CONV_ALPHA_NONE && !is_opaque(from, y))
            return BAD_FILE(error, "%s cannot hold the image's %s; write .png or .tif",
                            format->name,
                            from->alpha == CONV_ALPHA_MASK ? "mask" : "alpha channel");
        fit_row(from, to, y);
    }
    return CONV_OK;
}
