/* Scalar diffraction, after Gibson and Lanni (J. Opt. Soc. Am. A 9, 154, 1992).
 *
 * The light of a point is a sum of plane waves. By Snell's law each keeps s = n sin(angle) from one
 * medium to the next, and the objective takes those with s up to its aperture. The waves of one s,
 * from all round the axis, add up to J0(k s r) at a distance r from it, where k = 2 pi /
 * wavelength.
 *
 * Going a distance t along the axis in a medium of index n adds t sqrt(n^2 - s^2) to a wave's path.
 * The point lies `depth` inside the sample. Focusing z further in takes away z of the immersion,
 * for which the objective is corrected. So
 *
 *     path(s, z)      = depth sqrt(sample^2 - s^2) - z sqrt(immersion^2 - s^2)
 *     intensity(r, z) = | INTEGRAL from 0 to aperture of J0(k s r) exp(i k path(s, z)) s ds |^2
 *
 * With equal indices the paths agree at z = depth, which is a perfect focus. Otherwise the waves
 * near s agree where d path / ds = 0, at z = depth sqrt(immersion^2 - s^2) / sqrt(sample^2 - s^2),
 * so the focus is moved and drawn out. For s above the sample's index the first root is imaginary:
 * those waves fade with depth instead of turning. */
#include "filter/optics/diffraction.h"

#include <stdlib.h>

#include "base/error.h"
#include "filter/optics/quadrature.h"

/* The first zero of J1, over 2 pi. */
#define AIRY_RADIUS 0.6098349456332522

/* A wave that has faded by a factor of e to this power is left out. */
#define FADED 16

static double wavenumber(const beam *light) {
    return 2 * M_PI / light->wavelength;
}

/* sqrt(a^2 - b^2), or 0 where that is imaginary. */
static double leg(double a, double b) {
    return sqrt(fmax((a - b) * (a + b), 0));
}

static double path(const beam *light, double s, double z) {
    return light->depth * leg(light->sample, s) - z * leg(light->immersion, s);
}

/* The largest s that reaches the objective. */
static double open_aperture(const beam *light) {
    if (light->depth == 0)
        return light->aperture;
    return fmin(light->aperture, hypot(light->sample, FADED / (wavenumber(light) * light->depth)));
}

double beam_airy_radius(const beam *light) {
    return AIRY_RADIUS * light->wavelength / light->aperture;
}

/* There the outermost path has gained a wavelength on the axis's. */
double beam_focal_depth(const beam *light) {
    double s = open_aperture(light), n = light->immersion;
    return light->wavelength * (n + leg(n, s)) / (s * s);
}

double beam_period(const beam *light) {
    return light->wavelength / (2 * light->aperture);
}

/* Waves that graze the coverslip meet ever further away, but too few of them to make a focus. */
void beam_focus_range(const beam *light, double *nearest, double *farthest) {
    double s = fmin(light->aperture, 0.95 * light->sample);
    double central = light->depth * light->immersion / light->sample;
    double marginal = light->depth * leg(light->immersion, s) / leg(light->sample, s);
    *nearest = fmin(central, marginal);
    *farthest = fmax(central, marginal);
}

/* By how much the integrand's phase would change over a zone of s, at its fastest rate. The rate is
 * largest on the first or the last plane, since the path is linear in z. */
static double zone_radians(const beam *light, double from, double to, focal_planes planes,
                           double reach) {
    enum { PROBES = 32 };
    const double ends[] = {planes.first, planes.first + (planes.count - 1) * planes.step};
    double fastest = 0, before = from;
    for (int i = 1; i <= PROBES; i++) {
        double s = from + (to - from) * (1 - cos(M_PI * i / PROBES)) / 2;
        for (int end = 0; end < 2; end++)
            fastest = fmax(fastest, reach * (s - before) + fabs(path(light, s, ends[end]) -
                                                                path(light, before, ends[end])));
        before = s;
    }
    return wavenumber(light) * fastest * PROBES + FADED;
}

/* Adds the waves of one s to the amplitude, whose real and imaginary parts take turns as planes. */
static void add_waves(const beam *light, quadrature_node s, focal_planes planes, double *wave,
                      radial_profile *amplitude) {
    double k = wavenumber(light);
    double height = s.weight * s.place * exp(-k * light->depth * leg(s.place, light->sample));
    for (int64_t z = 0; z < planes.count; z++) {
        double phase = k * path(light, s.place, planes.first + (double)z * planes.step);
        wave[2 * z] = height * cos(phase);
        wave[2 * z + 1] = height * sin(phase);
    }
    for (int r = 0; r < amplitude->radii; r++) {
        double ring = j0(k * s.place * r * amplitude->step);
        double *sums = amplitude->values + (int64_t)r * amplitude->planes;
        for (int i = 0; i < amplitude->planes; i++)
            sums[i] += ring * wave[i];
    }
}

conv_status beam_image(const beam *light, focal_planes planes, double reach, radial_profile *image,
                       conv_error *error) {
    *image = (radial_profile){0};
    /* Two zones, of the waves that turn and of those that fade. The second may be empty. */
    double top = open_aperture(light), edges[] = {0, fmin(light->sample, top), top}, counts[2];
    for (int zone = 0; zone < 2; zone++)
        counts[zone] =
            edges[zone] < edges[zone + 1]
                ? quadrature_count(zone_radians(light, edges[zone], edges[zone + 1], planes, reach))
                : 0;
    double radii = radial_count(reach, beam_period(light)), parts = 2.0 * planes.count;
    TRY(check_work((counts[0] + counts[1]) * (radii * parts + (radii + parts) * FUNCTION_WORK),
                   error));

    TRY(radial_allocate(reach, beam_period(light), 2 * planes.count, image, error));
    double *wave = calloc((size_t)image->planes, sizeof *wave);
    if (!wave)
        return OUT_OF_MEMORY(error);
    for (int zone = 0; zone < 2; zone++) {
        quadrature rule = {edges[zone], edges[zone + 1], (int)counts[zone]};
        for (int n = 0; n < rule.count; n++)
            add_waves(light, quadrature_at_crowded_ends(rule, n), planes, wave, image);
    }
    free(wave);

    image->planes = planes.count;
    double *values = image->values;
    for (int64_t i = 0; i < (int64_t)image->radii * image->planes; i++)
        values[i] = values[2 * i] * values[2 * i] + values[2 * i + 1] * values[2 * i + 1];
    return CONV_OK;
}
