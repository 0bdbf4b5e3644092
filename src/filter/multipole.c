#include "filter/multipole.h"

#include <assert.h>
#include <math.h>

#include "filter/analysis.h"

/* Of one line's magnitude. Three axes, or two terms that cancel, then stay inside ERROR_BOUND. */
#define LINE_ERROR_BUDGET 1e-6

/* A weight this close to its own size keeps its sign through any rounding. */
#define LARGEST_RELATIVE_ERROR 1e-2

/* Measured on an H100, in multiply-adds: an input that fills no block, a coupling, and a node's
 * trips through memory. */
#define LOOSE_FMAS 3.5
#define COUPLING_FMAS 1.5
#define NODE_FMAS 60.0

/* Shorter lines are no slower when summed directly. */
enum { FEWEST_BLOCKS = 4 };

/* The whole positions nearest to Chebyshev's points, where interpolation errs least. */
static void find_nodes(const multipole_line *line, int nodes[MOST_NODES]) {
    assert(line->nodes <= MOST_NODES && line->block <= LARGEST_MULTIPOLE_BLOCK);
    for (int p = 0; p < line->nodes; p++)
        nodes[p] = (int)(line->block * (1 - cos(M_PI * (p + 0.5) / line->nodes)) / 2);
}

void multipole_write_basis(const multipole_line *line, float *basis) {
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

void multipole_write_couplings(const multipole_line *line, int pitch, float *couplings) {
    int nodes[MOST_NODES];
    find_nodes(line, nodes);
    for (int b = 1; b <= multipole_far_blocks(line); b++, couplings += pitch)
        for (int q = 0; q < line->nodes; q++)
            for (int p = 0; p < line->nodes; p++)
                couplings[q * line->nodes + p] =
                    line->weights[b * line->block + nodes[q] - nodes[p]];
}

/* The largest error of a weight beside its own size, or infinity past the budget. */
static double largest_relative_error(const multipole_line *line, double budget) {
    float basis[LARGEST_MULTIPOLE_BLOCK * MOST_NODES];
    int nodes[MOST_NODES];
    find_nodes(line, nodes);
    multipole_write_basis(line, basis);
    double worst = 0;
    for (int i = 0; i < line->block; i++) {
        double error = 0;
        for (int b = 1; b <= multipole_far_blocks(line); b++) {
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

typedef struct line_sums {
    double magnitude;
    bool cancels, has_zeros, is_whole;
} line_sums;

static line_sums sum_line(const float *weights, int length) {
    line_sums found = {.is_whole = true};
    double sum = 0;
    for (int i = 0; i < length; i++) {
        sum += weights[i];
        found.magnitude += fabsf(weights[i]);
        found.has_zeros = found.has_zeros || weights[i] == 0;
        found.is_whole = found.is_whole && weights[i] == rintf(weights[i]);
    }
    found.cancels = fabs(sum) < found.magnitude;
    return found;
}

static bool is_smooth_enough(const line_sums *sums, double worst, bool divides) {
    if (divides)
        return worst <= WEIGHT_ERROR_BUDGET / 2;
    return sums->cancels ? isfinite(worst) : worst <= LARGEST_RELATIVE_ERROR;
}

/* For each output, with the blocks at both ends. */
static double fmas_of(multipole_size size, int length) {
    double share = (double)size.nodes / size.block;
    double nodes = (COUPLING_FMAS * share * length + NODE_FMAS) * share;
    return size.nodes ? size.block + LOOSE_FMAS * (length % size.block) + nodes : INFINITY;
}

multipole_fit multipole_find_fit(const float *weights, int length) {
    multipole_fit fit = {{.block = SHORT_BLOCK}, {.block = SHORT_BLOCK}};
    if (length < FEWEST_BLOCKS * SHORT_BLOCK || length > CONV_MAX_FILTER_SIDE)
        return fit;
    line_sums sums = sum_line(weights, length);
    if (sums.has_zeros || sums.is_whole) /* sums of whole numbers have to be exact */
        return fit;
    for (int block = LONG_BLOCK; block >= SHORT_BLOCK; block -= BLOCK_STEP)
        for (multipole_size next = {block, 2};
             next.nodes <= MOST_NODES && FEWEST_BLOCKS * block <= length &&
             fmas_of(next, length) < fmas_of(fit.to_divide, length);
             next.nodes++) {
            double worst =
                largest_relative_error(&(multipole_line){weights, length, block, next.nodes},
                                       LINE_ERROR_BUDGET * sums.magnitude);
            if (is_smooth_enough(&sums, worst, false) &&
                fmas_of(next, length) < fmas_of(fit.to_sum, length))
                fit.to_sum = next;
            if (is_smooth_enough(&sums, worst, true))
                fit.to_divide = next;
        }
    return fit;
}

bool multipole_keeps_bounds(const multipole_line *line, bool divides) {
    line_sums sums = sum_line(line->weights, line->length);
    return is_smooth_enough(&sums, largest_relative_error(line, LINE_ERROR_BUDGET * sums.magnitude),
                            divides);
}
