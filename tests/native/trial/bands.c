#include "bands.h"

#include <stdlib.h>

#include "../random.h"
#include "base/numbers.h"
#include "samples.h"

typedef enum placing { SAME, VALID, FULL, PART, PLACINGS } placing;

static void draw_extents(uint64_t *random, const conv_filter *filter, band_size size, array *in) {
    if (size == SPACIOUS) {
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

static void place_output(uint64_t *random, const conv_filter *filter, placing how, int axis,
                         operands *operands) {
    int extent = (int)operands->in.size[axis], side = filter->size[axis],
        anchor = filter->anchor[axis];
    int first = 0, count = extent;
    if (how == VALID && extent >= side) {
        first = anchor;
        count = extent - side + 1;
    } else if (how == FULL) {
        first = anchor - side + 1;
        count = extent + side - 1;
    } else if (how == PART) {
        first = random_int(random, 0, extent - 1);
        count = random_int(random, 1, extent - first);
    }
    operands->origin[axis] = first;
    operands->out.size[axis] = count;
}

operands band_draw_shape(trial *test, band_size size, int64_t most_samples) {
    uint64_t *random = &test->random;
    const problem *problem = &test->problem;
    operands operands = {.in = {.type = problem->in_type, .channels = problem->channels}};
    draw_extents(random, test->filter, size, &operands.in);
    if (test->filter->members > 1)
        draw_members(random, (int)test->filter->members, &operands);
    shrink_to(&operands.in, most_samples);
    operands.out = operands.in;
    operands.out.type = problem->out_type;
    placing how = one_in(random, 3) ? SAME : (placing)random_int(random, 0, PLACINGS - 1);
    for (int axis = 0; axis < (problem->filter->trimmed.depth > 1 ? FILTER_AXES : AXIS_Z); axis++) {
        int64_t grown = array_samples(&operands.out) / operands.out.size[axis] *
                        (operands.out.size[axis] + test->filter->size[axis] - 1);
        bool may_grow = problem->alpha == ALPHA_ABSENT && grown <= 2 * most_samples;
        place_output(random, test->filter, how == FULL && !may_grow ? SAME : how, axis, &operands);
    }
    array_pack(&operands.in, 1);
    array_pack(&operands.out, 1);
    return operands;
}

trial_band band_fill(trial *test, operands shape, bool aligned) {
    uint64_t *random = &test->random;
    trial_band made = {.operands = shape};
    made.in = guarded_create(random, &shape.in, aligned);
    made.out = guarded_create(random, &shape.out, aligned || one_in(random, 4));
    if (shape.items_per_member && one_in(random, 3))
        made.in.view.item_stride = 0; /* one image under all of a bank */
    made.operands.in = made.in.view;
    made.operands.out = made.out.view;
    last_channel last = test->problem.alpha == ALPHA_ABSENT ? COLOUR : ALPHA;
    draw_samples(random, &made.operands.in, test->problem.divided_later ? SHARE : last);
    return made;
}

void band_release(trial_band *filled) {
    free(filled->in.view.base);
    free(filled->out.view.base);
}
