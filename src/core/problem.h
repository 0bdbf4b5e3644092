/* Everything that defines a result except the pixels and the image's size. */
#ifndef CONV_CORE_PROBLEM_H
#define CONV_CORE_PROBLEM_H

#include "conv.h"
#include "filter/analysis.h"

typedef enum alpha_rule {
    ALPHA_ABSENT,  /* every channel is colour */
    ALPHA_KEPT,    /* not a blur: alpha is the input's */
    ALPHA_BLURRED, /* a blur of premultiplied pixels: alpha is filtered too */
    ALPHA_WEIGHTED /* a blur of straight pixels: colour is SUM(w * (c * a)) / SUM(w * a) */
} alpha_rule;

/* Alpha within this share of opaque is opaque, so that rounding never makes an image see-through.
 */
#define OPAQUE_MARGIN 1e-5f

/* serial/reference.c says what the fields mean. */
typedef struct problem {
    const stencil *given;   /* for the reference and for a band's halo */
    const analysis *filter; /* for everything else */
    conv_border border;
    conv_type in_type, out_type;
    int channels;
    alpha_rule alpha;
    float scale, bias; /* for colour */
    float alpha_gain;
    bool absolute;
    bool reproducible; /* only the reference's operations in the reference's order will do */
    bool may_clamp;    /* false when no input can leave an integer output's range */
} problem;

/* `options` are checked and `scale` includes any normalisation. */
problem problem_for(const stencil *given, const analysis *filter, const conv_plan_options *options,
                    const conv_image *in, conv_type out_type);

/* Why two one-dimensional passes cannot serve the problem, or NULL. */
const char *problem_separable_refusal(const problem *task);

/* The same for a method whose error follows the largest pixel instead of the nearby ones. */
const char *problem_transform_refusal(const problem *task);

#endif
