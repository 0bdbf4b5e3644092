#include "graph/program.h"

#include <assert.h>

typedef struct compiler {
    const graph *graph;
    fused_program *program;
    const section *section;
    int *uses_left, *registers; /* of each node */
    uint64_t busy;              /* variables, as bits */
    bool is_full;
} compiler;

static int index_among(const node_id *list, int count, node_id id) {
    for (int k = 0; k < count; k++)
        if (list[k] == id)
            return k;
    return -1;
}

static int import_number(const compiler *self, node_id id) {
    return index_among(self->section->imports, self->section->import_count, id);
}

static bool is_loaded(const compiler *self, node_id id) {
    const section *own = self->section;
    return self->graph->nodes[id].is_stored &&
           (own->exports || index_among(own->roots, own->root_count, id) < 0);
}

/* Whether the program works it out from its arguments. */
static bool is_calculated(const compiler *self, node_id id) {
    return !is_loaded(self, id) && !node_is_load(&self->graph->nodes[id]) &&
           import_number(self, id) < 0;
}

static bool serves_all_channels(const compiler *self, node_id id) {
    return self->graph->nodes[id].extent[AXIS_CHANNEL] < self->program->channels;
}

/* ---- Room in the program. Past its limits these give 0, and set `is_full`. ---- */

static int take(compiler *self, int *count, int most) {
    self->is_full |= *count == most;
    return *count == most ? 0 : (*count)++;
}

static int add_constant(compiler *self, double value, int parameter) {
    int index = take(self, &self->program->code.constant_count, MOST_CONSTANTS);
    self->program->constants[index] = (struct constant_source){value, parameter};
    return MOST_VARIABLES + index;
}

static int add_view(compiler *self, struct view_source view, int format) {
    int index = take(self, &self->program->view_count, MOST_VIEWS);
    self->program->views[index] = view;
    self->program->code.formats[index] =
        pointwise_type(self->graph->nodes[view.array].type) | format;
    return index;
}

static int add_variable(compiler *self) {
    int index = __builtin_ctzll(~self->busy);
    self->is_full |= index >= MOST_VARIABLES;
    self->busy |= UINT64_C(1) << index % MOST_VARIABLES;
    return index % MOST_VARIABLES;
}

static void emit(compiler *self, int operation, int value, int a, int b, int c, bool once) {
    const unsigned fields[] = {operation, value, a, b, c, once};
    unsigned instruction = 0;
    for (int field = 0; field <= FIELD_ONCE; field++)
        instruction |= fields[field] << field * FIELD_BITS;
    pointwise_program *code = &self->program->code;
    code->instructions[take(self, &code->instruction_count, MOST_INSTRUCTIONS)] = instruction;
}

/* ---- Values ---- */

/* The numbers that an adjoint's load takes. Returns the first one's register. */
static int add_adjoint_numbers(compiler *self, const node *value) {
    const int first = MOST_VARIABLES + self->program->code.constant_count;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const struct axis_footprint *along = &value->footprint.along[axis];
        add_constant(self, (double)(value->kind == NODE_FOLD ? along->before : along->step), 0);
        if (value->kind == NODE_FOLD)
            add_constant(self, (double)along->after, 0);
    }
    return first;
}

/* A border that wraps may ask the values before it for places outside. */
static bool wraps_after(const graph *graph, node_id id) {
    for (const node *later = graph->nodes + id + 1; later < graph->nodes + graph->end; later++)
        if (later->footprint.has_border && later->footprint.border == CONV_BORDER_WRAP)
            return true;
    return false;
}

