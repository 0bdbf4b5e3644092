#include "cpu/fft/tiling.h"

#include <assert.h>

#include "base/numbers.h"

/* A length is packed as its powers of these. */
static const int64_t radices[] = {2, 3, 5};
enum { POWER_BITS = 5 };

int64_t lengths_pack(const lengths *size) {
    int64_t layout = 0, unit = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int64_t rest = size->along[axis];
        for (int k = 0; k < COUNT_OF(radices); k++, unit <<= POWER_BITS)
            for (; rest % radices[k] == 0; rest /= radices[k])
                layout += unit;
        assert(rest == 1);
    }
    return layout;
}

lengths lengths_unpack(int64_t layout) {
    lengths size = {{1, 1, 1}};
    for (int axis = 0; axis < FILTER_AXES; axis++)
        for (int k = 0; k < COUNT_OF(radices); k++, layout >>= POWER_BITS)
            for (int64_t power = layout % (1 << POWER_BITS); power > 0; power--)
                size.along[axis] *= radices[k];
    return size;
}

int64_t tiling_whole_length(const problem *problem, const operands *operands, int axis) {
    const int64_t side = stencil_side(&problem->filter->trimmed, axis);
    const int64_t inputs = operands->out.size[axis] + side - 1;
    return max64(inputs - problem_shared_zeros(problem, operands, axis), side);
}

int64_t tiling_outputs(const problem *problem, const operands *operands, int axis, int64_t length) {
    assert(length >= stencil_side(&problem->filter->trimmed, axis));
    if (length >= tiling_whole_length(problem, operands, axis))
        return operands->out.size[axis];
    return length - stencil_side(&problem->filter->trimmed, axis) + 1;
}

tiling tiling_of(const problem *problem, const operands *operands, const lengths *size) {
    tiling tiling = {.size = *size, .tiles_per_item = 1};
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        tiling.outputs[axis] = tiling_outputs(problem, operands, axis, size->along[axis]);
        tiling.inputs[axis] =
            tiling.outputs[axis] + stencil_side(&problem->filter->trimmed, axis) - 1;
        tiling.across[axis] = divide_up(operands->out.size[axis], tiling.outputs[axis]);
        tiling.tiles_per_item *= tiling.across[axis];
    }
    tiling.pairs_per_item = divide_up(tiling.tiles_per_item, HALVES);
    tiling.pairs = tiling.pairs_per_item * operands->out.items;
    return tiling;
}

operands tiling_tile(const tiling *tiling, const problem *problem, const operands *operands,
                     int64_t index) {
    struct operands tile = *operands;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int64_t first = index % tiling->across[axis] * tiling->outputs[axis];
        tile = operands_slice(tile, axis, first,
                              min64(tiling->outputs[axis], tile.out.size[axis] - first));
        index /= tiling->across[axis];
    }
    tile.in = array_slice(tile.in, AXIS_ITEM, index, 1);
    tile.out = array_slice(tile.out, AXIS_ITEM, index, 1);
    if (problem->filter->trimmed.depth == 1) {
        tile.in = array_slice(tile.in, AXIS_Z, tile.front, 1);
        tile.front = 0;
    }
    return tile;
}
