/* Finding the schedule that finishes first, and remembering it for each shape of job. */
#ifndef CONV_ENGINE_PLANNER_H
#define CONV_ENGINE_PLANNER_H

#include "engine/schedule.h"

/* A prepared schedule, which counts as one run of the plan. Only the first call for a shape waits
 * for any setup. */
conv_status planner_acquire(conv_plan *plan, const job *job, schedule **acquired,
                            conv_error *error);

/* Takes NULL. */
void planner_return(schedule *acquired);

void planner_release(conv_plan *plan);

#endif