static void emit_load(compiler *self, node_id id) {
    const node *value = &self->graph->nodes[id];
    struct view_source view = {id, .channels = value->extent[AXIS_CHANNEL]};
    int border = CONV_BORDER_WRAP, format = 0, nodata = 0, outside = 0;
    if (!is_loaded(self, id) && node_is_adjoint(value)) {
        view = (struct view_source){value->args[0], id, .channels = view.channels};
        border = value->footprint.border;
        format = value->kind == NODE_FOLD ? FOLDS : UPSAMPLES;
        nodata = add_adjoint_numbers(self, value);
    } else if (!is_loaded(self, id)) {
        view = (struct view_source){value->args[0], id, value->convert.channel, view.channels,
                                    value->convert.part};
        border = value->footprint.border;
        if (border == CONV_BORDER_CONSTANT)
            outside = add_constant(self, value->convert.outside, 0);
        if (!isnan(value->convert.nodata)) {
            format = HAS_NODATA;
            conv_type type = self->graph->nodes[view.array].type;
            nodata = add_constant(self, type_round_float(type, value->convert.nodata), 0);
        }
    }
    if ((!view.convert || !value->footprint.has_border) && !wraps_after(self->graph, id))
        format |= STAYS_INSIDE;
    self->registers[id] = add_variable(self);
    emit(self, OP_LOAD, self->registers[id], add_view(self, view, format | border << BORDER_SHIFT),
         nodata, outside, serves_all_channels(self, id));
}

/* A value that serves all channels keeps its register if any one channel reads it. */
static void emit_arithmetic(compiler *self, node_id id) {
    const node *value = &self->graph->nodes[id];
    const node_id *args = value->args;
    const bool once = serves_all_channels(self, id);
    int *registers = self->registers;
    registers[id] = add_variable(self);
    emit(self, value->operation, registers[id], registers[args[0]], registers[args[1]],
         registers[args[2]], once);
    for (int k = 0; k < MOST_ARGS && args[k]; k++)
        if (serves_all_channels(self, args[k]) == once && --self->uses_left[args[k]] == 0 &&
            registers[args[k]] < MOST_VARIABLES)
            self->busy &= ~(UINT64_C(1) << registers[args[k]]);
}

static void emit_value(compiler *self, node_id id) {
    const node *value = &self->graph->nodes[id];
    if (import_number(self, id) >= 0)
        emit(self, OP_IMPORT, self->registers[id] = add_variable(self), import_number(self, id), 0,
             0, false);
    else if (!is_calculated(self, id))
        emit_load(self, id);
    else if (value->kind == NODE_CONSTANT)
        self->registers[id] = add_constant(self, value->constant.value, value->constant.parameter);
    else if (value->kind == NODE_ARITHMETIC)
        emit_arithmetic(self, id);
}

/* ---- Stores ---- */

/* The next value of the type on that side, or on the other where the type ends. */
static double beside(conv_type type, double value, int side) {
    const type_facts *facts = facts_of(type);
    return type_next(type, value,
                     value == (side < 0 ? facts->lowest : facts->highest) ? -side : side);
}

static void emit_encoding(compiler *self, node_id id) {
    const node *encode = &self->graph->nodes[id];
    const encoding *as = &encode->encode.as;
    const int64_t channels = self->program->channels;
    const int *registers = self->registers;
    double for_nan = type_is_float(as->type) && as->alpha != CONV_ALPHA_MASK ? NAN : 0;
    if (as->has_nodata)
        for_nan = type_round_float(as->type, as->nodata);
    int nodata = add_constant(self, for_nan, 0), format = REPLACES_NAN;
    if (as->has_nodata && !isnan(for_nan)) {
        add_constant(self, beside(as->type, for_nan, -1), 0);
        add_constant(self, beside(as->type, for_nan, 1), 0);
        format |= HAS_NODATA;
    }
    int counting = COUNTS_CLAMPED | (encode->encode.nan_is_missing ? 0 : COUNTS_NAN);
    int view = add_view(self, (struct view_source){id, .channels = channels}, format | counting);
    emit(self, OP_STORE, registers[encode->args[0]], view,
         encode->args[2] ? registers[encode->args[2]] : nodata, nodata, false);
    if (!encode->args[1])
        return;
    view = add_view(self, (struct view_source){id, .channel = channels, .channels = 1},
                    as->alpha == CONV_ALPHA_MASK ? REPLACES_NAN | STORES_LEAST : format);
    emit(self, OP_STORE, registers[encode->args[1]], view, nodata, nodata,
         serves_all_channels(self, encode->args[1]));
}

