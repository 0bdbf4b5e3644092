/* The graphs of a Richardson-Lucy iteration, besides its two convolutions. With A the blur, x the
 * estimate, y the image, m its mask of valid samples and B the background:
 *
 *     ratios = m * y / (A x + B)
 *     x = x * At ratios / At m
 *
 * The plans' subject is the deconvolution. Each result may lie on the input with its number. */
#ifndef CONV_DECONVOLVE_ITERATION_H
#define CONV_DECONVOLVE_ITERATION_H

#include "deconvolve/deconvolution.h"

/* Below this share of the PSF, the image tells less of a place than a transform's rounding does. */
#define LEAST_COVERAGE 1e-5f

/* Fills every result with the image's mean. */
graph_builder build_start;

/* From A x and y to the ratios. */
graph_builder build_ratios;

/* From x, At ratios and At m to the next x. For momentum, a second input comes after x: the last
 * estimate before that was added, which is then also the second result. */
graph_builder build_update;

/* For a job of any of them. */
void iteration_set_parameters(job *job, double mean, double momentum);

#endif
