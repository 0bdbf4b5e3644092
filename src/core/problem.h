/* A problem: everything that defines one pass of a variant, except the samples and their number. */
#ifndef CONV_CORE_PROBLEM_H
#define CONV_CORE_PROBLEM_H

#include "core/operands.h"
#include "core/types.h"
#include "filter/analysis.h"

typedef enum alpha_rule {
    ALPHA_ABSENT,  /* every channel is colour */
    ALPHA_KEPT,    /* not a blur: alpha is the input's */
    ALPHA_BLURRED, /* a blur of premultiplied pixels: alpha is filtered too */
    ALPHA_WEIGHTED /* a blur of straight pixels: colour is SUM(w * (c * a)) / SUM(w * a) */
} alpha_rule;

/* Alpha within this share of opaque is opaque, so that rounding never makes it see-through. */
#define OPAQUE_MARGIN 1e-5f

/* serial/reference.c says what the fields mean.
 *
 * The types are f32 or of 16 bits or u8, with float32 arithmetic; or both f64, with float64
 * arithmetic and no alpha. The engine's steps bring anything else to one of these. Alpha comes only
 * with 2 or 4 channels, a filter of depth 1 and outputs that lie inside the input. */
typedef struct problem {
    const analysis *filter;
    conv_border border; /* a constant border is 0 */
    conv_type in_type, out_type;
    int channels;
    alpha_rule alpha;
    double scale, bias; /* for colour; floats, unless the arithmetic is float64 */
    float alpha_gain;
    bool absolute;
    bool has_step;
    bool on_differences; /* each term is a derivative, to be summed from differences */
    bool divided_later;  /* of two channels, the first sum will be divided by the second */
    bool reproducible;   /* only the reference's operations in the reference's order will do */
    bool is_rough;       /* the bound by the whole image's largest sample is enough */
    bool may_clamp;      /* false when no input can leave an integer output's range */
} problem;

/* What a problem may ask beyond one drawn 2-D filter in float32, as bits. */
enum {
    WITH_DEPTH = 1 << 0,
    WITH_DOUBLES = 1 << 1,
    WITH_BANK = 1 << 2,
    WITH_MAGNITUDE = 1 << 3,
    WITH_TERMS_ONLY = 1 << 4, /* the weights are not drawn */
    WITH_STEP = 1 << 5,
    WITH_DIFFERENCES = 1 << 6,
    WITH_ANY_DIFFERENCES = 1 << 7, /* and not only the central ones of a flat filter */
    /* These types, in or out, without alpha. A back end's first variant says whether they come. */
    WITH_SIGNED = 1 << 8, /* i16 */
    WITH_HALVES = 1 << 9  /* f16 and bf16 */
};

/* The bit that a kernel needs to read or write the type, or 0. */
static inline unsigned type_needs(conv_type type) {
    return type == CONV_F64     ? WITH_DOUBLES
           : type == CONV_I16   ? WITH_SIGNED
           : type_is_half(type) ? WITH_HALVES
                                : 0;
}

unsigned problem_needs(const problem *problem);

/* Whether colour is divided by the last channel's sum. No weight is then negative, nor any sample
 * of that channel. Each sum's error must be small beside that divisor, however small it is, and a
 * divisor with no tap on a positive sample must be exactly 0. */
static inline bool problem_divides(const problem *problem) {
    return problem->alpha == ALPHA_WEIGHTED || problem->divided_later;
}

/* Why passes along each axis cannot serve the problem with at most `most_terms` terms, or NULL. */
const char *problem_separable_refusal(const problem *problem, int most_terms);

/* A transform wraps round, so a border's zeros before the input can stand for those after it too.
 * One that covers the whole output along an axis may be shorter by so many. */
int64_t problem_shared_zeros(const problem *problem, const operands *operands, int axis);

#endif
