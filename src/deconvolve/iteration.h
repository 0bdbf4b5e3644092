/* The graphs of a Richardson-Lucy iteration, besides its two convolutions. With A the blur, x the
 * estimate, y the image, m its mask of valid samples and B the background:
 *
 *     ratios = m * y / (A x + B)
 *     x = x * At ratios / At m
 *
 * Each result may lie on the input with its number. */
#ifndef CONV_DECONVOLVE_ITERATION_H
#define CONV_DECONVOLVE_ITERATION_H

#include "deconvolve/deconvolution.h"

/* Below this share of the PSF, the image tells less of a place than a transform's rounding does. */
#define LEAST_COVERAGE 1e-5f

/* In a solver's units. It keeps the estimate off subnormal numbers, which are slow. */
#define LEAST_ESTIMATE 0x1p-60

/* Fills every result with its first parameter. */
graph_builder build_start;

/* From y to m. */
graph_builder build_mask;

/* From A x and y to the ratios. */
enum { RATIOS_BACKGROUND, RATIOS_LEAST_LIGHT, RATIOS_LARGEST };
graph_builder build_ratios;

/* From x, At ratios and At m to the next x. For momentum, which is the first parameter, a second
 * input comes after x: the last estimate before that was added, which is also the second result. */
graph_builder build_update;

#endif
