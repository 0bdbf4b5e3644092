/* Integrals as sums: Gauss and Legendre's rule of four nodes, on each of some equal panels. Over a
 * panel that holds half a period of a wave, it is right to 1e-5 of the wave's height. */
#ifndef CONV_FILTER_OPTICS_QUADRATURE_H
#define CONV_FILTER_OPTICS_QUADRATURE_H

#include <math.h>

#include "base/error.h"

enum { NODES_PER_PANEL = 4, FUNCTION_WORK = 50 };

/* Refuses a sum that would take over a few seconds. Work is in multiplications, and a sine or a
 * Bessel function counts as FUNCTION_WORK of them. */
static inline conv_status check_work(double work, conv_error *error) {
    return work <= 4e9 ? CONV_OK
                       : FAIL(error, CONV_ERROR_ARGUMENT,
                              "its light is spread too widely to be worked out; check the depth, "
                              "the indices "
                              "and the spacing");
}

typedef struct quadrature {
    double from, to;
    int count; /* of nodes, in whole panels */
} quadrature;

typedef struct quadrature_node {
    double place, weight;
} quadrature_node;

/* The nodes for an integrand whose phase changes by so many radians at an even rate. */
static inline double quadrature_count(double radians) {
    return NODES_PER_PANEL * (1 + floor(radians / M_PI));
}

static inline quadrature_node quadrature_at(quadrature rule, int index) {
    static const quadrature_node unit[NODES_PER_PANEL] = {
        {0.06943184420297371, 0.17392742256872692},
        {0.33000947820757187, 0.32607257743127305},
        {0.66999052179242813, 0.32607257743127305},
        {0.93056815579702629, 0.17392742256872692}};
    int panel = index / NODES_PER_PANEL;
    double width = (rule.to - rule.from) * NODES_PER_PANEL / rule.count;
    quadrature_node node = unit[index % NODES_PER_PANEL];
    return (quadrature_node){rule.from + (panel + node.place) * width, node.weight * width};
}

/* For an integrand that goes as a square root at either end. That is smooth in u, where the place
 * is from + (to - from) (1 - cos u) / 2. Nodes in the middle are then pi / 2 times as far apart. */
static inline quadrature_node quadrature_at_crowded_ends(quadrature rule, int index) {
    quadrature_node u = quadrature_at((quadrature){0, M_PI, rule.count}, index);
    double half = (rule.to - rule.from) / 2;
    return (quadrature_node){rule.from + half * (1 - cos(u.place)), half * sin(u.place) * u.weight};
}

#endif
