/* Running a job whose border is costly, though it changes only a rim of the results. */
#ifndef CONV_ENGINE_RIM_H
#define CONV_ENGINE_RIM_H

#include "engine/execute.h"

/* Chooses and runs. A large job goes to the plan's `borderless` twin, if it has one, and the plan
 * then makes each side of the rim again, by a schedule for that shape. */
conv_status execution_run_with_rim(execution *call, const job *job, conv_error *error);

#endif
