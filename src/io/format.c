#include "io/format.h"

#include <stdio.h>
#include <strings.h>

#include "base/numbers.h"
#include "io/formats/bmp.h"

extern const decoder_methods bmp_decoder, pnm_decoder, png_decoder, jpeg_decoder, tiff_decoder,
    webp_decoder, fits_decoder, fits_gz_decoder, npy_decoder;
extern const encoder_methods bmp_encoder, pnm_encoder, png_encoder, jpeg_encoder, tiff_encoder,
    webp_encoder, fits_encoder, fits_gz_encoder, fits_fz_encoder, npy_encoder;

enum {
    HOLDS_INTEGERS = HOLDS_U8 | HOLDS_U16,
    HOLDS_OPAQUE = HOLDS_GRAY | HOLDS_COLOUR,
    HOLDS_TRANSPARENT = HOLDS_ALPHA | HOLDS_GRAY_WITH_ALPHA,
    HOLDS_ANY_ARRAY =
        HOLDS_ANY_TYPE | HOLDS_OPAQUE | HOLDS_TRANSPARENT | HOLDS_ANY_CHANNELS | HOLDS_PAGES,
};

static bool is_webp(const uint8_t *start) {
    return memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WEBP", 4) == 0;
}

static bool is_tiff(const uint8_t *start) {
    return memcmp(start, "II*\0", 4) == 0 || memcmp(start, "II+\0", 4) == 0 ||
           memcmp(start, "MM\0*", 4) == 0 || memcmp(start, "MM\0+", 4) == 0;
}

static const image_format formats[] = {
    {
        .name = "BMP",
        .is_picture = true,
        .extensions = {"bmp", "dib"},
        .signatures = {"BM"},
        .recognizes = bmp_lacks_file_header,
        .gdal_driver = "BMP",
        .holds = HOLDS_U8 | HOLDS_OPAQUE | HOLDS_ALPHA,
        .decoder = &bmp_decoder,
        .encoder = &bmp_encoder,
    },
    {
        .name = "PGM",
        .extensions = {"pgm"},
        .signatures = {"P5", "P2", "P4", "P1"},
        .gdal_driver = "PNM",
        .holds = HOLDS_INTEGERS | HOLDS_GRAY | HOLDS_FRAMES,
        .decoder = &pnm_decoder,
        .encoder = &pnm_encoder,
    },
    {
        .name = "PPM",
        .extensions = {"ppm"},
        .signatures = {"P6", "P3"},
        .gdal_driver = "PNM",
        .holds = HOLDS_INTEGERS | HOLDS_COLOUR | HOLDS_FRAMES,
        .decoder = &pnm_decoder,
        .encoder = &pnm_encoder,
    },
    {
        .name = "PNM",
        .extensions = {"pnm"},
        .gdal_driver = "PNM",
        .holds = HOLDS_INTEGERS | HOLDS_OPAQUE | HOLDS_FRAMES,
        .decoder = &pnm_decoder,
        .encoder = &pnm_encoder,
    },
    {
        .name = "PFM",
        .extensions = {"pfm"},
        .signatures = {"Pf", "PF"},
        .holds = HOLDS_F32 | HOLDS_OPAQUE,
        .decoder = &pnm_decoder,
        .encoder = &pnm_encoder,
    },
    {
        .name = "PNG",
        .is_picture = true,
        .extensions = {"png"},
        .signatures = {"\x89PNG"},
        .gdal_driver = "PNG",
        .holds = HOLDS_INTEGERS | HOLDS_OPAQUE | HOLDS_TRANSPARENT,
        .package = "libpng-dev",
#ifdef HAVE_PNG
        .decoder = &png_decoder,
        .encoder = &png_encoder,
#endif
    },
    {
        .name = "JPEG",
        .is_picture = true,
        .extensions = {"jpg", "jpeg", "jpe", "jfif"},
        .signatures = {"\xff\xd8\xff"},
        .gdal_driver = "JPEG",
        .holds = HOLDS_U8 | HOLDS_OPAQUE | HOLDS_CMYK,
        .has_quality = true,
        .package = "libjpeg-dev",
#ifdef HAVE_JPEG
        .decoder = &jpeg_decoder,
        .encoder = &jpeg_encoder,
#endif
    },
    {
        .name = "TIFF",
        .extensions = {"tif", "tiff", "btf"},
        .recognizes = is_tiff,
        .gdal_driver = "GTiff",
        .holds = HOLDS_ANY_TYPE | HOLDS_OPAQUE | HOLDS_TRANSPARENT | HOLDS_ANY_CHANNELS |
                 HOLDS_PAGES | HOLDS_CMYK | HOLDS_MASK | HOLDS_NODATA,
        .package = "libtiff-dev",
#ifdef HAVE_TIFF
        .decoder = &tiff_decoder,
        .encoder = &tiff_encoder,
#endif
    },
    {
        .name = "WebP",
        .is_picture = true,
        .extensions = {"webp"},
        .recognizes = is_webp,
        .gdal_driver = "WEBP",
        .holds = HOLDS_U8 | HOLDS_COLOUR | HOLDS_ALPHA,
        .has_quality = true,
        .package = "libwebp-dev",
#ifdef HAVE_WEBP
        .decoder = &webp_decoder,
        .encoder = &webp_encoder,
#endif
    },
    {
        .name = "FITS",
        .extensions = {"fits", "fit", "fts"},
        .signatures = {"SIMPLE  ="},
        .holds = HOLDS_ANY_ARRAY | HOLDS_NODATA | HOLDS_IMAGES,
        .package = "libcfitsio-dev",
#ifdef HAVE_FITS
        .decoder = &fits_decoder,
        .encoder = &fits_encoder,
#endif
    },
    {
        .name = "FITS",
        .extensions = {"fits.gz", "fit.gz", "fts.gz"},
        .signatures = {"\x1f\x8b"},
        .holds = HOLDS_ANY_ARRAY | HOLDS_NODATA | HOLDS_IMAGES,
        .package = "libcfitsio-dev",
#ifdef HAVE_FITS
        .decoder = &fits_gz_decoder,
        .encoder = &fits_gz_encoder,
#endif
    },
    {
        .name = "FITS",
        .extensions = {"fits.fz", "fit.fz", "fts.fz", "fz"},
        .holds = HOLDS_ANY_ARRAY | HOLDS_NODATA | HOLDS_IMAGES,
        .package = "libcfitsio-dev",
#ifdef HAVE_FITS
        .decoder = &fits_decoder,
        .encoder = &fits_fz_encoder,
#endif
    },
    {
        .name = "NumPy",
        .extensions = {"npy"},
        .signatures = {"\x93NUMPY"},
        .holds = HOLDS_ANY_ARRAY,
        .decoder = &npy_decoder,
        .encoder = &npy_encoder,
    },
};

