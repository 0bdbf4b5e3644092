/* psf_prepare() on seeded beads, and on PSFs that need nothing. */
#include <math.h>

#include "base/numbers.h"
#include "deconvolve/measured_psf.h"
#include "deconvolve/psf/samples.h"
#include "tests/native/check.h"
#include "tests/native/random.h"

/* About normal, with a deviation of 1. */
static double random_noise(uint64_t *seed) {
    double sum = 0;
    for (int i = 0; i < 12; i++)
        sum += random_double(seed, -0.5, 0.5);
    return sum;
}

/* A Gaussian of height 1. Distances wrap round, so its peak may lie in the corners. */
static conv_filter *make_bead(const int *size, const int *peak, double sigma) {
    conv_filter *bead;
    CHECK_OK(filter_allocate(size[AXIS_X], size[AXIS_Y], size[AXIS_Z], 1, &bead, &error));
    for (int64_t k = 0; k < filter_volume(bead); k++) {
        double squares = 0;
        for (int axis = 0; axis < FILTER_AXES; axis++)
            squares += pow(remainder(psf_place(bead, k, axis) - peak[axis], size[axis]), 2);
        bead->weights[k] = exp(-squares / (2 * sigma * sigma));
    }
    return bead;
}

/* The share of the light that lies elsewhere in one than in the other. */
static double misplaced_light(conv_filter *found, conv_filter *truth) {
    filter_normalize(found);
    filter_normalize(truth);
    double sum = 0;
    for (int64_t k = 0; k < filter_volume(found); k++)
        sum += fabs(found->weights[k] - truth->weights[k]);
    return sum / 2;
}

static void test_bead(uint64_t seed) {
    double sigma = random_double(&seed, 0.8, 2.2);
    int size[FILTER_AXES] = {1, 1, 1}, peak[FILTER_AXES] = {0};
    bool is_in_corners = one_in(&seed, 4), is_whole = one_in(&seed, 2);
    for (int axis = 0, axes = one_in(&seed, 4) ? 3 : 2; axis < axes; axis++) {
        size[axis] = random_int(&seed, 19, axes == 3 ? 24 : 64);
        peak[axis] = size[axis] / 2 + (is_in_corners ? 0 : random_int(&seed, -3, 3));
    }
    conv_filter *truth = make_bead(size, peak, sigma), *prepared;
    conv_filter *measured = make_bead(size, is_in_corners ? (int[FILTER_AXES]){0} : peak, sigma);
    double height = random_double(&seed, 2000, 30000), noise = random_double(&seed, 1, 10);
    double pedestal = (double[]){0, -20, 100, 2000}[random_int(&seed, 0, 3)];
    double unit = (double[]){1, 1e-30, 1e200}[random_int(&seed, 0, 2)];
    for (int64_t k = 0; k < filter_volume(measured); k++) {
        double sample = measured->weights[k] * height + pedestal + noise * random_noise(&seed);
        measured->weights[k] = (is_whole ? round(sample) : sample) * unit;
    }

    char note[PSF_NOTE_SIZE];
    CHECK_OK(psf_prepare(measured, false, &prepared, note, &error));
    CHECK(prepared && filter_is_positive(prepared));
    CHECK_THAT(memcmp(prepared->anchor, peak, sizeof peak) == 0, "%s", note);
    CHECK_THAT(misplaced_light(prepared, truth) < 0.05, "%s", note);
    CHECK((strstr(note, "corners") != NULL) == is_in_corners);
    CHECK(pedestal == 0 || strstr(note, "pedestal"));
    conv_filter_destroy(prepared);

    CHECK_OK(psf_prepare(measured, true, &prepared, note, &error));
    CHECK(memcmp(prepared->anchor, measured->anchor, sizeof peak) == 0 && !strstr(note, "peak"));
    conv_filter_destroy(prepared);
    conv_filter_destroy(measured);
    conv_filter_destroy(truth);
}

/* As it comes back from a file: weights, with no name. */
static void test_unchanged(const char *name, const char *spacing_text) {
    conv_spacing spacing;
    conv_filter *named, *drawn, *prepared;
    CHECK_OK(conv_spacing_parse(spacing_text, &spacing, &error));
    CHECK_OK(conv_filter_from_text(name, strlen(name), false, &spacing, 0, &named, &error));
    CHECK_OK(filter_allocate(named->size[AXIS_X], named->size[AXIS_Y], named->size[AXIS_Z], 1,
                             &drawn, &error));
    CHECK_OK(conv_filter_draw(
        named, &(conv_array){.size = sizeof(conv_array), .data = drawn->weights}, &error));
    char note[PSF_NOTE_SIZE];
    CHECK_OK(psf_prepare(drawn, false, &prepared, note, &error));
    CHECK_THAT(!prepared && !*note, "%s: %s", name, note);
    conv_filter_destroy(drawn);
    conv_filter_destroy(named);
}

/* Whatever it makes of any weights in any shape is a PSF. */
static void test_any_weights(uint64_t seed) {
    int size[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        size[axis] = random_int(&seed, 1, one_in(&seed, 2) ? 3 : 20);
    conv_filter *weights = make_bead(size, (int[]){1, 0, 2}, 1), *prepared;
    double level = random_int(&seed, -1, 1), noise = pow(10, random_int(&seed, -4, 1));
    for (int64_t k = 0, lit = random_int(&seed, 1, 3); k < filter_volume(weights); k++)
        weights->weights[k] =
            k % lit ? 0 : weights->weights[k] + level + noise * random_noise(&seed);
    char note[PSF_NOTE_SIZE];
    CHECK_OK(psf_prepare(weights, false, &prepared, note, &error));
    CHECK(!prepared == !*note);
    CHECK_THAT(!prepared || (filter_is_positive(prepared) && filter_sum(prepared, 0) > 0), "%s",
               note);
    for (int axis = 0; prepared && axis < FILTER_AXES; axis++)
        CHECK(prepared->anchor[axis] >= 0 && prepared->anchor[axis] < size[axis]);
    conv_filter_destroy(prepared);
    conv_filter_destroy(weights);
}

int main(void) {
    for (uint64_t seed = 0; seed < 200; seed++)
        test_bead(seed);
    for (uint64_t seed = 0; seed < 1000; seed++)
        test_any_weights(seed);
    const char *const names[] = {"gaussian:2,2,1",
                                 "gaussian:5,truncate=1",
                                 "box:12",
                                 "disk:6",
                                 "motion:25,30",
                                 "motion:70,0",
                                 "airy:2",
                                 "moffat:3,1.2",
                                 "sharpen",
                                 "log:2",
                                 "unsharp:2,1",
                                 "widefield:1.4,520nm,oil",
                                 "widefield:1.3,520nm,oil,water,8um",
                                 "confocal:1.2,520nm,water"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        test_unchanged(names[i], "100nm");
        test_unchanged(names[i], "130,130,300nm");
    }
    return EXIT_SUCCESS;
}
