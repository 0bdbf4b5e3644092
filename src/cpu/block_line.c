#include "cpu/block_line.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

enum {
    SMALLEST_BLOCK = 2 * TILE_ROWS,
    DIRECT_BLOCK = 4 * TILE_ROWS,
    LARGEST_BLOCK = LARGEST_COARSE_BLOCK / TILE_ROWS * TILE_ROWS
};

/* A moment adds up a block of samples, which must not overflow where their mean would not. */
#define MOMENT_SCALE (0.25 / LARGEST_COARSE_BLOCK)

block_line block_line_of(const float *weights, int length, int block, double gain) {
    block_line line = {weights, length, block ? block : DIRECT_BLOCK, 0, length - 1, gain};
    if (block) {
        line.far_blocks = length / block - 1;
        line.tail = (int)max64(length - 1 - line.far_blocks * block, block);
    }
    return line;
}

double block_line_steps(const block_line *line) {
    double near = line->length - line->far_blocks * line->block + TILE_ROWS - 1;
    return line->far_blocks ? near + NODES * (2 + (double)NODES * line->far_blocks / line->block)
                            : near;
}

/* Of two blocks with as many steps, the larger has fewer moments to fetch from far caches. */
static double burden(const block_line *line) {
    return block_line_steps(line) + (double)NODES * line->far_blocks / line->block;
}

/* A block that is too large fails at once, so only the last try takes any time. */
int block_line_fit(const float *weights, int length, coarse_fit known, bool divides) {
    for (int most = LARGEST_BLOCK; known.to_sum.nodes > 0 && most >= SMALLEST_BLOCK;) {
        block_line best = block_line_of(weights, length, SMALLEST_BLOCK, 1);
        for (int block = SMALLEST_BLOCK; block <= most && 2 * block <= length; block += TILE_ROWS) {
            block_line next = block_line_of(weights, length, block, 1);
            best = burden(&next) < burden(&best) ? next : best;
        }
        if (coarse_keeps_bounds(&(coarse_line){weights, length, best.block, NODES}, divides))
            return best.block;
        most = best.block - TILE_ROWS;
    }
    return 0;
}

static int list_count(const block_line *line) {
    return FIRST_OUTPUT_LIST + line->block / TILE_ROWS;
}

int64_t block_line_bytes(const block_line *line) {
    int64_t rows = (int64_t)list_count(line) * (block_line_moments_at(line)) +
                   (int64_t)NODES * line->far_blocks;
    return taps_bytes(list_count(line), 2 * rows);
}

typedef struct matrices {
    block_line line;
    float basis[LARGEST_BLOCK * NODES];
    float couplings[];
} matrices;

static void add_matrix(tap_list *list, int top, int rows, const float *weights, double gain) {
    for (int k = 0; k < rows; k++) {
        double row[TILE_ROWS];
        for (int node = 0; node < NODES; node++)
            row[node] = gain * weights[k * NODES + node];
        taps_add_row(list, top + k, row);
    }
}

/* For the outputs from `first` of a block. */
static void add_outputs(tap_list *list, const matrices *from, int first) {
    const block_line *line = &from->line;
    double row[TILE_ROWS];
    for (int k = 0; k < block_line_levels_at(line); k++) {
        int input = k < line->block ? k : k + line->far_blocks * line->block;
        for (int n = 0, tap = input - first; n < TILE_ROWS; n++, tap--)
            row[n] = tap >= 0 && tap < line->length ? line->gain * line->weights[tap] : 0;
        taps_add_row(list, k, row);
    }
    for (int node = 0; line->far_blocks > 0 && node < NODES; node++) {
        for (int n = 0; n < TILE_ROWS; n++)
            row[n] = from->basis[(first + n) * NODES + node] / MOMENT_SCALE;
        taps_add_row(list, block_line_levels_at(line) + node, row);
    }
}

static void write_list(tap_list *list, int64_t index, const void *argument) {
    const matrices *from = argument;
    const block_line *line = &from->line;
    list->longest_sum /= 2; /* the other axis has the rest of the drift */
    if (index >= FIRST_OUTPUT_LIST)
        add_outputs(list, from, ((int)index - FIRST_OUTPUT_LIST) * TILE_ROWS);
    else if (index == LEVELS_LIST)
        add_matrix(list, block_line_moments_at(line), NODES * line->far_blocks, from->couplings,
                   line->gain);
    else if (line->far_blocks > 0)
        add_matrix(list, 0, line->block, from->basis, MOMENT_SCALE);
    taps_end(list, SUM_ENDS);
}

conv_status block_line_prepare(const device *device, const problem *problem, const block_line *line,
                               void **lists, conv_error *error) {
    matrices *made = malloc(sizeof *made + sizeof(float) * NODES * NODES * line->far_blocks);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->line = *line;
    if (line->far_blocks > 0) {
        coarse_line coarse = {line->weights, line->length, line->block, NODES};
        coarse_write_basis(&coarse, made->basis);
        coarse_write_couplings(&coarse, NODES * NODES, made->couplings);
    }
    conv_status status = taps_prepare((tap_source){device, problem, write_list, made},
                                      list_count(line), lists, error);
    free(made);
    return status;
}
