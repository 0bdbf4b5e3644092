/* Checking the prices by the clock. They were fitted on one GPU, and on another a close rival of
 * the chosen kernel may be the faster. */
#ifndef CONV_ENGINE_RACE_H
#define CONV_ENGINE_RACE_H

#include "engine/schedule.h"

/* Whether a schedule that has run so often has done enough work for a race to be considered. */
bool race_is_worth_a_look(const schedule *schedule, int64_t runs);

/* Races the schedule's heaviest kernel against its close rivals, unless that has been done before
 * or would cost more than a share of its runs so far. Later prices then follow the outcome. It may
 * build kernels, so it is no work for a caller's thread. */
void race_rivals(const schedule *schedule, int64_t runs);

#endif
