/* A ring: scratch rows in a table that moves down a strip, TILE_ROWS at a time. */
#ifndef CONV_CPU_RING_H
#define CONV_CPU_RING_H

#include "cpu/strip.h"

/* The input rows under a filter's page at TILE_ROWS rows of output. */
static inline int ring_height(const problem *problem) {
    return problem->filter->trimmed.height + TILE_ROWS - 1;
}

/* The rows that leave its start come back at its end. */
static inline void ring_turn(void **rows, int count) {
    void *leaving[TILE_ROWS];
    memcpy(leaving, rows, sizeof leaving);
    memmove(rows, rows + TILE_ROWS, (size_t)(count - TILE_ROWS) * sizeof *rows);
    memcpy(rows + count - TILE_ROWS, leaving, sizeof leaving);
}

#endif
