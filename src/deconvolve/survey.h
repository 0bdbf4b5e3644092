/* What a deconvolution learns of a volume before it starts. The volume stays where it lies: only a
 * lattice of its samples, and a number or two for each of its cells, reach the host. */
#ifndef CONV_DECONVOLVE_SURVEY_H
#define CONV_DECONVOLVE_SURVEY_H

#include "deconvolve/deconvolution.h"

/* The extremes of each cell's valid samples, as packed host arrays. An empty cell has them the
 * wrong way round. */
typedef struct cell_ranges {
    array lowest, highest;
} cell_ranges;

/* Release `cells` after a failure too. */
conv_status survey_volume(deconvolution *call, const volume *part, cell_ranges *cells,
                          levels *found, conv_error *error);
void cell_ranges_release(cell_ranges *cells);

/* A job that reads a volume where it lies, as step_samples() wants it. */
job job_reading(const deconvolution *call, const volume *part);

/* Every nth of a job's samples along each axis, as a new host array. Free it after a failure too.
 */
conv_status survey_lattice(deconvolution *call, job samples, array *lattice, conv_error *error);

/* Adds up how far a job's samples lie over a limit; or with `counts`, how many lie under it. */
conv_status survey_excess(deconvolution *call, job samples, double limit, bool counts,
                          double *total, conv_error *error);

/* The least side of a cell that is no shorter. */
int64_t cell_side(int64_t least);

#endif
