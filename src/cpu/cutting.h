/* How variants/blocks.c cuts its output into blocks, and how long those then take. */
#ifndef CONV_CPU_CUTTING_H
#define CONV_CPU_CUTTING_H

#include "cpu/line.h"

typedef struct cutting {
    const problem *problem;
    const simd_level *simd;
    const operands *operands;
    block in, out;
    offset_range ranges[BLOCK_AXES];
    int64_t sides[BLOCK_AXES], counts[BLOCK_AXES], count; /* of the output's blocks */
    int64_t pixel_bytes;                                  /* as reals */
    int64_t cache_bytes; /* that a thread's blocks should keep within */
    bool reads_in_place, writes_in_place, prefetches;
    int threads;
} cutting;

/* Halves the blocks where that costs least, for as long as it pays. */
cutting cutting_for(const device *device, const problem *problem, const operands *operands);

/* Of the input's block, or any that a pass makes of it. */
int64_t cutting_largest_bytes(const cutting *cut);

/* The blocks of sums that wait to be stored, and the passes of a term that has every line. */
int cutting_sum_count(const cutting *cut);
int cutting_pass_count(const cutting *cut);

/* On one thread. */
double cutting_ns(const cutting *cut);

#endif
