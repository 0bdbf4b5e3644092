/* The variants that each back end must have, and the types that each must take. */
#ifndef CONV_TESTS_TRIAL_REQUIRED_H
#define CONV_TESTS_TRIAL_REQUIRED_H

#include "core/backend.h"

/* Bit N stands for conv_type N. None are set for a variant that the table lacks. */
unsigned required_types(const backend *backend, const variant *variant);

/* Whether its output must be u8 or i16. */
bool gives_only_short_integers(const variant *variant);

/* The name of a variant that the back end should have and has not, or NULL. */
const char *missing_variant(const backend *backend);

/* Whether a refusal names something that this machine or build lacks. */
bool refusal_is_excused(const char *refusal);

#endif
