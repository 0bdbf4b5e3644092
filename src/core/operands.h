/* The arrays that one launch of a kernel reads and writes, and how they lie over each other. */
#ifndef CONV_CORE_OPERANDS_H
#define CONV_CORE_OPERANDS_H

#include "core/array.h"

/* Output (x, y, z) lies over input (left + x, top + y, front + z), which may be outside `in`. The
 * border rule applies at the edges of `in`, which a filter passes only where the image ends.
 *
 * Both arrays have packed rows of 1 to 4 channels and the same number of items. Under a filter of
 * depth 1 they have the same depth, and `front` is 0. */
typedef struct operands {
    array in, out;
    union {
        int64_t origin[FILTER_AXES];
        struct {
            int64_t left, top, front;
        };
    };
    int64_t
        skipped[2]; /* inputs between two outputs along x and y; 0 unless the problem has a step */
    int64_t first_member, items_per_member; /* see operands_member() */
    int64_t memory; /* the bytes that the variant may take, with what it has prepared */
} operands;

/* The filter of a bank that serves an item. Without a bank, `items_per_member` is 0. */
static inline int64_t operands_member(const operands *operands, int64_t item) {
    return operands->items_per_member ? operands->first_member + item / operands->items_per_member
                                      : 0;
}

/* The same input with `count` places of the output along a filter's axis. Nothing is copied. */
static inline operands operands_slice(operands operands, int axis, int64_t first, int64_t count) {
    operands.out = array_slice(operands.out, axis, first, count);
    operands.origin[axis] += first;
    return operands;
}

#endif
