/* The split of float weights into two halves, and their layout for mma.m16n8k16. */
#include <math.h>

#include "base/numbers.h"
#include "check.h"
#include "cuda/half_weights.h"
#include "random.h"

enum { PROBLEMS = 300, MOST_SIDE = 41, MOST_WINDOW = 64, SPLIT_BITS = 22 };

/* The weights that a window's pixels get for one output. The extra row pairs with an odd last. */
typedef double window_weights[MOST_SIDE + 1][MOST_WINDOW];

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    CHECK(exponent < 31);
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

/* Element (k, n) of the high matrix plus the low one, from the lane that holds it. */
static double band_element(const uint16_t *band, bool has_low, int k, int n) {
    const uint16_t *high = &band[(n * 4 + k % 8 / 2) * HALVES_PER_LANE + k / 8 * 2 + k % 2];
    double low = from_half(high[HALVES_PER_LANE / 2]);
    CHECK(has_low || low == 0);
    return from_half(*high) + low;
}

/* Walks the bands in the kernel's order. */
static void read_bands(const stencil *filter, const uint16_t *band, int output,
                       window_weights found) {
    const uint16_t *end = band + (size_t)half_band_count(filter) * HALVES_PER_BAND;
    bool has_low = half_split_for(filter).has_low;
    int blocks = half_window_blocks(filter);
    for (int block = 0; block < blocks; block += 2) {
        bool paired = block + 1 < blocks;
        for (int j = 0; j < filter->height; j += paired ? 1 : 2, band += HALVES_PER_BAND)
            for (int k = 0; k < 2 * HALF_BLOCK; k++)
                found[paired ? j : j + k / HALF_BLOCK]
                     [block * HALF_BLOCK + (paired ? k : k % HALF_BLOCK)] =
                         band_element(band, has_low, k, output);
    }
    CHECK(band == end);
}

static void check_filter(const stencil *filter, float largest) {
    uint16_t *bands = calloc((size_t)half_band_count(filter) * HALVES_PER_BAND, sizeof *bands);
    CHECK(bands);
    half_fill_bands(filter, bands);
    int exponent = half_split_for(filter).exponent;
    for (int output = 0; output < HALF_BLOCK; output++) {
        window_weights found = {{0}};
        read_bands(filter, bands, output, found);
        int first = half_window_lead(filter) + output - filter->anchor_x;
        for (int j = 0; j < COUNT_OF(found); j++)
            for (int i = -first; i < MOST_WINDOW - first; i++) {
                bool is_tap = j < filter->height && i >= 0 && i < filter->width;
                double miss = ldexp(found[j][first + i], exponent) -
                              (is_tap ? filter->weights[j * filter->width + i] : 0);
                CHECK_THAT(fabs(miss) <= (is_tap ? ldexp(largest, -SPLIT_BITS) : 0),
                           "%dx%d: weight %d,%d is off by %g", filter->width, filter->height, i, j,
                           miss);
            }
    }
    free(bands);
}

int main(void) {
    uint64_t random = 1;
    for (int n = 0; n < PROBLEMS; n++) {
        float weights[MOST_SIDE * MOST_SIDE], largest = 0;
        int width = random_int(&random, 1, MOST_SIDE), height = random_int(&random, 1, MOST_SIDE);
        int most = one_in(&random, 3) ? 100 : 1 << 23, exponent = random_int(&random, -60, 30);
        for (int k = 0; k < width * height; k++) {
            weights[k] = ldexpf((float)random_int(&random, -most, most),
                                exponent - random_int(&random, 0, 16));
            largest = fmaxf(largest, fabsf(weights[k]));
        }
        int anchor = random_int(&random, 0, width - 1);
        check_filter(&(stencil){width, height, 1, anchor, .weights = weights}, largest);
    }
    return EXIT_SUCCESS;
}
