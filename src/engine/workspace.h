/* Where a tile's stored values lie: in the job's arrays, or in a session's workspace. */
#ifndef CONV_ENGINE_WORKSPACE_H
#define CONV_ENGINE_WORKSPACE_H

#include "engine/job.h"
#include "graph/halo.h"

typedef struct workspace {
    void *base;
    bool resident;
    bool holds_inputs, holds_results; /* as copies of the job's */
    bool keeps_stages;                /* and inputs, until the tile ends */
} workspace;

/* Gives a view packed rows, and a page for each channel if `planar`. Returns its bytes. */
int64_t workspace_shape(array *view, bool planar);

/* Gives each value of a lowered graph its offset and capacity, for tiles of that size at any place.
 * Values that are never needed together share their room. Returns the bytes of the whole. It
 * needs graph->boxes. */
int64_t workspace_plan(graph *graph, const int64_t size[AXES], const workspace *space);

/* Then gives the stored values' windows for one tile. Both lists have an entry for each node. */
void workspace_bind(const graph *graph, const job *job, const box *tile, placing how,
                    const workspace *space, box *boxes, window *values);

#endif