static void emit_store(compiler *self, node_id id) {
    const node *root = &self->graph->nodes[id];
    if (root->kind == NODE_ENCODE) {
        emit_encoding(self, id);
        return;
    }
    for (int part = 0; part <= root->is_pair; part++) {
        struct view_source view = {id, .channels = self->program->channels, .part = part};
        emit(self, OP_STORE, self->registers[root->is_pair ? root->args[part] : id],
             add_view(self, view, 0), 0, 0, false);
    }
}

/* ---- The whole ---- */

/* Returns the last root. */
static node_id count_uses(const compiler *self) {
    const section *own = self->section;
    node_id last = NO_NODE;
    for (int k = 0; k < own->root_count; k++)
        last = own->roots[k] > last ? own->roots[k] : last;
    memset(self->uses_left, 0, ((size_t)last + 1) * sizeof(int));
    for (int k = 0; k < own->root_count; k++)
        self->uses_left[own->roots[k]] = 1;
    for (node_id id = last; id > NO_NODE; id--)
        for (int k = 0; k < MOST_ARGS && self->uses_left[id] && is_calculated(self, id); k++)
            self->uses_left[self->graph->nodes[id].args[k]]++;
    return last;
}

void program_begin(const graph *graph, node_id shape, fused_program *program) {
    const node *value = &graph->nodes[shape];
    *program = (fused_program){.code.is_precise = graph->real == CONV_F64,
                               .channels = value->extent[AXIS_CHANNEL] -
                                           (value->kind == NODE_ENCODE && value->args[1])};
}

/* Every load comes before every store, so a result may lie on an input that it alone reads. */
bool program_append(const graph *graph, const section *added, int *scratch,
                    fused_program *program) {
    compiler self = {graph, program, added, scratch, scratch + graph->end, 0, false};
    const node_id last = count_uses(&self);
    self.registers[NO_NODE] = 0;
    /* What serves all channels comes first, so that no later channel overwrites it. */
    for (int once = 1; once >= 0; once--)
        for (node_id id = 1; id <= last; id++)
            if (self.uses_left[id] && serves_all_channels(&self, id) == once)
                emit_value(&self, id);
    program->load_count = program->view_count;
    for (int k = 0; k < added->root_count; k++) {
        if (!added->exports)
            emit_store(&self, added->roots[k]);
        else if (added->roots[k])
            emit(&self, OP_EXPORT, self.registers[added->roots[k]], k, added->telling_view,
                 added->zeroes_outside, false);
    }
    return !self.is_full;
}

/* Storing it leaves about half of the work on each side. */
static node_id middle_node(const compiler *self) {
    const node_id last = count_uses(self);
    int count = 0;
    for (node_id id = 1; id < last; id++) {
        const node *value = &self->graph->nodes[id];
        self->registers[count] = id;
        count += self->uses_left[id] && !value->is_stored && value->kind != NODE_CONSTANT;
    }
    assert(count > 0 || self->section->root_count > 1);
    return count ? self->registers[count / 2] : last;
}

node_id program_compile(const graph *graph, const node_id *roots, int root_count, int *scratch,
                        fused_program *program) {
    const section whole = {.roots = roots, .root_count = root_count};
    program_begin(graph, roots[root_count - 1], program);
    if (program_append(graph, &whole, scratch, program))
        return NO_NODE;
    return middle_node(
        &(compiler){graph, program, &whole, scratch, scratch + graph->end, 0, false});
}

bool launch_uses(const node *launch, node_id stored) {
    for (int k = 0; launch->program && k < launch->program->view_count; k++)
        if (launch->program->views[k].array == stored)
            return true;
    return node_has_kernel(launch) && (launch->args[0] == stored || launch->args[1] == stored);
}
