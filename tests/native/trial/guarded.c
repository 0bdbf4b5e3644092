#include "guarded.h"

#include "../check.h"
#include "../random.h"
#include "base/numbers.h"
#include "os/memory.h"

/* Four or eight of these bytes are a NaN, so a float read from a guard spoils the result. */
enum { GUARD_BYTE = 0xff, GUARD_BYTES = 256, VECTOR_BYTES = 16 };

guarded guarded_create(uint64_t *random, const array *shape, bool aligned) {
    static const int outer_axes[] = {AXIS_Y, AXIS_Z, AXIS_ITEM};
    array view = {.type = shape->type, .offset = GUARD_BYTES};
    memcpy(view.size, shape->size, sizeof view.size);
    array_pack(&view, 1);
    int64_t unit = aligned ? VECTOR_BYTES : type_size(view.type), bytes = view.stride;
    if (!aligned)
        view.offset += unit * random_int(random, 0, 3);
    int64_t start = view.offset;
    for (int i = 0; i < COUNT_OF(outer_axes); i++) {
        int axis = outer_axes[i];
        int64_t stride = round_up(bytes, unit) + (one_in(random, 2) ? 5 * unit : 0);
        bool is_reversed = !aligned && one_in(random, 8);
        view.strides[axis] = is_reversed ? -stride : stride;
        view.offset += is_reversed ? (view.size[axis] - 1) * stride : 0;
        bytes = view.size[axis] * stride;
    }
    bytes = round_up(start + bytes + GUARD_BYTES, GUARD_BYTES);
    view.base = memory_allocate_samples((size_t)bytes);
    CHECK(view.base);
    memset(view.base, GUARD_BYTE, (size_t)bytes);
    return (guarded){view, bytes};
}

bool guards_are_intact(const guarded *block) {
    array copy = block->view;
    unsigned char *bytes = copy.base = malloc((size_t)block->bytes);
    CHECK(bytes);
    memcpy(bytes, block->view.base, (size_t)block->bytes);
    for (int64_t row = 0; row < row_count(&copy); row++)
        memset(nth_row(&copy, row), GUARD_BYTE, (size_t)array_row_bytes(&copy));
    bool intact = bytes[0] == GUARD_BYTE && !memcmp(bytes, bytes + 1, (size_t)block->bytes - 1);
    free(bytes);
    return intact;
}
