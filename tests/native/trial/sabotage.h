/* Broken kernels, to show that the conformance test notices. */
#ifndef CONV_TESTS_TRIAL_SABOTAGE_H
#define CONV_TESTS_TRIAL_SABOTAGE_H

#include "core/backend.h"

/* A copy of a host back end whose variants all have the named fault. There is one at a time. */
const backend *sabotage(const backend *sound, const char *fault);

#endif