const image_format *format_by_extension(const char *extension) {
    extension += extension[0] == '.';
    for (int i = 0; i < COUNT_OF(formats); i++)
        for (const char *const *known = formats[i].extensions; *known; known++)
            if (strcasecmp(extension, *known) == 0)
                return &formats[i];
    return NULL;
}

const char *path_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    if (!dot || strchr(dot, '/'))
        return path + strlen(path);
    const char *earlier = dot;
    while (earlier > path && *--earlier != '.')
        continue;
    return *earlier == '.' && format_by_extension(earlier) ? earlier : dot;
}

const image_format *format_by_file_name(const char *path) {
    return format_by_extension(path_extension(path));
}

const image_format *format_by_signature(const uint8_t start[FORMAT_SIGNATURE_BYTES]) {
    for (int i = 0; i < COUNT_OF(formats); i++) {
        for (const char *const *known = formats[i].signatures; *known; known++)
            if (memcmp(start, *known, strlen(*known)) == 0)
                return &formats[i];
        if (formats[i].recognizes && formats[i].recognizes(start))
            return &formats[i];
    }
    return NULL;
}

conv_status format_check_built(const image_format *format, conv_error *error) {
    if (format->decoder)
        return CONV_OK;
    return BAD_FILE(error, "this conv was built without %s; install %s and run make again",
                    format->name, format->package);
}

format_list format_list_built(void) {
    format_list list = {""};
    size_t length = 0;
    for (int i = 0; i < COUNT_OF(formats) && length < sizeof list.text; i++)
        if (formats[i].decoder)
            length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%s",
                                       length ? " " : "", formats[i].extensions[0]);
    return list;
}
