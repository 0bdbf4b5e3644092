/* From the roots back, a launch takes arithmetic, a row sum, more arithmetic, a column sum, and the
 * arithmetic on what it loads. A path that lacks a row or a column has a copy in its place.
 * Whatever does not fit that order must be stored by an earlier launch.
 *
 * A border can move from a row sum to the loads because a column sum treats every column alike. The
 * same does not hold of two sums along one axis, so those are never fused. */
#include "graph/fused_sums.h"

#include "graph/weights.h"

/* What a value depends on, short of stored ones. */
enum { ON_CONSTANTS, ON_LOADS, ON_SUMS };

/* A node, as it lies under the outputs in one way. */
typedef struct placed_node {
    node_id id;
    sum_placement placement;
} placed_node;

/* A row or column sum: the node that it gives, and the value that it takes. */
typedef struct sum_ends {
    placed_node made, taken;
} sum_ends;

typedef struct fusion {
    const graph *graph;
    const node_id *roots;
    int root_count;
    int *dependence, *scratch;
    fused_program *program;
    fused_sums *sums;
    sum_ends rows[MOST_SUMS], columns[MOST_SUMS];
    node_id obstacle; /* to be stored first */
    bool is_full;
} fusion;

static bool is_root(const fusion *self, node_id id) {
    for (int k = 0; k < self->root_count; k++)
        if (self->roots[k] == id)
            return true;
    return false;
}

static bool is_same_placement(const sum_placement *a, const sum_placement *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static bool is_same_place(const placed_node *a, const placed_node *b) {
    return a->id == b->id && is_same_placement(&a->placement, &b->placement);
}

static const stencil *filter_of(const node *correlate) {
    return &correlate->correlate.weights->analysis.trimmed;
}

static void find_dependence(fusion *self, node_id last) {
    self->dependence[NO_NODE] = ON_CONSTANTS;
    for (node_id id = 1; id <= last; id++) {
        const node *value = &self->graph->nodes[id];
        int *found = &self->dependence[id];
        if ((value->is_stored && !is_root(self, id)) || node_is_load(value)) {
            *found = ON_LOADS;
            continue;
        }
        *found = value->kind == NODE_FUSED_SUM ? ON_SUMS : ON_CONSTANTS;
        for (int k = 0; k < MOST_ARGS; k++)
            *found = self->dependence[value->args[k]] > *found ? self->dependence[value->args[k]]
                                                               : *found;
    }
}

/* Marks, in the scratch, where the arithmetic of some values stops: at sums, and at loads. */
static const int *find_leaves(const fusion *self, const node_id *values, int count) {
    int *is_leaf = memset(self->scratch, 0, (size_t)self->graph->end * sizeof(int));
    for (int k = 0; k < count; k++)
        is_leaf[values[k]] = true;
    for (node_id id = self->graph->end - 1; id > NO_NODE; id--) {
        const node *value = &self->graph->nodes[id];
        if (!is_leaf[id] || self->dependence[id] == ON_LOADS || value->kind == NODE_FUSED_SUM)
            continue;
        is_leaf[id] = false;
        for (int k = 0; k < MOST_ARGS; k++)
            is_leaf[value->args[k]] = true;
    }
    return is_leaf;
}

/* ---- Placements ---- */

static sum_placement over_itself(const node *value) {
    sum_placement made;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        made.along[axis] = (axis_placement){0, 1, (int)value->extent[axis], NO_BORDER};
    return made;
}

static bool has_extents_of(const node *value, const sum_placement *placed) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (value->extent[axis] != placed->along[axis].extent)
            return false;
    return true;
}

static bool leaves_argument(const graph *graph, const node *correlate, int axis) {
    const struct axis_footprint *along = &correlate->footprint.along[axis];
    const int64_t last = along->start + along->step * (correlate->extent[axis] - 1);
    return along->start < along->before ||
           last + along->after >= graph_arg(graph, correlate, 0)->extent[axis];
}

