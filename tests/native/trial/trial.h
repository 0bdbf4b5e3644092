/* A seeded random problem, said twice: as a variant takes it, and as the stage that defines it. */
#ifndef CONV_TESTS_TRIAL_TRIAL_H
#define CONV_TESTS_TRIAL_TRIAL_H

#include "core/backend.h"
#include "core/stage.h"

/* What the caller loops over. The rest is drawn. */
typedef struct trial_kind {
    conv_type in_type, out_type;
    int channels;
    conv_border border;
    bool is_rough;
} trial_kind;

/* It points into itself, so it must not be copied. */
typedef struct trial {
    uint64_t random;
    conv_algorithm algorithm;
    conv_filter *filter;
    analysis weights;
    problem problem;
    stage definition; /* without its extent */
} trial;

/* Returns whether the problem is one that the variant could be offered. Destroy it either way. */
bool trial_create(trial *trial, trial_kind kind, const variant *variant, uint64_t seed);
void trial_destroy(trial *trial);

void trial_print(const trial *trial, const operands *operands);

#endif
