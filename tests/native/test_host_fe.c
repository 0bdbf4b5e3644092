/* test_host_fe [cuda]: the hand-in or its twin against serialConv(), as the course's harness would
 * call it and as it would not. */
#include <math.h>

#include "base/numbers.h"
#include "check.h"
#include "course/hand_in.h"
#include "course/serialConv.h"
#include "random.h"

enum { GUARD = 64, MOST_PIXELS = 640 * 420, MOST_SIDE = 91, ROOM = MOST_PIXELS + 2 * GUARD };

/* Every call goes through the same pointers. */
static float filter[MOST_SIDE * MOST_SIDE], expected[MOST_PIXELS], original[MOST_PIXELS];
static float guarded_in[ROOM], guarded_out[ROOM];
static uint64_t random_state = 1;

/* Bytes under whole weights can travel narrow, unless one odd pixel or too large a sum forbids it.
 */
static void draw(int side, size_t pixels) {
    static const float odd[] = {0.5f, -1, 256, 65536, 1e10f, -0.0f};
    CHECK(pixels > 0 && pixels <= MOST_PIXELS);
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

static void compare(hand_in *opened, int side, int width, int height, float *in, float *out) {
    size_t pixels = (size_t)width * (size_t)height;
    draw(side, pixels);
    memcpy(in, original, pixels * sizeof(float));
    for (size_t i = 0; i < pixels + GUARD; i++)
        out[i] = NAN;
    hand_in_call(opened, side, filter, height, width, in, out);
    serialConv(side, filter, height, width, original, expected);
    for (size_t i = 0; i < pixels; i++)
        CHECK_THAT(out[i] == expected[i] && in[i] == original[i],
                   "%dx%d filter, %dx%d image: pixel %zu is %g, not %g", side, side, width, height,
                   i, out[i], expected[i]);
    for (size_t i = pixels; i < pixels + GUARD; i++)
        CHECK_THAT(isnan(out[i]), "%dx%d image: it wrote past the output", width, height);
}

/* A NaN read from the input's guards would spoil the result. */
static void compare_guarded(hand_in *opened, int side, int width, int height) {
    int skew = random_int(&random_state, 0, 3);
    for (int i = 0; i < width * height + 2 * GUARD; i++)
        guarded_in[i] = guarded_out[i] = NAN;
    compare(opened, side, width, height, guarded_in + GUARD - skew, guarded_out + GUARD - skew);
    for (int i = 0; i < GUARD - skew; i++)
        CHECK_THAT(isnan(guarded_out[i]), "%dx%d image: it wrote before the output", width, height);
}

int main(int argc, char **argv) {
    bool is_cuda = argc > 1 && strcmp(argv[1], "cuda") == 0;
    __typeof__(hand_in_open_opencl) *open = is_cuda ? hand_in_open_cuda : hand_in_open_opencl;
    hand_in opened[2];
    conv_error why;
    if (open(-1, &opened[0], &why) != CONV_OK) {
        CHECK_THAT(!opened[0].description.backend, "%s", why.message);
        puts(why.message);
        return EXIT_SKIPPED;
    }
    CHECK_OK(open(-1, &opened[1], &error));
    for (int width = 1; width <= 13; width++)
        for (int height = 1; height <= 7; height++)
            compare_guarded(&opened[0], 1 + (width + height) % 9, width, height);
    for (int size = 0; size < 100; size++) {
        int width = random_int(&random_state, 1, 150), height = random_int(&random_state, 1, 90);
        for (int call = 0; call < 3; call++)
            compare_guarded(&opened[(3 * size + call) / 25 % 2], random_int(&random_state, 1, 13),
                            width, height);
    }
    for (int call = 0; call < 3; call++)
        compare_guarded(&opened[0], 5, 600, 400);
    compare_guarded(&opened[0], 3, 1, MOST_PIXELS);
    compare_guarded(&opened[0], 3, MOST_PIXELS, 1);
    compare_guarded(&opened[0], MOST_SIDE, 40, 23); /* more taps than constant memory holds */
    for (int i = 0; i < COUNT_OF(opened); i++)
        hand_in_close(&opened[i]);
    return EXIT_SUCCESS;
}
