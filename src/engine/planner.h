/* Choosing the device that finishes first, and remembering the choice for each shape of job. */
#ifndef CONV_ENGINE_PLANNER_H
#define CONV_ENGINE_PLANNER_H

#include "engine/schedule.h"

/* A prepared schedule, which counts as one run of the plan. Only the first call for a shape waits
 * for any setup. */
conv_status planner_book(conv_plan *plan, const job *work, schedule **booked, conv_error *error);

/* Takes NULL. */
void planner_return(schedule *booked);

void planner_release(conv_plan *plan);

#endif
