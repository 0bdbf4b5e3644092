#include "engine/workspace.h"

#include "base/numbers.h"

enum { VECTOR_BYTES = 16, LINE_BYTES = 128, ARRAY_ALIGNMENT = 256 };

/* Rows that are aligned already stay packed, since they then travel as one block. */
static int64_t row_alignment(const array *view) {
    int64_t bytes = array_row_bytes(view);
    return bytes % VECTOR_BYTES != 0 && bytes > INT64_C(16) * LINE_BYTES ? LINE_BYTES
                                                                         : VECTOR_BYTES;
}

array workspace_take(workspace *space, array like, bool planar) {
    array taken = planar ? planes_of(&like) : like;
    taken.base = space->base;
    taken.resident = space->resident;
    taken.offset = round_up(space->used, ARRAY_ALIGNMENT);
    space->used = taken.offset + array_pack(&taken, row_alignment(&taken));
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
