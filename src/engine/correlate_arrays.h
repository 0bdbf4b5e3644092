/* Running a NODE_CORRELATE_ARRAYS on the windows of its tile. */
#ifndef CONV_ENGINE_CORRELATE_ARRAYS_H
#define CONV_ENGINE_CORRELATE_ARRAYS_H

#include "engine/schedule.h"

double arrays_ms(const backend *backend, const device *device, const graph *graph, node_id id,
                 const window *values);

conv_status arrays_run(const schedule *schedule, session *session, node_id id, const window *values,
                       conv_error *error);

#endif
