/* Running one box of a job, tile by tile. */
#ifndef CONV_ENGINE_RUN_BOX_H
#define CONV_ENGINE_RUN_BOX_H

#include "engine/execute.h"

/* `part` is a box of the results. */
conv_status run_box(execution *call, const schedule *schedule, const job *job, const box *part,
                    conv_error *error);

#endif
