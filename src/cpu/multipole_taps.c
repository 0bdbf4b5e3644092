#include "cpu/multipole_taps.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

enum {
    SMALLEST_BLOCK = 2 * TILE_ROWS,
    DIRECT_BLOCK = 4 * TILE_ROWS,
    LARGEST_BLOCK = LARGEST_MULTIPOLE_BLOCK / TILE_ROWS * TILE_ROWS
};

/* A moment adds up a block of samples, which must not overflow where their mean would not. */
#define MOMENT_SCALE (0.25 / LARGEST_MULTIPOLE_BLOCK)

multipole_taps multipole_taps_of(const float *weights, int length, int block, double gain) {
    assert(block % TILE_ROWS == 0 && block <= LARGEST_BLOCK);
    multipole_taps line = {weights, length, block ? block : DIRECT_BLOCK, 0, length - 1, gain};
    if (block) {
        line.far_blocks = length / block - 1;
        line.tail = (int)max64(length - 1 - line.far_blocks * block, block);
    }
    return line;
}

double multipole_taps_fmas(const multipole_taps *line) {
    double near = line->length - line->far_blocks * line->block + TILE_ROWS - 1;
    return line->far_blocks ? near + NODES * (2 + (double)NODES * line->far_blocks / line->block)
                            : near;
}

/* Of two blocks with as many products, the larger has fewer moments to fetch from far caches. */
static double cost_of(const multipole_taps *line) {
    return multipole_taps_fmas(line) + (double)NODES * line->far_blocks / line->block;
}

/* A block that is too large fails at once, so only the last try takes any time. */
int multipole_taps_fit(const float *weights, int length, multipole_fit known, bool divides) {
    for (int most = LARGEST_BLOCK; known.to_sum.nodes > 0 && most >= SMALLEST_BLOCK;) {
        multipole_taps best = multipole_taps_of(weights, length, SMALLEST_BLOCK, 1);
        for (int block = SMALLEST_BLOCK; block <= most && 2 * block <= length; block += TILE_ROWS) {
            multipole_taps next = multipole_taps_of(weights, length, block, 1);
            best = cost_of(&next) < cost_of(&best) ? next : best;
        }
        if (multipole_keeps_bounds(&(multipole_line){weights, length, best.block, NODES}, divides))
            return best.block;
        most = best.block - TILE_ROWS;
    }
    return 0;
}

static int list_count(const multipole_taps *line) {
    return FIRST_OUTPUT_LIST + line->block / TILE_ROWS;
}

int64_t multipole_taps_bytes(const multipole_taps *line) {
    int64_t rows = (int64_t)list_count(line) * (multipole_taps_moments_at(line)) +
                   (int64_t)NODES * line->far_blocks;
    return taps_bytes(list_count(line), 2 * rows);
}

typedef struct matrices {
    multipole_taps line;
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
static void add_outputs(tap_list *list, const matrices *matrices, int first) {
    const multipole_taps *line = &matrices->line;
    double row[TILE_ROWS];
    for (int k = 0; k < multipole_taps_locals_at(line); k++) {
        int input = k < line->block ? k : k + line->far_blocks * line->block;
        for (int n = 0, tap = input - first; n < TILE_ROWS; n++, tap--)
            row[n] = tap >= 0 && tap < line->length ? line->gain * line->weights[tap] : 0;
        taps_add_row(list, k, row);
    }
    for (int node = 0; line->far_blocks > 0 && node < NODES; node++) {
        for (int n = 0; n < TILE_ROWS; n++)
            row[n] = matrices->basis[(first + n) * NODES + node] / MOMENT_SCALE;
        taps_add_row(list, multipole_taps_locals_at(line) + node, row);
    }
}

static void write_list(tap_list *list, int64_t index, const void *argument) {
    const matrices *matrices = argument;
    const multipole_taps *line = &matrices->line;
    list->longest_sum /= 2; /* the other axis has the rest of the drift */
    if (index >= FIRST_OUTPUT_LIST)
        add_outputs(list, matrices, ((int)index - FIRST_OUTPUT_LIST) * TILE_ROWS);
    else if (index == LOCALS_LIST)
        add_matrix(list, multipole_taps_moments_at(line), NODES * line->far_blocks,
                   matrices->couplings, line->gain);
    else if (line->far_blocks > 0)
        add_matrix(list, 0, line->block, matrices->basis, MOMENT_SCALE);
    taps_end(list, SUM_ENDS);
}

conv_status multipole_taps_prepare(const device *device, const problem *problem,
                                   const multipole_taps *line, void **lists, conv_error *error) {
    matrices *matrices =
        malloc(sizeof *matrices + sizeof(float) * NODES * NODES * line->far_blocks);
    if (!matrices)
        return OUT_OF_MEMORY(error);
    matrices->line = *line;
    if (line->far_blocks > 0) {
        multipole_line multipole = {line->weights, line->length, line->block, NODES};
        multipole_write_basis(&multipole, matrices->basis);
        multipole_write_couplings(&multipole, NODES * NODES, matrices->couplings);
    }
    conv_status status = taps_prepare((tap_source){device, problem, write_list, matrices},
                                      list_count(line), lists, error);
    free(matrices);
    return status;
}
