/* One line of taps over a block, along any axis. */
#ifndef CONV_CPU_LINE_PASS_H
#define CONV_CPU_LINE_PASS_H

#include "cpu/block.h"
#include "cpu/line.h"

/* Along one axis, the places that some outputs read, and where those lie in the input's block. */
typedef struct reach {
    int64_t outputs;
    int64_t lowest;                /* the offset of the first place from the first output */
    int64_t before, inside, after; /* the places; those inside follow one another in the block */
    int64_t first_inside;
    int32_t *border; /* for each of the others, its index in the block, or OUTSIDE */
    /* The block within the input. It passes an end only where it wraps round to the other. */
    int64_t first, length;
} reach;

/* For so many outputs from input place `origin`. `border` has room for every place. */
reach reach_of(conv_border rule, int64_t input_length, int64_t origin, int64_t outputs,
               offset_range offsets, int32_t *border);

/* If the line only picks some of the block, narrows that to them and returns true. */
bool line_narrows(const line *taps, const reach *places, block *from);

typedef struct line_pass {
    const simd_level *simd;
    int channels;
    bool has_zeros;     /* in the border */
    line_tap *tap_room; /* for as many as any line has */
    char *row_room;     /* for rows with their borders: at least one */
    int64_t row_room_bytes;
    prefetcher *ahead;
} line_pass;

/* What becomes of a pass's sums. */
typedef struct pass_ending {
    bool adds;
    double ones_margin;
} pass_ending;

/* The blocks differ in size only along the line's axis. */
void line_pass_run(const line_pass *pass, const line *taps, const reach *places, const block *from,
                   const block *to, pass_ending ending);

#endif
