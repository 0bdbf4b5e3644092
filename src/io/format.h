/* The table of image formats. */
#ifndef CONV_IO_FORMAT_H
#define CONV_IO_FORMAT_H

#include "core/types.h"

/* What a format can hold. The bit of a sample type is 1 << conv_type. */
enum {
    HOLDS_U8 = 1 << CONV_U8,
    HOLDS_U16 = 1 << CONV_U16,
    HOLDS_F32 = 1 << CONV_F32,
    HOLDS_ANY_TYPE = (1 << TYPE_COUNT) - 1,
    HOLDS_GRAY = 1 << TYPE_COUNT,
    HOLDS_COLOUR = HOLDS_GRAY << 1,
    HOLDS_ALPHA = HOLDS_GRAY << 2,
    HOLDS_GRAY_WITH_ALPHA = HOLDS_GRAY << 3,
    HOLDS_ANY_CHANNELS = HOLDS_GRAY << 4, /* any number of bands, or premultiplied alpha */
    HOLDS_PAGES = HOLDS_GRAY << 5,
};

enum { FORMAT_SIGNATURE_BYTES = 4 };

typedef struct image_format {
    const char *name;
    const char *extensions[5]; /* the usual one first */
    const char *signatures[5]; /* how a file may start */
    unsigned holds;
    bool has_quality;
    const struct decoder_methods *decoder; /* both NULL when left out of the build */
    const struct encoder_methods *encoder;
    const char *package; /* what a build needs to have it */
} image_format;

static inline bool format_holds_type(const image_format *format, conv_type type) {
    return format->holds & 1u << type;
}

/* Each returns NULL when nothing matches. An extension has any letter case, and may have its dot.
 */
const image_format *format_by_extension(const char *extension);
const image_format *format_by_file_name(const char *path);
const image_format *format_by_signature(const uint8_t start[FORMAT_SIGNATURE_BYTES]);

/* The dot that starts a path's extension, or the path's end. */
const char *path_extension(const char *path);

/* Names the package to install when the format was left out of the build. */
conv_status format_check_built(const image_format *format, conv_error *error);

typedef struct format_list {
    char text[128];
} format_list;

/* The usual extensions of the formats compiled in, separated by spaces. */
format_list format_list_built(void);

#endif
