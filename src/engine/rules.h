/* What a plan's options come to for each stage of a job. */
#ifndef CONV_ENGINE_RULES_H
#define CONV_ENGINE_RULES_H

#include "engine/job.h"

typedef struct rules {
    stage asked;
    int link;
    alpha_rule alpha;
    bool has_missing; /* in its input */
    bool skips_missing, keeps_holes;
    bool overhangs; /* it may be asked for outputs outside its input */
    bool reproducible;
    double sum;   /* of the weights */
    double scale; /* with any normalisation */
    double alpha_gain;
} rules;

/* Whether sums are divided by the weight of the samples that went into them. */
static inline bool rules_divide(const rules *law) {
    return law->skips_missing || law->alpha == ALPHA_WEIGHTED;
}

/* The type of all that lies between the input and the output. */
static inline conv_type rules_real_type(const rules *law) {
    return law->asked.precise ? CONV_F64 : CONV_F32;
}

/* `before` is the rules of the stage before, or NULL for the first. */
conv_status rules_for_stage(const conv_plan *plan, const job *work, const rules *before, rules *law,
                            conv_error *error);

#endif
