/* What the two designs for kernels/blocked.cl share. */
#ifndef CONV_GPU_VARIANTS_BLOCKS_H
#define CONV_GPU_VARIANTS_BLOCKS_H

#include "gpu/special.h"

/* Completes a design that has its files and weights. Each sample takes `steps` multiplies or dot
 * products, each as long as `step_cost` instructions. */
design design_blocks(design made, const gpu *card, gpu_family family, const problem *task,
                     int steps, double step_cost);

#endif
