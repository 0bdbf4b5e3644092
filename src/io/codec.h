/* What a file in formats/ implements. Its messages leave out the file's name. */
#ifndef CONV_IO_CODEC_H
#define CONV_IO_CODEC_H

#include "base/error.h"
#include "io/file/sink.h"
#include "io/file/source.h"
#include "io/metadata/metadata.h"

#define BAD_FILE(error, ...) FAIL(error, CONV_ERROR_DATA, __VA_ARGS__)

/* How stored rows turn into the picture, numbered as in EXIF and TIFF. */
typedef enum orientation {
    UPRIGHT = 1,
    MIRRORED,
    HALF_TURN,
    BOTTOM_UP,
    TRANSPOSED,
    TURN_CLOCKWISE,
    TRANSVERSE,
    TURN_ANTICLOCKWISE
} orientation;

typedef struct image_contents {
    int64_t pages, previews; /* the previews are among the pages */
    int64_t samples;         /* of all pages */
} image_contents;

typedef struct decoder {
    source *source;
    int64_t memory;   /* the most that may be held of an image that cannot be streamed */
    bool may_restart; /* the source will be read again */
    void *state;      /* the codec's own, zeroed at first */
    /* The codec fills in the rest: */
    image_page page;         /* as stored */
    orientation orientation; /* unless the page's EXIF data says it */
    bool random_access;      /* read() takes any y; otherwise rows are asked for in order */
    image_contents contents; /* only if there can be several pages */
} decoder;

typedef struct decoder_methods {
    size_t state_size;
    /* Reads the header, up to the first page's pixels. */
    conv_status (*open)(decoder *in, conv_error *error);
    conv_status (*next_page)(decoder *in, conv_error *error); /* optional */
    /* Along with the last row, checks whatever must follow it. */
    conv_status (*read)(decoder *in, int64_t y, const conv_image *rows, conv_error *error);
    void (*close)(decoder *in); /* optional; also called when open() fails */
} decoder_methods;

typedef struct encoder {
    sink *sink;
    int quality;
    image_contents contents;
    void *state;      /* the codec's own, zeroed at first */
    conv_image shape; /* of this page, which the format's row in the table allows */
} encoder;

typedef struct encoder_methods {
    size_t state_size;
    conv_status (*begin_page)(encoder *out, const image_metadata *metadata, conv_error *error);
    /* Rows come in order, and the last one ends the page. */
    conv_status (*write)(encoder *out, int64_t y, const conv_image *rows, conv_error *error);
    void (*close)(encoder *out); /* optional */
} encoder_methods;

/* Sets the page's shape, and refuses one that is past the limits. Two or four channels have
 * straight alpha. */
conv_status decoder_set_shape(decoder *in, int64_t width, int64_t height, int channels,
                              conv_type type, conv_error *error);

/* Refuses to hold `bytes` at once when the memory cap is lower. `what` cannot be streamed. */
conv_status decoder_check_memory(const decoder *in, int64_t bytes, const char *what,
                                 conv_error *error);

/* The same rows, last first. */
conv_image rows_bottom_up(const conv_image *rows);

#endif
