/* A graph as text, for people. */
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "graph/program.h"
#include "graph/weights.h"

typedef struct line {
    char text[200];
} line;

__attribute__((format(printf, 2, 3))) static void append(line *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
}

static void append_call(line *to, const node *shown) {
#define OPERATION_NAME(name, ...) [OP_##name] = #name,
    static const char *const operations[OP_COUNT] = {ARITHMETIC_OPERATIONS(OPERATION_NAME)};
    static const char *const kinds[NODE_KINDS] = {
        [NODE_INPUT] = "input",         [NODE_CONSTANT] = "parameter",
        [NODE_CONVERT] = "convert",     [NODE_PAIR] = "pair",
        [NODE_CORRELATE] = "correlate", [NODE_ENCODE] = "encode",
        [NODE_UPSAMPLE] = "upsample",   [NODE_FOLD] = "fold",
        [NODE_FUSED_SUM] = "sum",       [NODE_CORRELATE_ARRAYS] = "correlate_arrays"};
    const char *name =
        shown->kind == NODE_ARITHMETIC ? operations[shown->operation] : kinds[shown->kind];
    for (; *name; name++)
        append(to, "%c", tolower(*name));
}

static void append_args(line *to, const graph *graph, const node *shown) {
    for (int k = 0, count = 0; k < MOST_ARGS; k++) {
        const node *arg = graph_arg(graph, shown, k);
        if (node_is_number(arg))
            append(to, "%s%g", count++ ? ", " : " ", arg->constant.value);
        else if (shown->args[k])
            append(to, "%s%%%d", count++ ? ", " : " ", shown->args[k]);
    }
}

static void append_correlation(line *to, const correlation *own) {
    const int *size = (own->weights ? own->weights->filter : own->filter)->size;
    bool is_turned = own->weights && weights_stand_for_z(own->weights);
    append(to, " by %dx%dx%d", size[AXIS_X], size[is_turned ? AXIS_Z : AXIS_Y],
           size[is_turned ? AXIS_Y : AXIS_Z]);
    if (own->scale != 1 || own->bias != 0 || own->absolute)
        append(to, ", scale %g%s, bias %g", own->scale, own->absolute ? ", absolute" : "",
               own->bias);
    if (own->alpha != ALPHA_ABSENT)
        append(to, ", with alpha");
    if (own->kernel)
        append(to, ", kernel %s", own->kernel->variant->name);
}

static void append_conversion(line *to, const graph *graph, const node *shown) {
    const node *source = graph_arg(graph, shown, 0);
    if (source->is_pair)
        append(to, ", part %d", shown->convert.part);
    if (shown->extent[AXIS_CHANNEL] != source->extent[AXIS_CHANNEL])
        append(to, ", %" PRId64 " from channel %" PRId64, shown->extent[AXIS_CHANNEL],
               shown->convert.channel);
    if (!isnan(shown->convert.nodata))
        append(to, ", nodata %g", shown->convert.nodata);
    if (shown->footprint.has_border)
        append(to, ", with its border");
}

void graph_print(const graph *graph, conv_log_fn *log, void *user) {
    EACH_NODE (id, graph) {
        const node *shown = &graph->nodes[id];
        if (node_is_number(shown))
            continue;
        line text = {""};
        append(&text, "  %%%d = ", id);
        append_call(&text, shown);
        append_args(&text, graph, shown);
        if (node_is_filter(shown))
            append_correlation(&text, &shown->correlate);
        if (shown->kind == NODE_CONVERT)
            append_conversion(&text, graph, shown);
        if (shown->kind == NODE_INPUT || shown->result || shown->stage)
            append(&text, ": %s %" PRId64 "x%" PRId64 "x%" PRId64, type_name(shown->type),
                   shown->extent[AXIS_X], shown->extent[AXIS_Y], shown->extent[AXIS_Z]);
        if (shown->program)
            append(&text, "; a program of %d instructions", shown->program->code.instruction_count);
        log(user, text.text);
    }
}
