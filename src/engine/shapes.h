/* What a plan tells of shapes, with no samples. */
#ifndef CONV_ENGINE_SHAPES_H
#define CONV_ENGINE_SHAPES_H

#include "engine/job.h"

/* The extents that the inputs have together, with their colours as channels. Fails unless each is
 * as long as that or one long. */
conv_status plan_broadcast(const conv_plan *plan, const job *job, int64_t extent[AXES],
                           conv_error *error);

/* Turns those into a result's. Fails if the mode or a region does not suit them. */
conv_status plan_resize(const conv_plan *plan, int64_t extent[FILTER_AXES], conv_error *error);

#endif
