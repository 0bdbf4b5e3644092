#include "evaluate.h"

#include "../check.h"
#include "base/numbers.h"
#include "core/border.h"
#include "graph/weights.h"

/* The second is for the weights of a pair. */
typedef struct value {
    array parts[2];
} value;

bool next_place(int64_t place[AXES], const int64_t size[AXES]) {
    for (int axis = 0; axis < AXES; place[axis++] = 0)
        if (++place[axis] < size[axis])
            return true;
    return false;
}

static char *address_of(const array *view, const int64_t place[AXES]) {
    char *at = (char *)view->base + view->offset;
    for (int axis = 0; axis < AXES; axis++)
        at += view->size[axis] > 1 ? place[axis] * view->strides[axis] : 0;
    return at;
}

double sample_at(const array *view, const int64_t place[AXES]) {
    return sample_load(address_of(view, place), view->type, 0);
}

/* A border that a pass has moved to an earlier node still defines what lies outside. */
static double through_footprint(const node *user, const array *from, const int64_t place[AXES],
                                const int64_t shift[FILTER_AXES], double outside) {
    int64_t at[AXES];
    memcpy(at, place, sizeof at);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const struct axis_footprint *along = &user->footprint.along[axis];
        at[axis] =
            border_fold(user->footprint.border,
                        along->start + along->step * place[axis] + shift[axis], from->size[axis]);
        if (at[axis] == OUTSIDE)
            return outside;
    }
    return sample_at(from, at);
}

static double correlate_at(const node *user, const array *from, const int64_t place[AXES]) {
    const correlation *own = &user->correlate;
    const conv_filter *filter = own->weights ? own->weights->filter : own->filter;
    const bool is_turned = own->weights && weights_stand_for_z(own->weights);
    const int64_t size[AXES] = {filter->size[0], filter->size[1], filter->size[2], 1, 1};
    const int terms = filter->weights ? 1 : filter->term_count;
    double total = 0;
    for (const term *part = filter->terms; part < filter->terms + terms; part++) {
        double sum = 0;
        int64_t tap[AXES] = {0}, count = 0;
        do {
            int64_t shift[FILTER_AXES];
            for (int axis = 0; axis < FILTER_AXES; axis++)
                shift[is_turned && axis != AXIS_X ? 3 - axis : axis] =
                    tap[axis] - filter->anchor[axis];
            double weight = filter->weights ? filter->weights[count++]
                                            : part->gain * part->lines[0][tap[0]] *
                                                  part->lines[1][tap[1]] * part->lines[2][tap[2]];
            sum += weight * through_footprint(user, from, place, shift, 0);
        } while (next_place(tap, size));
        total = filter->magnitude ? hypot(total, sum) : total + sum;
    }
    return (own->absolute ? fabs(own->scale * total) : own->scale * total) + own->bias;
}

static double calculate(int operation, double a, double b, double c) {
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE_OR:
        return b == 0 ? c : a / b;
    case OP_SCALE:
        return a * b + c;
    case OP_SCALE_ABSOLUTE:
        return fabs(a * b) + c;
    case OP_MINIMUM:
        return fmin(a, b);
    case OP_MAXIMUM:
        return fmax(a, b);
    default:
        CHECK(operation == OP_HYPOT);
        return hypot(hypot(a, b), c);
    }
}

static double node_at(const node *user, const value *values, const array *inputs, int part,
                      const int64_t place[AXES]) {
    const value *first = &values[user->args[0]];
    if (user->kind == NODE_INPUT)
        return sample_at(&inputs[user->input], place);
    if (user->kind == NODE_CONSTANT)
        return user->constant.value;
    if (node_is_filter(user))
        return correlate_at(user, &first->parts[part], place);
    if (user->kind == NODE_CONVERT) {
        array channels = array_slice(first->parts[user->convert.part], AXIS_CHANNEL,
                                     user->convert.channel, user->extent[AXIS_CHANNEL]);
        return through_footprint(user, &channels, place, (int64_t[FILTER_AXES]){0},
                                 user->convert.outside);
    }
    double args[MOST_ARGS] = {0};
    for (int k = 0; k < MOST_ARGS && user->args[k]; k++)
        args[k] = sample_at(values[user->args[k]].parts, place);
    return user->kind == NODE_ARITHMETIC ? calculate(user->operation, args[0], args[1], args[2])
                                         : args[part];
}

double evaluate_graph(const graph *graph, const array *inputs, array *results) {
    value *values = calloc((size_t)graph->end, sizeof *values);
    CHECK(values);
    double largest = 0;
    EACH_NODE (id, graph) {
        const node *user = &graph->nodes[id];
        for (int part = 0; part <= user->is_pair; part++) {
            array *made = &values[id].parts[part];
            made->type = CONV_F64;
            memcpy(made->size, user->extent, sizeof made->size);
            CHECK_OK(array_allocate(made, &error));
            int64_t place[AXES] = {0};
            do {
                double sample = node_at(user, values, inputs, part, place);
                *(double *)address_of(made, place) = sample;
                largest = fmax(largest, fabs(sample));
            } while (next_place(place, made->size));
        }
    }
    EACH_NODE (id, graph) {
        if (graph->nodes[id].result)
            results[graph->nodes[id].result - 1] = values[id].parts[0];
        else
            free(values[id].parts[0].base);
        free(values[id].parts[1].base);
    }
    free(values);
    return largest;
}
