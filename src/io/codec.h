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

enum { MOST_CHANNELS = 65535 };

/* Previews, overviews and masks are not pages. */
typedef struct image_contents {
    int64_t pages;      /* 1 for frames, which are not counted in advance */
    int64_t samples;    /* of all those pages */
    bool pages_differ;  /* in size, channels or type */
    stack_layout stack; /* a decoder may leave it 0: then all pages are z */
} image_contents;

typedef enum image_role {
    ROLE_MEASUREMENT,
    ROLE_DEVIATION, /* of a measurement's noise, like the next two */
    ROLE_VARIANCE,
    ROLE_INVERSE_VARIANCE,
    ROLE_FLAGS, /* codes, which no arithmetic suits */
    ROLE_OTHER  /* such as a table of wavelengths or distortions */
} image_role;

/* One of several images in a file, each of which has its own size, type and pages. */
typedef struct image_entry {
    char name[80]; /* such as "SCI,2"; or empty */
    int number;    /* by the format's own count */
    image_role role;
    int subject; /* the index of the measurement that it describes; or else its own */
} image_entry;

/* Names, for a note, what a file holds and its output will not. All zeros is an empty list. */
typedef struct omissions {
    char text[160]; /* such as "a label image, a video" */
} omissions;

/* Adds a noun phrase, unless it is there. What does not fit becomes "...". */
__attribute__((format(printf, 2, 3))) void omissions_add(omissions *list, const char *format, ...);

/* Not COMPRESSION_, which libtiff has taken. */
typedef enum compression_effort {
    EFFORT_DEFAULT,
    EFFORT_NONE,
    EFFORT_FAST,
    EFFORT_BEST
} compression_effort;

/* What a TIFF's decoder tells the reader of maps. */
typedef struct tiff_facts {
    bool has_map_tags, is_stack, has_unlisted_pages; /* the file */
    bool is_tiled;                                   /* the page, */
    uint64_t directory; /* and where it is described; 0 for the file's first */
} tiff_facts;

typedef struct decoder {
    source *source;   /* whose position 0 is the start of this frame */
    int64_t memory;   /* the most that may be held of an image that cannot be streamed */
    int64_t held;     /* the most that decoder_check_memory() has granted */
    const char *axes; /* such as "ZYX", for an array that does not name its own; or NULL */
    bool is_gray;     /* such an array's last axis is not channels, however short */
    bool may_restart; /* the source will be read again */
    const char *path; /* of a regular file, which may have others beside it; otherwise NULL */
    void *state;      /* the codec's own, zeroed at first */
    /* The codec fills in the rest: */
    image_page page;         /* as stored */
    orientation orientation; /* unless the page's EXIF data says it */
    bool random_access;      /* read() takes any y; otherwise rows are asked for in order */
    image_contents contents; /* only if there can be several pages */
    /* What is neither among the pages nor carried as a block, set by the time the last row is read.
     * Previews, overviews and statistics are not worth naming. */
    omissions left_out;
    const image_entry *images; /* only with seek_image(); the codec owns them */
    int image_count;
    /* Where another frame could start, set by the time the last row is read; or 0 if none can. The
     * reader skips white space there, looks for a signature, and opens a new decoder. */
    int64_t end;
    tiff_facts tiff;
} decoder;

typedef struct decoder_methods {
    size_t state_size;
    /* Reads the header, up to the first page's pixels. */
    conv_status (*open)(decoder *in, conv_error *error);
    /* Optional. Turns to any page, whose rows need random access. `page` stays as it was, but for
     * what the codec changes or releases. */
    conv_status (*seek_page)(decoder *in, int64_t page, conv_error *error);
    /* Optional. Turns to the first page of any image, and fills in `page` and `contents` anew. */
    conv_status (*seek_image)(decoder *in, int image, conv_error *error);
    /* Along with the last row, checks whatever must follow it. */
    conv_status (*read)(decoder *in, int64_t y, const conv_image *rows, conv_error *error);
    void (*close)(decoder *in); /* optional; also called when open() fails */
} decoder_methods;

typedef struct encoder {
    sink *sink;       /* whose position 0 is the start of this frame */
    const char *path; /* as it was given; NULL for a stream */
    int quality;      /* 1 to 100 */
    bool quality_was_given;
    compression_effort effort;
    int64_t memory, held;    /* as in a decoder */
    image_contents contents; /* frames make more pages than this says */
    void *state;             /* the codec's own, zeroed at first */
    conv_image shape;        /* of this page, which the format's row in the table allows */
    int64_t page;            /* from 0; in finish(), the last one's */
    unsigned dropped;        /* the codec adds the KIND of a block that did not fit after all */
} encoder;

typedef struct encoder_methods {
    size_t state_size;
    unsigned keeps; /* the KINDs of block that it is given */
    /* Optional. Whether the format's own readers would apply this page's calibration to samples of
     * its type. Only then is a page given with one, which must replace any in its other blocks. */
    bool (*declares_calibration)(const image_page *page);
    /* The metadata stays valid until the next page begins, or finish() returns. */
    conv_status (*begin_page)(encoder *out, const image_metadata *metadata, conv_error *error);
    /* Rows come in order, and the last one ends the page. */
    conv_status (*write)(encoder *out, int64_t y, const conv_image *rows, conv_error *error);
    conv_status (*finish)(encoder *out, conv_error *error); /* optional; after the last page */
    void (*close)(encoder *out);                            /* optional */
} encoder_methods;

/* Sets the page's shape, and refuses one that is past the limits. Two or four channels have
 * straight alpha, unless the codec then says otherwise. */
conv_status decoder_set_shape(decoder *in, int64_t width, int64_t height, int64_t channels,
                              conv_type type, conv_error *error);

/* Each refuses to hold `bytes` at once when the memory cap is lower. `what` cannot be streamed. */
conv_status decoder_check_memory(decoder *in, int64_t bytes, const char *what, conv_error *error);
conv_status encoder_check_memory(encoder *out, int64_t bytes, const char *what, conv_error *error);

/* Refuses a page's metadata before it is read, if its copies would not fit under that cap. */
conv_status decoder_check_metadata(const decoder *in, int64_t bytes, conv_error *error);

/* Counts buffers that are needed however little memory is allowed. */
void encoder_hold(encoder *out, int64_t bytes);

/* Whether two pages agree in size, channels, alpha and type. */
bool same_shape(const conv_image *a, const conv_image *b);

/* The same rows, last first. */
conv_image rows_bottom_up(const conv_image *rows);

#endif
