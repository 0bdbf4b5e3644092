/* The cpu back end's variants. */
#ifndef CONV_CPU_VARIANTS_VARIANTS_H
#define CONV_CPU_VARIANTS_VARIANTS_H

#include "cpu/grid.h"

extern const variant direct_variant, integer_variant, short_variant, short_lines_variant,
    ordered_variant, separable_variant, blocks_variant, multipole_variant, box_variant,
    sliding_variant, fft_variant, stepped_variant;

#endif
