/* Slabs: the parts of a streamed array that are in memory at once. They follow the order of a file:
 * some whole pages of every item where a 3-D filter has room for that, or else some rows of a page.
 */
#ifndef CONV_ENGINE_SLABS_H
#define CONV_ENGINE_SLABS_H

#include "engine/pieces.h"

typedef struct slabs {
    const conv_plan *plan;
    const job *whole;
    int axis;          /* AXIS_Z or AXIS_Y */
    int64_t thickness; /* of the output along it */
    int64_t count;
    int buffers; /* of each kind: 2 when reading, filtering and writing overlap, else 1 */
    int64_t reach[FILTER_AXES];
} slabs;

conv_status slabs_cut(const conv_plan *plan, const job *whole, slabs *cut, conv_error *error);

box slab_output(const slabs *cut, int64_t index);
box slab_input(const slabs *cut, int64_t index);

/* An array with no samples yet, as large as any slab's, and its bytes. */
int64_t slab_buffer(const slabs *cut, bool is_input, array *buffer);

#endif
