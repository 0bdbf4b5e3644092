/* What kind of scene some patches show. They are the items of a host array. */
#ifndef CONV_DECONVOLVE_SCENE_H
#define CONV_DECONVOLVE_SCENE_H

#include "deconvolve/patches.h"

/* The largest sample, or 1 if none is positive. */
double scene_peak(const array *image, const patch *patches);

/* The weighted sum of the squared samples, in that unit. */
double scene_energy(const array *image, const patch *patches, double unit);

/* Whether the light is gathered in stars or beads. `unit` is the scene's peak. */
bool scene_has_points(const array *image, const patch *patches, double unit,
                      const conv_filter *psf);

#endif
