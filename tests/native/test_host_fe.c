/* hostFE() against serialConv(), as the course's harness would call it and as it would not. */
#include <math.h>

#include "base/numbers.h"
#include "check.h"
#include "course/hostFE.h"
#include "course/hostFE_extras.h"
#include "course/opencl_setup.h"
#include "course/serialConv.h"
#include "random.h"

enum { GUARD = 64, MOST_PIXELS = 640 * 420, MOST_SIDE = 91, ROOM = MOST_PIXELS + 2 * GUARD };

/* Every call goes through the same pointers. */
static float filter[MOST_SIDE * MOST_SIDE], expected[MOST_PIXELS], original[MOST_PIXELS];
static float ordinary_in[ROOM], ordinary_out[ROOM];
static uint64_t random_state = 1;

/* Bytes under whole weights can travel narrow, unless one odd pixel or too large a sum forbids it.
 */
static void draw(int side, size_t pixels) {
    static const float odd[] = {0.5f, -1, 256, 65536, 1e10f, -0.0f};
    bool is_whole = !one_in(&random_state, 3);
    int most = one_in(&random_state, 4) ? 1 + 400 / (side * side) : 2;
    for (int k = 0; k < side * side; k++) {
        float weight = is_whole ? (float)random_int(&random_state, -most / 4 - 1, most)
                                : random_float(&random_state, -2, 2);
        filter[k] = one_in(&random_state, 3) ? 0 : weight;
    }
    int darkest = one_in(&random_state, 2) ? 0 : 250;
    bool are_bytes = !one_in(&random_state, 4);
    for (size_t i = 0; i < pixels; i++)
        original[i] = are_bytes ? (float)random_int(&random_state, darkest, 255)
                                : random_float(&random_state, 0, 255);
    if (one_in(&random_state, 3))
        original[random_int(&random_state, 0, (int)pixels - 1)] =
            odd[random_int(&random_state, 0, COUNT_OF(odd) - 1)];
}

static void compare(opencl_setup *setup, int side, int width, int height, float *in, float *out) {
    size_t pixels = (size_t)width * (size_t)height;
    draw(side, pixels);
    memcpy(in, original, pixels * sizeof(float));
    for (size_t i = 0; i < pixels + GUARD; i++)
        out[i] = NAN;
    hostFE(side, filter, height, width, in, out, &setup->device, &setup->context, &setup->program);
    CHECK_OK(opencl_setup_host_fe_status(&error));
    serialConv(side, filter, height, width, original, expected);
    for (size_t i = 0; i < pixels; i++)
        CHECK_THAT(out[i] == expected[i] && in[i] == original[i],
                   "%dx%d filter, %dx%d image: pixel %zu is %g, not %g", side, side, width, height,
                   i, out[i], expected[i]);
    for (size_t i = pixels; i < pixels + GUARD; i++)
        CHECK_THAT(isnan(out[i]), "%dx%d image: it wrote past the output", width, height);
}

/* A NaN read from the input's guards would spoil the result. */
static void compare_guarded(opencl_setup *setup, int side, int width, int height) {
    int skew = random_int(&random_state, 0, 3);
    for (int i = 0; i < width * height + 2 * GUARD; i++)
        ordinary_in[i] = ordinary_out[i] = NAN;
    compare(setup, side, width, height, ordinary_in + GUARD - skew, ordinary_out + GUARD - skew);
    for (int i = 0; i < GUARD - skew; i++)
        CHECK_THAT(isnan(ordinary_out[i]), "%dx%d image: it wrote before the output", width,
                   height);
}

static void compare_pinned(opencl_setup *setup) {
    float *in = host_fe_allocate_image(ROOM, setup->device, setup->context);
    float *out = host_fe_allocate_image(ROOM, setup->device, setup->context);
    CHECK(in && out);
    compare(setup, 7, 600, 400, in, out);
    compare(setup, 7, 600, 400, in, out);
    compare(setup, 3, 61, 43, in, ordinary_out);
    compare(setup, 5, 61, 43, ordinary_in, out);
    host_fe_free_image(in);
    host_fe_free_image(out);
}

int main(void) {
    opencl_setup setups[2] = {0};
    conv_error why;
    if (opencl_setup_open(-1, &setups[0], &why) != CONV_OK) {
        CHECK_THAT(!setups[0].device, "%s", why.message);
        return EXIT_SKIPPED;
    }
    CHECK_OK(opencl_setup_open(-1, &setups[1], &error));
    for (int width = 1; width <= 13; width++)
        for (int height = 1; height <= 7; height++)
            compare_guarded(&setups[0], 1 + 2 * ((width + height) % 5), width, height);
    for (int call = 0; call < 200; call++)
        compare_guarded(&setups[call / 25 % 2], 1 + 2 * random_int(&random_state, 0, 6),
                        random_int(&random_state, 1, 150), random_int(&random_state, 1, 90));
    for (int call = 0; call < 3; call++)
        compare_guarded(&setups[0], 5, 600, 400);
    compare_guarded(&setups[0], MOST_SIDE, 40, 23); /* more taps than one launch takes */
    compare_pinned(&setups[0]);
    for (int i = 0; i < COUNT_OF(setups); i++)
        opencl_setup_close(&setups[i]);
    return EXIT_SUCCESS;
}