/* A value that wraps round needs no border, since each of its loads does that. */
static placed_node argument_of(const graph *graph, const placed_node *made) {
    const node *correlate = &graph->nodes[made->id], *value = graph_arg(graph, correlate, 0);
    const footprint *footprint = &correlate->footprint;
    placed_node taken = {correlate->args[0], made->placement};
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        axis_placement *along = &taken.placement.along[axis];
        const int step = (int)footprint->along[axis].step;
        const bool wraps =
            footprint->border == CONV_BORDER_WRAP && value->periodic_axes >> axis & 1;
        along->start = (int)footprint->along[axis].start + step * along->start;
        along->step *= step;
        along->extent = (int)value->extent[axis];
        if (correlation_reaches(correlate, axis) && footprint->has_border && !wraps &&
            leaves_argument(graph, correlate, axis))
            along->border = (int)footprint->border;
    }
    return taken;
}

/* ---- Finding the sums ---- */

static void add_sum(fusion *self, sum_ends *ends, fused_sum *sums, int *count, sum_ends added,
                    const stencil *filter) {
    const int most = self->graph->real == CONV_F64 ? MOST_SUMS / 2 : MOST_SUMS;
    self->is_full |= *count == most;
    if (self->is_full)
        return;
    ends[*count] = added;
    sums[(*count)++] = (fused_sum){.filter = filter};
}

static bool is_row(const node *correlate) {
    return correlation_reaches(correlate, AXIS_X) && filter_of(correlate)->height == 1;
}

static void find_rows(fusion *self) {
    const sum_placement outputs = self->sums->placements[0];
    const int *is_leaf = find_leaves(self, self->roots, self->root_count);
    EACH_NODE (id, self->graph) {
        const node *value = &self->graph->nodes[id];
        if (!is_leaf[id] || self->dependence[id] != ON_SUMS)
            continue;
        if (!has_extents_of(value, &outputs))
            self->obstacle = id;
        const placed_node made = {id, outputs};
        add_sum(self, self->rows, self->sums->rows, &self->sums->row_count,
                (sum_ends){made, is_row(value) ? argument_of(self->graph, &made) : made},
                is_row(value) ? filter_of(value) : NULL);
    }
}

/* `middle` is the value that a row sum or a copy takes, which depends on this correlation. */
static void add_column(fusion *self, const placed_node *made, node_id middle, bool is_under_row) {
    const node *value = &self->graph->nodes[made->id];
    const int down = weights_stand_for_z(value->correlate.weights) ? AXIS_Z : AXIS_Y;
    if (is_under_row &&
        (correlation_reaches(value, AXIS_X) || !node_keeps_place(self->graph, value, AXIS_X)))
        self->obstacle = middle;
    else if (self->dependence[value->args[0]] == ON_SUMS)
        self->obstacle = value->args[0];
    else if (!has_extents_of(value, &made->placement) ||
             (self->sums->down && self->sums->down != down))
        self->obstacle = made->id;
    self->sums->down = down;
    add_sum(self, self->columns, self->sums->columns, &self->sums->column_count,
            (sum_ends){*made, argument_of(self->graph, made)}, filter_of(value));
}

static void find_columns(fusion *self, int row) {
    const placed_node *middle = &self->rows[row].taken;
    const int *is_leaf = find_leaves(self, &middle->id, 1);
    EACH_NODE (id, self->graph) {
        const placed_node made = {id, middle->placement};
        bool is_new = is_leaf[id];
        for (int k = 0; k < self->sums->column_count && is_new; k++)
            is_new = !is_same_place(&self->columns[k].made, &made);
        if (is_new && self->dependence[id] == ON_SUMS)
            add_column(self, &made, middle->id, self->sums->rows[row].filter != NULL);
        else if (is_new)
            add_sum(self, self->columns, self->sums->columns, &self->sums->column_count,
                    (sum_ends){made, made}, NULL);
    }
}

/* Sums of one value read the same export, which has the number of the last. */
static void share_sources(const sum_ends *ends, fused_sum *sums, int count) {
    for (int k = 0; k < count; k++)
        for (int later = k; later < count; later++)
            if (is_same_place(&ends[k].taken, &ends[later].taken))
                sums[k].source = later;
}

/* ---- Emitting the sections ---- */

