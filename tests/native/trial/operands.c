#include "operands.h"

#include <stdlib.h>

#include "../random.h"
#include "base/numbers.h"
#include "samples.h"

typedef enum output_mode { SAME, VALID, FULL, PART, OUTPUT_MODES } output_mode;

static void draw_extents(uint64_t *random, const conv_filter *filter, size_class size, array *in) {
    if (size == LARGE) {
        in->width = random_int(random, 500, 1100);
        in->height = filter->size[AXIS_Y] + random_int(random, 100, 150);
    } else if (size == TINY) {
        in->width = random_int(random, 1, one_in(random, 3) ? 40 : 6);
        in->height = random_int(random, 1, one_in(random, 3) ? 40 : 6);
    } else {
        in->width = random_int(random, 1, one_in(random, 4) ? 1300 : 200);
        in->height = random_int(random, 1, one_in(random, 4) ? 400 : 80);
    }
    bool is_deep = filter->size[AXIS_Z] > 1;
    in->depth = is_deep || one_in(random, 5) ? random_int(random, 1, is_deep ? 12 : 3) : 1;
    in->items = one_in(random, 4) ? random_int(random, 2, size == TINY ? 40 : 4) : 1;
}

static void draw_members(uint64_t *random, int members, operands *operands) {
    operands->first_member = one_in(random, 2) ? 0 : random_int(random, 0, members - 1);
    operands->items_per_member = one_in(random, 2) ? 1 : random_int(random, 2, 3);
    operands->in.items = (members - operands->first_member) * operands->items_per_member;
}

static void shrink_to(array *in, int64_t most_samples) {
    while (array_samples(in) > most_samples && in->width * in->height > 1) {
        int64_t *side = in->height == 1 || in->width > 4 * in->height ? &in->width : &in->height;
        *side = divide_up(*side, 2);
    }
}

static void place_output(uint64_t *random, const conv_filter *filter, output_mode mode, int axis,
                         operands *operands) {
    int extent = (int)operands->in.size[axis], side = filter->size[axis],
        anchor = filter->anchor[axis];
    int first = 0, count = extent;
    if (mode == VALID && extent >= side) {
        first = anchor;
        count = extent - side + 1;
    } else if (mode == FULL) {
        first = anchor - side + 1;
        count = extent + side - 1;
    } else if (mode == PART) {
        first = random_int(random, 0, extent - 1);
        count = random_int(random, 1, extent - first);
    }
    operands->origin[axis] = first;
    operands->out.size[axis] = count;
}

operands draw_operands(trial *trial, size_class size, int64_t most_samples) {
    uint64_t *random = &trial->random;
    const problem *problem = &trial->problem;
    operands operands = {.in = {.type = problem->in_type, .channels = problem->channels}};
    draw_extents(random, trial->filter, size, &operands.in);
    if (trial->filter->members > 1)
        draw_members(random, (int)trial->filter->members, &operands);
    shrink_to(&operands.in, most_samples);
    operands.out = operands.in;
    operands.out.type = problem->out_type;
    output_mode mode =
        one_in(random, 3) ? SAME : (output_mode)random_int(random, 0, OUTPUT_MODES - 1);
    for (int axis = 0; axis < (problem->filter->trimmed.depth > 1 ? FILTER_AXES : AXIS_Z); axis++) {
        int64_t grown = array_samples(&operands.out) / operands.out.size[axis] *
                        (operands.out.size[axis] + trial->filter->size[axis] - 1);
        bool may_grow = problem->alpha == ALPHA_ABSENT && grown <= 2 * most_samples;
        place_output(random, trial->filter, mode == FULL && !may_grow ? SAME : mode, axis,
                     &operands);
    }
    array_pack(&operands.in, 1);
    array_pack(&operands.out, 1);
    return operands;
}

filled_operands fill_operands(trial *trial, operands shape, bool aligned) {
    uint64_t *random = &trial->random;
    filled_operands filled = {.operands = shape};
    filled.in = guarded_create(random, &shape.in, aligned);
    filled.out = guarded_create(random, &shape.out, aligned || one_in(random, 4));
    if (shape.items_per_member && one_in(random, 3))
        filled.in.view.item_stride = 0; /* one image under all of a bank */
    filled.operands.in = filled.in.view;
    filled.operands.out = filled.out.view;
    last_channel last = trial->problem.alpha == ALPHA_ABSENT ? COLOUR : ALPHA;
    draw_samples(random, &filled.operands.in, trial->problem.divided_later ? SHARE : last);
    return filled;
}

void release_operands(filled_operands *filled) {
    free(filled->in.view.base);
    free(filled->out.view.base);
}
