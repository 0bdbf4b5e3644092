#include "gpu/variants/blocks.h"

/* Past these, the unrolled code outgrows the registers and the instruction cache. */
enum { MOST_STEPS = 169, MOST_HALO = 64, MOST_HEIGHT = 33 };

design design_blocks(design made, const gpu *card, gpu_family family, const problem *task,
                     int steps, double step_cost) {
    const stencil *filter = &task->filter->trimmed;
    if (task->reproducible)
        return NOT_REPRODUCIBLE;
    if (steps > MOST_STEPS || filter->height > MOST_HEIGHT ||
        design_halo(task, TILE_RUN) > MOST_HALO)
        return REFUSED("the filter is too large to unroll");

    gpu_shape shape = gpu_shape_for(card, family, task, steps);
    made.steps.functions[0] = "blocked";
    design_outline(&made, task, shape.run,
                   (gpu_tiling){.width = shape.across * shape.run,
                                .height = shape.down * shape.rows,
                                .threads = shape.across * shape.down},
                   shape.registers);
    recipe_define(&made.steps, "ROWS", shape.rows);
    recipe_define(&made.steps, "ACROSS", shape.across);
    recipe_define(&made.steps, "DOWN", shape.down);

    int block = shape.run * shape.rows;
    int loaded =
        (shape.run + (filter->width - 1) * task->channels) * (shape.rows + filter->height - 1);
    double load_cost = task->in_type == CONV_F32 ? 2 : 4;
    made.instructions = (1 + 0.002 * steps) * steps * step_cost + load_cost * loaded / block +
                        design_finishing(task) - 3;
    made.unaligned_slowdown = 2.5;
    made.passes = 1.02;
    made.code_size = 2.0 * block * steps + 8.0 * loaded;
    return made;
}
