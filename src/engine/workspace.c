#include "engine/workspace.h"

#include "base/numbers.h"

enum { VECTOR_BYTES = 16, LINE_BYTES = 128, ARRAY_ALIGNMENT = 256 };

static int64_t padded_alignment(int64_t row_bytes) {
    return row_bytes > INT64_C(16) * LINE_BYTES ? LINE_BYTES : VECTOR_BYTES;
}

/* Rows that are aligned already stay packed, since they then travel as one block. They still take
 * the room of padded ones, so that a smaller array never needs more than a larger. */
array workspace_take(workspace *space, array like, bool planar) {
    array taken = planar ? planes_of(&like) : like;
    taken.base = space->base;
    taken.resident = space->resident;
    taken.offset = round_up(space->used, ARRAY_ALIGNMENT);
    int64_t row_bytes = array_row_bytes(&taken);
    space->used = taken.offset + array_pack(&taken, padded_alignment(row_bytes));
    if (row_bytes % VECTOR_BYTES == 0)
        array_pack(&taken, 1);
    space->peak = max64(space->peak, space->used);
    return planar ? channels_of(&taken, like.channels) : taken;
}

bool is_planar(const array *view) {
    return view->channels > 1 && view->pixel_stride == type_size(view->type) &&
           (view->items == 1 || view->item_stride == view->channels * view->channel_stride);
}

array planes_of(const array *view) {
    array planes = *view;
    if (view->channels > 1) {
        planes.items *= view->channels;
        planes.item_stride = view->channel_stride;
        planes.channels = 1;
    }
    planes.channel_stride = type_size(view->type);
    return planes;
}

array channels_of(const array *planes, int64_t channels) {
    array view = *planes;
    view.items /= channels;
    view.item_stride *= channels;
    view.channels = channels;
    view.channel_stride = planes->item_stride;
    return view;
}
