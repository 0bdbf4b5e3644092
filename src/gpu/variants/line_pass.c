#include "gpu/variants/line_pass.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

static bool is_flat(const stencil *line) {
    for (int64_t k = 1; k < stencil_volume(line); k++)
        if (stencil_weight(line, k) != stencil_weight(line, 0))
            return false;
    return true;
}

/* One node serves a flat line exactly: a block's moment is its sum. So a box of any size takes
 * nearly constant time, in doubles and whole numbers too, and subtracts nothing. */
static multipole_size size_by_blocks(const problem *problem, const stencil *line,
                                     multipole_fit fit) {
    if (stencil_volume(line) >= 2 * (int64_t)SHORT_BLOCK && is_flat(line) &&
        stencil_weight(line, 0) != 0)
        return (multipole_size){SHORT_BLOCK, 1};
    return problem_divides(problem) ? fit.to_divide : fit.to_sum;
}

static line_pass pass_along(const problem *problem, const stencil *line, multipole_fit fit,
                            bool by_blocks) {
    multipole_size size = by_blocks ? size_by_blocks(problem, line, fit) : (multipole_size){0};
    return (line_pass){*problem, line, (int)stencil_volume(line), line->anchor_x + line->anchor_y,
                       .size = size.nodes ? size : (multipole_size){SHORT_BLOCK, 0}};
}

int line_passes_for(const problem *problem, bool by_blocks, line_pass passes[2]) {
    const product *lines = problem->filter->terms;
    passes[0] = pass_along(problem, &lines->column, lines->column_fit, by_blocks);
    const double margin = by_blocks ? ones_margin(problem, ADDITIONS_LIKE_A_TRANSFORM)
                                    : ones_margin_by_lines(problem);
    if (lines->row.width == 1 && stencil_weight(&lines->row, 0) == 1) {
        passes[0].ones_margin = margin;
        return 1;
    }
    passes[1] = pass_along(problem, &lines->row, lines->row_fit, by_blocks);
    passes[1].ones_margin = margin;
    passes[0].transposes = passes[1].transposes = true;
    passes[1].problem.in_type = gpu_real_type(problem);
    passes[0].problem = (struct problem){.border = problem->border,
                                         .in_type = problem->in_type,
                                         .out_type = gpu_real_type(problem),
                                         .channels = problem->channels,
                                         .scale = 1};
    return 2;
}

/* The kernel's arrays cannot be empty. */
static int kernel_nodes(const line_pass *pass) {
    return (int)max64(pass->size.nodes, 1);
}

program_spec line_spec(const line_pass *pass) {
    program_spec spec = {
        .functions = {"filter_columns", pass->size.nodes ? "find_moments" : NULL, "find_locals"},
        .files = {lines_source}};
    design_define_format(&spec, &pass->problem, pass->ones_margin);
    spec_define(&spec, "HAS_FAR_BLOCKS", pass->size.nodes > 0);
    spec_define(&spec, "BLOCK", pass->size.block);
    spec_define(&spec, "NODES", kernel_nodes(pass));
    spec_define(&spec, "TRANSPOSES", pass->transposes);
    return spec;
}

/* Where the parts of a table start, in reals. Its first two blocks are the line's ends. */
typedef struct table_layout {
    int64_t basis, couplings, coupling_pitch, weights, end;
} table_layout;

static table_layout lay_out_table(const line_pass *pass) {
    const int64_t block = pass->size.block, nodes = kernel_nodes(pass);
    table_layout at = {2 * block, (2 + nodes) * block,
                       .coupling_pitch = round_up(nodes * nodes, gpu_lanes(&pass->problem))};
    at.weights = at.couplings + line_far_blocks(pass) * at.coupling_pitch;
    at.end = at.weights + pass->length + block;
    return at;
}

static void write_table(const line_pass *pass, table_layout at, void *zeros) {
    const conv_type real = gpu_real_type(&pass->problem);
    const int block = pass->size.block;
    for (int k = 0; k < pass->length; k++)
        sample_store(zeros, real, at.weights + k, stencil_weight(pass->line, k));
    for (int k = 0; k < block && pass->size.nodes; k++) {
        sample_store(zeros, real, k, stencil_weight(pass->line, k));
        sample_store(zeros, real, block + k, stencil_weight(pass->line, pass->length - block + k));
    }
    if (pass->size.nodes == 1) {
        for (int k = 0; k < block; k++)
            sample_store(zeros, real, at.basis + k, 1);
        for (int b = 0; b < line_far_blocks(pass); b++)
            sample_store(zeros, real, at.couplings + b * at.coupling_pitch,
                         stencil_weight(pass->line, 0));
    } else if (pass->size.nodes) {
        assert(real == CONV_F32); /* no fit is fine enough for doubles */
        multipole_line fitted = {pass->line->weights, pass->length, block, pass->size.nodes};
        multipole_write_basis(&fitted, (float *)zeros + at.basis);
        multipole_write_couplings(&fitted, (int)at.coupling_pitch, (float *)zeros + at.couplings);
    }
}

conv_status line_table_for(gpu_kernel *kernel, const line_pass *pass, line_table *table,
                           conv_error *error) {
    const table_layout at = lay_out_table(pass);
    const size_t real_bytes = (size_t)gpu_real_bytes(&pass->problem);
    void *numbers = calloc((size_t)at.end, real_bytes);
    if (!numbers)
        return OUT_OF_MEMORY(error);
    write_table(pass, at, numbers);
    table->start_size = real_bytes * (kernel->gpu->architecture ? (size_t)at.couplings : 1);
    assert(table->start_size <= sizeof table->start);
    memcpy(table->start, numbers, table->start_size);
    conv_status status =
        gpu_table_for(kernel, numbers, (size_t)at.end * real_bytes, &table->buffer, error);
    free(numbers);
    return status;
}
