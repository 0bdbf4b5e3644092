/* The weights' split and layout, with the matrix instruction worked out by hand. */
#include <math.h>

#include "check.h"
#include "cuda/tensor_weights.h"
#include "filter/filter.h"
#include "random.h"
#include "trial/trial.h"

enum { PROBLEMS = 400 };

static weight_split split_of(const char *description) {
    conv_filter *filter;
    CHECK_OK(conv_filter_parse(description, &filter, &error));
    analysis facts;
    CHECK_OK(analysis_create(filter, false, true, &facts, &error));
    weight_split split = tensor_split(&facts, 1);
    analysis_release(&facts);
    conv_filter_destroy(filter);
    return split;
}

static void takes_the_fewest_parts(void) {
    CHECK(split_of("-128 127 1").parts == 1 && split_of("-128 127 1").unit == 1);
    CHECK(split_of("255 1").parts == 1 && !split_of("255 1").is_signed);
    CHECK(split_of("-1 128").parts == 2 && split_of("256 1").parts == 2);
    CHECK(split_of("70000 1").parts == 3 && split_of("70000 1").unit == 1);
    CHECK(split_of("20000000 1").parts == 0);
    CHECK(split_of("box:17").parts == 1 && split_of(".0625 .25 .375 .25 .0625").parts == 1);
    CHECK(split_of("gaussian:4").parts == 3);
}

/* Element (k, n) of B for mma.m16n8k32, from the registers of the lane that holds it. */
static int band_element(const uint8_t *matrices, bool is_signed, int matrix, int k, int n) {
    int lane = n * 4 + k % 16 / 4;
    uint8_t byte = matrices[lane * BAND_LANE_BYTES + matrix * 8 + k / 16 * 4 + k % 4];
    return is_signed ? (int8_t)byte : byte;
}

/* The weight that filter row j puts on a window's pixel for one of its outputs. */
static double weight_in_bands(const stencil *filter, const weight_split *split,
                              const uint8_t *bands, int j, int pixel, int output) {
    double sum = 0;
    for (int part = split->parts - 1; part >= 0; part--) {
        size_t index = ((size_t)(pixel / BAND_WINDOW) * filter->height + j) * split->parts + part;
        sum = 256 * sum + band_element(bands + index * BAND_LANES * BAND_LANE_BYTES,
                                       split->is_signed, output / 2 % 2, pixel % BAND_WINDOW,
                                       output / 4 * 2 + output % 2);
    }
    return sum * split->unit;
}

/* The worst image for an output has 255 under the weights that miss one way, and 0 elsewhere. */
static void check_bands(const analysis *facts, const weight_split *split, uint64_t seed) {
    const stencil *filter = &facts->trimmed;
    uint8_t *bands = malloc(tensor_bands_size(filter, split));
    CHECK(bands);
    tensor_fill_bands(filter, split, bands);
    int pixels = tensor_window_slices(filter) * BAND_WINDOW;
    for (int output = 0; output < BAND_OUTPUTS; output++) {
        int first = tensor_window_lead(filter) + output - filter->anchor_x;
        CHECK(first >= 0 && first + filter->width <= pixels);
        double over = 0, under = 0;
        for (int j = 0; j < filter->height; j++)
            for (int pixel = 0; pixel < pixels; pixel++) {
                int i = pixel - first;
                double weight =
                    i >= 0 && i < filter->width ? filter->weights[j * filter->width + i] : 0;
                double miss = weight_in_bands(filter, split, bands, j, pixel, output) - weight;
                CHECK(weight != 0 || miss == 0);
                *(miss > 0 ? &over : &under) += fabs(miss);
            }
        double bound = facts->whole ? 0 : SPLIT_ERROR_BUDGET * analysis_magnitude(facts);
        CHECK_THAT(fmax(over, under) <= bound, "seed %d: off by %g", (int)seed, fmax(over, under));
    }
    free(bands);
}

int main(void) {
    takes_the_fewest_parts();
    int with_parts[MOST_PARTS + 1] = {0};
    for (uint64_t seed = 1; seed <= PROBLEMS; seed++) {
        trial test;
        trial_kind kind = {CONV_U8, CONV_U8, 1, CONV_BORDER_EDGE, false};
        if (trial_create(&test, kind, &(variant){.algorithm = CONV_ALGORITHM_TENSOR}, seed)) {
            weight_split split = tensor_split(&test.weights, test.problem.scale);
            with_parts[split.parts]++;
            if (split.parts)
                check_bands(&test.weights, &split, seed);
        }
        trial_destroy(&test);
    }
    CHECK(with_parts[1] && with_parts[2] && with_parts[3]);
    return EXIT_SUCCESS;
}
