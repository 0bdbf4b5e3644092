/* A number keeps its meaning: the output reads, in its owner's reader, as the filter of the values
 * that the input's samples stand for.
 *
 *     stored samples -> input recoding -> operation -> output recoding -> stored samples
 *
 * Both recodings are idle for most files, and then the rows go straight through. */
#ifndef CONV_CLI_APPLY_VALUES_H
#define CONV_CLI_APPLY_VALUES_H

#include "cli/apply/job.h"
#include "cli/apply/recode.h"
#include "cli/usage/settings.h"
#include "io/format.h"

/* Of any of an operation's side inputs. */
typedef struct side_input_traits {
    bool has_holes, is_wide;
} side_input_traits;

typedef struct value_request {
    const settings *options;
    const operation *operation;
    const image_format *format;
    const char *path; /* of the output */
    double factor;    /* by which the values' own unit shrinks, as Jy/beam does under a blur */
    int colours;      /* of the output */
    side_input_traits side_inputs;
} value_request;

typedef struct value_path {
    recoding input, output; /* the operation goes from input.to to output.from */
    calibration encoding;   /* what it is to do to its results */
    double scale;           /* the output reads as this times F of the input, and perhaps a bias */
    char note[NOTE_BYTES];  /* where that is not simply F; or empty */
    bool loses_meaning;     /* the output cannot say what its samples stand for */
} value_path;

/* Starts a path that changes nothing in `samples`, which are the page's or lack its mask. A path is
 * all zeros before its first use, and is released after its last. */
conv_status value_path_copy(value_path *path, const image_page *page, const conv_array *samples,
                            conv_error *error);

/* Goes on from there to the path through the operation. Gives the page the output's calibration. */
conv_status value_path_filter(value_path *path, const value_request *request, image_page *page,
                              conv_error *error);

/* Or to one whose input gives the colours' values, with NaN under a mask. */
void value_path_decode(value_path *path, const image_page *page);

/* Or to one that hands the operation the values as doubles, and stores its results as `type`. */
conv_status value_path_widen(value_path *path, conv_type type, image_page *page, conv_error *error);

void value_path_release(value_path *path);

#endif
