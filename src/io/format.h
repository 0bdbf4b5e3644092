/* The table of image formats. */
#ifndef CONV_IO_FORMAT_H
#define CONV_IO_FORMAT_H

#include "core/types.h"

/* What a format can hold. The lowest bits are 1 << conv_type. */
enum {
    HOLDS_U8 = 1 << CONV_U8,
    HOLDS_U16 = 1 << CONV_U16,
    HOLDS_F32 = 1 << CONV_F32,
    HOLDS_ANY_TYPE = (2 << CONV_I64) - 1,
    HOLDS_GRAY = 1 << 16,
    HOLDS_COLOUR = 1 << 17,
    HOLDS_ALPHA = 1 << 18,
    HOLDS_GRAY_WITH_ALPHA = 1 << 19,
    HOLDS_ANY_CHANNELS = 1 << 20, /* any number of them, and premultiplied alpha */
    HOLDS_PAGES = 1 << 21,
    HOLDS_FRAMES = 1 << 22, /* pictures back to back in a file; a stream always takes them */
    HOLDS_CMYK = 1 << 23,
    HOLDS_MASK = 1 << 24,   /* otherwise a mask becomes alpha */
    HOLDS_NODATA = 1 << 25, /* other than NaN, which a float holds by itself */
    HOLDS_IMAGES = 1 << 30, /* several, each with its own pages, name and role */
};

enum { FORMAT_SIGNATURE_BYTES = 16 };

typedef struct image_format {
    const char *name;
    const char *extensions[5];                /* the usual one first */
    const char *signatures[5];                /* how a file may start */
    bool (*recognizes)(const uint8_t *start); /* for starts that are no fixed text; or NULL */
    unsigned holds;
    bool is_picture; /* its type's highest value is white */
    bool has_quality;
    const struct decoder_methods *decoder; /* both NULL when left out of the build */
    const struct encoder_methods *encoder;
    const char *gdal_driver; /* if such a file can be a map */
    const char *package;     /* what a build needs to have it */
} image_format;

static inline bool format_holds_type(const image_format *format, conv_type type) {
    return format->holds & 1u << type;
}

/* Each returns NULL when nothing matches. An extension has any letter case, and may have its dot.
 */
const image_format *format_by_extension(const char *extension);
const image_format *format_by_file_name(const char *path);
const image_format *format_by_signature(const uint8_t start[FORMAT_SIGNATURE_BYTES]);

/* The dot that starts a path's extension, which may be a double one such as .fits.gz; or the path's
 * end. */
const char *path_extension(const char *path);

/* Names the package to install when the format was left out of the build. */
conv_status format_check_built(const image_format *format, conv_error *error);

typedef struct format_list {
    char text[128];
} format_list;

/* The usual extensions of the formats compiled in, separated by spaces. */
format_list format_list_built(void);

/* Ends a message about an unknown format. */
#define FORMAT_VIDEO_ADVICE "; video goes through ffmpeg, as `conv apply --help` shows"

#endif
