/* One pass of kernels/lines.cl down the columns: its method, its program and its table. */
#ifndef CONV_GPU_VARIANTS_LINE_PASS_H
#define CONV_GPU_VARIANTS_LINE_PASS_H

#include "gpu/variant.h"

typedef struct line_pass {
    problem problem;
    const stencil *line;
    int length, anchor;
    multipole_size size; /* without nodes, the line is summed directly */
    bool transposes;
    double ones_margin; /* see core/ones.h */
} line_pass;

/* Down the column; and unless the row is a single 1, down the row of the transposed results.
 * Returns their count. With `by_blocks`, each line that is flat or smooth gets nodes. */
int line_passes_for(const problem *problem, bool by_blocks, line_pass passes[2]);

static inline int line_far_blocks(const line_pass *pass) {
    return pass->size.nodes ? pass->length / pass->size.block - 1 : 0;
}

/* Its functions are these, or for a line without nodes only the first. */
enum { FILTER_COLUMNS, FIND_MOMENTS, FIND_LOCALS };
program_spec line_spec(const line_pass *pass);

typedef struct line_table {
    gpu_buffer buffer;
    char start[sizeof(float) * (2 + MOST_NODES) * LONG_BLOCK]; /* table_start in the kernel */
    size_t start_size;
} line_table;

/* Takes one of the kernel's tables. */
conv_status line_table_for(gpu_kernel *kernel, const line_pass *pass, line_table *table,
                           conv_error *error);

#endif
