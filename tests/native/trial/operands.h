/* Seeded random operands for a trial. */
#ifndef CONV_TESTS_TRIAL_OPERANDS_H
#define CONV_TESTS_TRIAL_OPERANDS_H

#include "guarded.h"
#include "trial.h"

typedef enum size_class {
    ORDINARY,
    TINY,  /* often smaller than the filter */
    LARGE, /* aligned, and so large that tiles lie well inside it */
    SIZE_CLASSES
} size_class;

/* The arrays of `operands` are the views of the two blocks. */
typedef struct filled_operands {
    operands operands;
    guarded in, out;
} filled_operands;

/* Operands without samples, of at most about so many. Their memory is left for the caller to set.
 */
operands draw_operands(trial *trial, size_class size, int64_t most_samples);

/* Gives a shape its input, and an output of guard bytes. */
filled_operands fill_operands(trial *trial, operands shape, bool aligned);
void release_operands(filled_operands *filled);

#endif