/* The exports that lie in that way, and have not been emitted. Returns whether there are any. */
static bool gather_exports(const sum_ends *ends, const fused_sum *sums, int count, int first,
                           node_id exports[MOST_SUMS]) {
    bool is_new = true;
    for (int k = 0; k < count; k++) {
        const bool belongs =
            is_same_placement(&ends[k].taken.placement, &ends[first].taken.placement);
        exports[k] = belongs && sums[k].source == k ? ends[k].taken.id : NO_NODE;
        is_new &= !belongs || k >= first;
    }
    return is_new;
}

static bool has_zero_border(const sum_placement *placed) {
    bool found = false;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        found |= placed->along[axis].border == CONV_BORDER_ZERO;
    return found;
}

/* One for each placement. Sets the first view of each column sum's. */
static void emit_load_sections(fusion *self, int first_views[MOST_SUMS]) {
    fused_sums *sums = self->sums;
    for (int k = 0; k < sums->column_count && !self->is_full; k++) {
        const sum_placement *placed = &self->columns[k].taken.placement,
                            *first = &sums->placements[1];
        node_id exports[MOST_SUMS];
        if (!gather_exports(self->columns, sums->columns, sums->column_count, k, exports))
            continue;
        const int view = self->program->view_count;
        section loads = {exports, sums->column_count, .exports = true,
                         .zeroes_outside = has_zero_border(placed), .telling_view = view};
        self->is_full = sums->placement_count == MOST_PLACEMENTS ||
                        !program_append(self->graph, &loads, self->scratch, self->program) ||
                        self->program->view_count == view;
        if (self->is_full)
            return;
        for (int added = view; added < self->program->view_count; added++)
            sums->views[added].placement = sums->placement_count;
        sums->placements[sums->placement_count++] = *placed;
        self->is_full = placed->along[AXIS_X].step != first->along[AXIS_X].step ||
                        placed->along[sums->down].step != first->along[sums->down].step;
        for (int other = k; other < sums->column_count; other++)
            if (is_same_placement(&self->columns[other].taken.placement, placed))
                first_views[other] = view;
    }
}

static void emit_middle_sections(fusion *self, const int first_views[MOST_SUMS]) {
    const fused_sums *sums = self->sums;
    for (int k = 0; k < sums->row_count && !self->is_full; k++) {
        const sum_placement *placed = &self->rows[k].taken.placement;
        node_id exports[MOST_SUMS], imports[MOST_SUMS] = {0};
        if (!gather_exports(self->rows, sums->rows, sums->row_count, k, exports))
            continue;
        section middle = {exports,           sums->row_count,
                          imports,           sums->column_count,
                          .exports = true,   .zeroes_outside = has_zero_border(placed),
                          .telling_view = -1};
        for (int column = 0; column < sums->column_count; column++)
            if (is_same_placement(&self->columns[column].made.placement, placed)) {
                imports[column] = self->columns[column].made.id;
                middle.telling_view = first_views[column];
            }
        self->is_full = middle.telling_view < 0 ||
                        !program_append(self->graph, &middle, self->scratch, self->program);
    }
}

static void emit_sections(fusion *self) {
    fused_sums *sums = self->sums;
    const int *emitted = &self->program->code.instruction_count;
    int first_views[MOST_SUMS] = {0};
    emit_load_sections(self, first_views);
    sums->section_ends[LOAD_SECTION] = *emitted;
    emit_middle_sections(self, first_views);
    sums->section_ends[MIDDLE_SECTION] = *emitted;
    node_id imports[MOST_SUMS];
    for (int k = 0; k < sums->row_count; k++)
        imports[k] = self->rows[k].made.id;
    const section stores = {
        self->roots, self->root_count, imports, sums->row_count, false, false, 0};
    self->is_full =
        self->is_full || !program_append(self->graph, &stores, self->scratch, self->program);
    sums->section_ends[STORE_SECTION] = *emitted;
}

/* ---- Sharing loads ---- */

