/* The variants that each back end must have, and the types that each must take. */
#ifndef CONV_TESTS_TRIAL_DUTIES_H
#define CONV_TESTS_TRIAL_DUTIES_H

#include "core/backend.h"

/* Bit N stands for conv_type N. None are set for a variant that the table lacks. */
unsigned duty_types(const backend *owner, const variant *code);

/* The name of a variant that the back end should have and has not, or NULL. */
const char *duty_left_out(const backend *owner);

/* Whether a refusal names something that this machine or build lacks. */
bool duty_is_excused(const char *refusal);

#endif
