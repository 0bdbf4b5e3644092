/* What becomes of each of the images in a file. */
#ifndef CONV_CLI_APPLY_IMAGES_H
#define CONV_CLI_APPLY_IMAGES_H

#include "cli/apply/operation.h"
#include "io/reader.h"

typedef enum image_fate {
    FATE_FILTERED,
    FATE_PROPAGATED, /* as the noise of its measurement */
    FATE_CUT,        /* to the size of its measurement's output */
    FATE_COPIED,
    FATE_LEFT_OUT
} image_fate;

typedef struct image_choice {
    const image_entry *images;
    int count;
    int only; /* the one to filter, or -1 for every measurement */
    bool propagates_noise;
    const image_format *format; /* of the output */
} image_choice;

/* `wanted` is a name or a number, as for --image; or NULL. */
conv_status images_choose(const image_reader *reader, const char *wanted,
                          const image_format *format, image_choice *choice, conv_error *error);

image_fate images_fate(const image_choice *choice, int image);

int images_first_filtered(const image_choice *choice);

/* Whether several images are to be one run of pages, which none of their shapes describes. */
bool images_become_pages(const image_choice *choice);

/* Adds "image 2 (ERR,1)" to a list. */
void images_name(const image_entry *image, omissions *list);

/* How many of the file's images before this one are measurements. */
int images_count_measurements(const image_reader *reader, int before);

/* The measurement that has so many before it; or the last image. */
int images_find_measurement(const image_reader *reader, int place);

#endif