/* How many rows further down a view reads the same samples as another; or -1. */
static int shift_between(const fusion *self, int from, int to) {
    const fused_sums *sums = self->sums;
    const struct view_source *a = &self->program->views[from], *b = &self->program->views[to];
    const int placed = sums->views[from].placement, down = sums->down;
    if (!a->convert || !b->convert || a->array != b->array || a->channel != b->channel ||
        a->channels != b->channels || a->part != b->part || placed == OUTPUTS_OWN ||
        placed != sums->views[to].placement ||
        sums->placements[placed].along[down].border != NO_BORDER || sums->views[from].repeats)
        return -1;
    node moved = self->graph->nodes[a->convert];
    const node *wanted = &self->graph->nodes[b->convert];
    const int64_t shift = wanted->footprint.along[down].start - moved.footprint.along[down].start;
    moved.footprint.along[down].start += shift;
    const bool is_same =
        moved.footprint.along[down].step == 1 && nodes_have_one_footprint(&moved, wanted);
    return is_same && shift >= 0 && shift <= LONGEST_SHIFT ? (int)shift : -1;
}

/* Differences read an array at neighbouring rows, which one thread walks down anyway. */
static void share_loads(fusion *self) {
    fused_sums *sums = self->sums;
    for (int view = 0; view < self->program->view_count; view++) {
        const struct view_source *own = &self->program->views[view];
        const node *value = &self->graph->nodes[own->convert ? own->convert : own->array];
        const sum_placement *placed = &sums->placements[sums->views[view].placement];
        sums->views[view].source = view;
        sums->views[view].repeats = value->extent[sums->down] != placed->along[sums->down].extent;
        if (value->extent[AXIS_X] != placed->along[AXIS_X].extent && !has_zero_border(placed) &&
            self->program->code.formats[view] & STAYS_INSIDE)
            sums->one_column_views |= 1u << view;
    }
    for (int view = 0; view < self->program->load_count; view++)
        for (int other = 0; other < self->program->load_count; other++)
            if (shift_between(self, other, view) > sums->views[view].shift) {
                sums->views[view].source = other;
                sums->views[view].shift = shift_between(self, other, view);
            }
    /* A source must load for itself. */
    for (int view = 0; view < self->program->load_count; view++)
        if (sums->views[sums->views[view].source].shift > 0) {
            sums->views[view].source = view;
            sums->views[view].shift = 0;
        }
}

/* ---- The whole ---- */

/* Makes a launch smaller by one sum, or by all that a lone sum takes. */
static node_id node_to_store(const fusion *self) {
    const node_id sum = self->rows[self->sums->row_count / 2].made.id;
    return is_root(self, sum) ? self->graph->nodes[sum].args[0] : sum;
}

/* The fused kernel has no loads for adjoints. */
static node_id adjoint_among_views(const fusion *self) {
    for (int k = 0; k < self->program->view_count; k++) {
        const node_id convert = self->program->views[k].convert;
        if (convert && node_is_adjoint(&self->graph->nodes[convert]))
            return convert;
    }
    return NO_NODE;
}

node_id fused_compile(const graph *graph, const node_id *roots, int root_count, int *scratch,
                      fused_program *program) {
    const node_id last = roots[root_count - 1];
    fusion self = {graph,
                   roots,
                   root_count,
                   scratch + 2 * (size_t)graph->end,
                   scratch,
                   program,
                   .sums = &program->sums};
    find_dependence(&self, last);
    bool has_sums = false;
    for (int k = 0; k < root_count; k++)
        has_sums |= self.dependence[roots[k]] == ON_SUMS;
    if (!has_sums)
        return program_compile(graph, roots, root_count, scratch, program);

    program_begin(graph, last, program);
    fused_sums *sums = self.sums;
    sums->placements[sums->placement_count++] = over_itself(&graph->nodes[last]);
    find_rows(&self);
    for (int row = 0; row < sums->row_count && !self.obstacle; row++)
        find_columns(&self, row);
    if (self.obstacle)
        return self.obstacle;
    sums->down = sums->down ? sums->down : AXIS_Y;
    share_sources(self.rows, sums->rows, sums->row_count);
    share_sources(self.columns, sums->columns, sums->column_count);
    emit_sections(&self);
    if (self.is_full)
        return node_to_store(&self);
    share_loads(&self);
    return adjoint_among_views(&self);
}
