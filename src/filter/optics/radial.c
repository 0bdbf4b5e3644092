/* Optics pass no ripple finer than some period, so a few samples in each period and cubics between
 * them give the light I(t) at any distance t from the axis. Both integrals below are sums of that.
 *
 * A pixel is a rectangle of quadrature nodes.
 *
 * A disk of radius a, whose centre is r from the axis, holds an arc of each circle about the axis.
 * By the law of cosines that arc spans 2 acos((r^2 + t^2 - a^2) / 2rt) for |r - a| < t < r + a, and
 * it is the whole circle for t < a - r. The disk catches the integral of I(t) t times that span. */
#include "filter/optics/radial.h"

#include <assert.h>
#include <stdlib.h>

#include "filter/optics/quadrature.h"

/* A cubic then follows even the finest ripple to within 0.06% of its height. */
enum { SAMPLES_PER_PERIOD = 16, CUBIC_POINTS = 4 };

double radial_count(double reach, double period) {
    return ceil(reach / period * SAMPLES_PER_PERIOD) + CUBIC_POINTS;
}

conv_status radial_allocate(double reach, double period, int planes, radial_profile *profile,
                            conv_error *error) {
    int radii = (int)radial_count(reach, period);
    *profile = (radial_profile){period, period / SAMPLES_PER_PERIOD, radii, planes,
                                calloc((size_t)radii * (size_t)planes, sizeof(double))};
    return profile->values ? CONV_OK : OUT_OF_MEMORY(error);
}

/* Adds `weight` times the light at a distance to each plane's sum, by Lagrange's cubic. */
static void add_light(const radial_profile *light, double distance, double weight, double *sums) {
    int below = (int)(distance / light->step);
    assert(below + 2 < light->radii);
    double t = distance / light->step - below;
    const double shares[CUBIC_POINTS] = {-t * (t - 1) * (t - 2) / 6,
                                         (t + 1) * (t - 1) * (t - 2) / 2,
                                         -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
    for (int i = 0; i < CUBIC_POINTS; i++) {
        const double *values = light->values + (int64_t)abs(below - 1 + i) * light->planes;
        for (int z = 0; z < light->planes; z++)
            sums[z] += weight * shares[i] * values[z];
    }
}

static quadrature rule_over(const radial_profile *light, double from, double to) {
    return (quadrature){from, to, (int)quadrature_count(2 * M_PI * (to - from) / light->period)};
}

static double node_work(int planes) {
    return CUBIC_POINTS * planes + FUNCTION_WORK;
}

conv_status radial_catch_in_disk(const radial_profile *light, double disk_radius,
                                 radial_profile *caught, conv_error *error) {
    double a = disk_radius;
    TRY(check_work(2.0 * rule_over(light, -a, a).count * caught->radii * node_work(light->planes),
                   error));
    for (int i = 0; i < caught->radii; i++) {
        double r = i * caught->step, *sums = caught->values + (int64_t)i * caught->planes;
        quadrature circles = rule_over(light, 0, fmax(a - r, 0));
        for (int n = 0; r < a && n < circles.count; n++) {
            quadrature_node t = quadrature_at(circles, n);
            add_light(light, t.place, t.weight * t.place * 2 * M_PI, sums);
        }
        quadrature arcs = rule_over(light, fabs(r - a), r + a);
        arcs.count *= 2;
        for (int n = 0; r > 0 && n < arcs.count; n++) {
            quadrature_node t = quadrature_at_crowded_ends(arcs, n);
            double cosine = (r * r + t.place * t.place - a * a) / (2 * r * t.place);
            add_light(light, t.place, t.weight * t.place * 2 * acos(fmax(-1, fmin(cosine, 1))),
                      sums);
        }
    }
    return CONV_OK;
}

conv_status radial_check_pixels(double period, const double extent[2], const int size[FILTER_AXES],
                                conv_error *error) {
    double nodes = 1;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
        nodes *= quadrature_count(2 * M_PI * 2 * extent[axis] / size[axis] / period) *
                 (size[axis] + 1) / 2;
    return check_work(nodes * node_work(size[AXIS_Z]), error);
}

static quadrature rule_over_pixel(const radial_profile *light, int offset, double pixel,
                                  double extent) {
    return rule_over(light, fmax((offset - 0.5) * pixel, -extent),
                     fmin((offset + 0.5) * pixel, extent));
}

/* Works out one quadrant, and mirrors it. */
void radial_catch_in_pixels(const radial_profile *light, const double pixel[2],
                            const double extent[2], conv_filter *filter) {
    int64_t width = filter->size[AXIS_X], height = filter->size[AXIS_Y];
    assert(width % 2 && height % 2 && filter->size[AXIS_Z] == light->planes);
    double *middle = filter->weights + width * height / 2, sums[CONV_MAX_FILTER_SIDE];
    for (int y = 0; y <= height / 2; y++)
        for (int x = 0; x <= width / 2; x++) {
            quadrature across = rule_over_pixel(light, x, pixel[AXIS_X], extent[AXIS_X]);
            quadrature down = rule_over_pixel(light, y, pixel[AXIS_Y], extent[AXIS_Y]);
            memset(sums, 0, (size_t)light->planes * sizeof *sums);
            for (int j = 0; j < down.count; j++)
                for (int i = 0; i < across.count; i++) {
                    quadrature_node u = quadrature_at(across, i), v = quadrature_at(down, j);
                    add_light(light, sqrt(u.place * u.place + v.place * v.place),
                              u.weight * v.weight, sums);
                }
            for (int z = 0; z < light->planes; z++) {
                double *above = middle + (z * height - y) * width;
                double *below = middle + (z * height + y) * width;
                /* A cubic may dip under 0 in a dark ring. */
                above[-x] = above[x] = below[-x] = below[x] = fmax(sums[z], 0);
            }
        }
}
