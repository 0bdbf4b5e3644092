#include "filter/coarse.h"

#include <math.h>

#include "filter/analysis.h"

/* Of one line's magnitude. Three axes, or two terms that cancel, then stay inside ERROR_BOUND. */
#define LINE_ERROR_BUDGET 1e-6

/* A weight this close to its own size keeps its sign through any rounding. */
#define ROUGHEST_WEIGHT 1e-2

/* Shorter lines are no slower when summed directly, or by short blocks. */
enum { FEWEST_BLOCKS = 4, FEWEST_LONG_BLOCKS = 12 };

/* The whole places nearest to Chebyshev's points, where interpolation errs least. */
static void find_nodes(const coarse_line *line, int nodes[MOST_NODES]) {
    for (int p = 0; p < line->nodes; p++)
        nodes[p] = (int)(line->block * (1 - cos(M_PI * (p + 0.5) / line->nodes)) / 2);
}

void coarse_write_basis(const coarse_line *line, float *basis) {
    int nodes[MOST_NODES];
    find_nodes(line, nodes);
    for (int i = 0; i < line->block; i++)
        for (int p = 0; p < line->nodes; p++) {
            double value = 1;
            for (int other = 0; other < line->nodes; other++)
                value *= other == p ? 1 : (double)(i - nodes[other]) / (nodes[p] - nodes[other]);
            *basis++ = (float)value;
        }
}

void coarse_write_couplings(const coarse_line *line, float *couplings) {
    int nodes[MOST_NODES];
    find_nodes(line, nodes);
    for (int b = 1; b <= coarse_blocks(line); b++)
        for (int q = 0; q < line->nodes; q++)
            for (int p = 0; p < line->nodes; p++)
                *couplings++ = line->weights[b * line->block + nodes[q] - nodes[p]];
}

/* The largest error of a weight beside its own size, or infinity past the budget. */
static double roughness(const coarse_line *line, double budget) {
    float basis[LARGEST_COARSE_BLOCK * MOST_NODES];
    int nodes[MOST_NODES];
    find_nodes(line, nodes);
    coarse_write_basis(line, basis);
    double worst = 0;
    for (int i = 0; i < line->block; i++) {
        double error = 0;
        for (int b = 1; b <= coarse_blocks(line); b++) {
            const float *weights = line->weights + (ptrdiff_t)b * line->block;
            double at_nodes[MOST_NODES] = {0};
            for (int q = 0; q < line->nodes; q++)
                for (int p = 0; p < line->nodes; p++)
                    at_nodes[q] +=
                        (double)basis[i * line->nodes + p] * weights[nodes[q] - nodes[p]];
            for (int j = 0; j < line->block; j++) {
                double miss = weights[j - i], size = fabs(miss);
                for (int q = 0; q < line->nodes; q++)
                    miss -= basis[j * line->nodes + q] * at_nodes[q];
                error += fabs(miss);
                worst = fabs(miss) > worst * size ? fabs(miss) / size : worst;
            }
            if (error > budget)
                return INFINITY;
        }
    }
    return worst;
}

static coarse_fit fit_with_block(const float *weights, int length, int block) {
    coarse_fit fit = {.block = block};
    double sum = 0, magnitude = 0;
    bool is_whole = true;
    for (int i = 0; i < length; i++) {
        if (weights[i] == 0)
            return fit;
        sum += weights[i];
        magnitude += fabsf(weights[i]);
        is_whole = is_whole && weights[i] == rintf(weights[i]);
    }
    /* Sums of whole numbers have to be exact. */
    if (length < FEWEST_BLOCKS * block || is_whole)
        return fit;
    for (int nodes = 2; nodes <= MOST_NODES && !fit.nodes_to_divide; nodes++) {
        double worst =
            roughness(&(coarse_line){weights, length, block, nodes}, LINE_ERROR_BUDGET * magnitude);
        if (!fit.nodes && (fabs(sum) < magnitude ? isfinite(worst) : worst <= ROUGHEST_WEIGHT))
            fit.nodes = nodes;
        if (worst <= WEIGHT_ERROR_BUDGET / 2)
            fit.nodes_to_divide = nodes;
    }
    return fit;
}

/* For each output: its ends, its level, and the inputs that fill no block, which cost the most. */
static double steps_of(coarse_fit fit, int length) {
    double share = (double)fit.nodes / fit.block;
    return fit.block + 1.5 * share * share * length + 4 * (length % fit.block);
}

coarse_fit coarse_find_fit(const float *weights, int length) {
    coarse_fit fit = fit_with_block(weights, length, SHORT_BLOCK);
    if (!fit.nodes || length < FEWEST_LONG_BLOCKS * LONG_BLOCK)
        return fit;
    coarse_fit longer = fit_with_block(weights, length, LONG_BLOCK);
    bool serves_as_well = longer.nodes && (longer.nodes_to_divide || !fit.nodes_to_divide);
    return serves_as_well && steps_of(longer, length) < steps_of(fit, length) ? longer : fit;
}

bool coarse_keeps_bounds(const coarse_line *line, bool divides) {
    double sum = 0, magnitude = 0;
    for (int i = 0; i < line->length; i++) {
        sum += line->weights[i];
        magnitude += fabsf(line->weights[i]);
    }
    double worst = roughness(line, LINE_ERROR_BUDGET * magnitude);
    if (divides)
        return worst <= WEIGHT_ERROR_BUDGET / 2;
    return fabs(sum) < magnitude ? isfinite(worst) : worst <= ROUGHEST_WEIGHT;
}
