/* What a command does to each picture or volume. The files, their metadata and types, batches, the
 * memory cap and the progress bar are the same for every operation. */
#ifndef CONV_CLI_APPLY_OPERATION_H
#define CONV_CLI_APPLY_OPERATION_H

#include "base/axes.h"
#include "cli/usage/settings.h"
#include "io/codec.h"
#include "io/filter_file.h"
#include "io/metadata/grid.h"

enum { NOTE_BYTES = 256 };

/* What a run computes. The last two are only for an operation that propagates noise. */
typedef enum run_kind {
    RUN_VALUES,
    RUN_VARIANCES, /* the squared weights, with 0 beyond a constant border */
    RUN_COVERAGE   /* the weights, with 1 there */
} run_kind;

/* The arguments of conv_run_pages(): one page, or a hyperstack's volumes whose pages take turns. */
typedef struct volume {
    conv_array in, out;
    conv_pages_fn *read, *write;
    void *user;
    conv_source side_inputs[CONV_MAX_INPUTS - 1]; /* as many as the operation has */
    void (*advance)(void *user, double share); /* moves the progress bar by a share of this run */
    stack_layout stack;
    int64_t first_page; /* page z of an item is first_page + z * in.items + item of the file */
    run_kind kind;
    calibration encoding; /* the scale and bias of the results, if the operation `encodes` */
    conv_spacing spacing; /* the one that was given, or else the image's */
    const char *name;     /* of the input */
    char *note;           /* NOTE_BYTES, for what a run has to tell the user */
} volume;

/* What an operation F does to numbers, as far as their meaning in a file depends on it. */
typedef struct operation_response {
    double gain;          /* F of a flat image of 1 */
    bool follows_offsets; /* F(s * x + o) = s * F(x) + gain * o, for any s and o */
    bool is_rectified;    /* it ends in an absolute value or a magnitude */
    bool changes_unit;    /* or may do so, as any formula may */
    bool propagates_noise;
    bool renormalises; /* beside missing samples, it divides by the weight of the valid ones */
} operation_response;

typedef struct clamping_hints {
    const char *advice; /* why results leave the input's range, and what helps; or NULL */
    bool is_expected;   /* clamping a few results is what the user means, as under sharpening */
    bool suits_floats;  /* --type f32 with a --scale is a way out */
} clamping_hints;

typedef struct operation operation;

struct operation {
    void *subject; /* for its own functions */
    void (*destroy)(void *subject);
    const char *verb; /* before the filters' names in a history; NULL for "filtered with" */
    /* Of the samples that one result depends on. */
    int size[FILTER_AXES];
    const char *const *side_inputs; /* the files of its side inputs */
    int side_input_count;
    int results;         /* for each colour; 0 is as 1 */
    bool gives_means;    /* of those, which are printed; then there is no output */
    bool rereads;        /* it asks for a page's rows out of order, or twice */
    bool prefers_floats; /* for an output whose format holds them */
    bool advances;       /* it moves the progress bar itself, which otherwise follows the writes */
    operation_response response;
    bool encodes;         /* it can scale all its results and add a bias before it rounds them */
    calibration encoding; /* then, the scale and bias that were asked for. They are no part of F. */

    /* `runs` is a guess at how many each thread will make. */
    conv_status (*prepare)(const operation *self, conv_context *context, int64_t runs,
                           void **prepared, conv_error *error);
    void (*release)(void *prepared); /* optional */
    /* Optional: as conv_plan_output(). Then `grid` is the output's, but for its origin. */
    sample_grid grid;
    conv_status (*resize)(void *prepared, conv_array *shape, int64_t origin[3], conv_error *error);
    /* Several threads may call it at once. */
    conv_status (*run)(void *prepared, const volume *work, conv_report *report, conv_error *error);
    /* Optional. Whether each page gets a Gaussian blur; then its xx, xy and yy in pixels. */
    bool (*is_gaussian)(const operation *self, double covariance[3]);

    filter_remarks remarks;
    bool needs_same_spacing; /* as its filters declare, where an image has one */
    clamping_hints clamping;
};

/* Fills in an operation that starts as zeros, and is destroyed after a failure too. The first call
 * has the spacing that was given, if any. Should that end in CONV_ERROR_SPACING, each image gets an
 * operation for its own spacing, on any thread; but its side inputs and means are known even then.
 */
typedef conv_status operation_maker(const settings *request, const conv_spacing *spacing,
                                    operation *op, conv_error *error);

/* Otherwise it gets each page alone. */
static inline bool operation_takes_stacks(const operation *op) {
    return op->size[AXIS_Z] > 1 || op->grid.step[AXIS_Z] > 1;
}

static inline void operation_destroy(operation *op) {
    if (op->destroy)
        op->destroy(op->subject);
    *op = (operation){0};
}

#endif
