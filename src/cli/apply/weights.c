#include "cli/apply/weights.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* As shares of the peak: how far a weight may lie from the fit, and the fit from 0 past the edge.
 * The second admits a Gaussian that is cut at 3 sigma. */
#define FIT_MARGIN 1e-3
#define EDGE_MARGIN 0.012

static int64_t count_weights(const conv_array *weights) {
    return weights->width * weights->height * weights->depth * weights->items * weights->channels;
}

conv_status weights_draw(const conv_filter *filter, conv_array *weights, conv_error *error) {
    *weights = (conv_array){.size = sizeof *weights};
    TRY(conv_filter_draw(filter, weights, error));
    int64_t count = count_weights(weights) / weights->channels;
    if (count > CONV_MAX_WEIGHTS)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the filter has %" PRId64 " weights, and at most %" PRId64 " are written out",
                    count, CONV_MAX_WEIGHTS);
    weights->data = malloc((size_t)count_weights(weights) * sizeof(double));
    return weights->data ? conv_filter_draw(filter, weights, error) : OUT_OF_MEMORY(error);
}

conv_status weights_squared(const conv_filter *filter, conv_filter **squared, conv_error *error) {
    conv_array weights;
    conv_status status = weights_draw(filter, &weights, error);
    if (status == CONV_OK) {
        double *values = weights.data;
        for (int64_t i = 0; i < count_weights(&weights); i++)
            values[i] *= values[i];
        status = conv_filter_from_array(&weights, squared, error);
    }
    free(weights.data);
    return status;
}

/* At x and y from the centre, summed along z. */
static double weight_at(const conv_array *weights, int64_t x, int64_t y) {
    const double *first = (double *)weights->data + (weights->height / 2 + y) * weights->width +
                          weights->width / 2 + x;
    double sum = 0;
    for (int64_t z = 0; z < weights->depth; z++)
        sum += first[z * weights->height * weights->width];
    return sum;
}

/* A Gaussian has -2 ln(w(x, y) / w(0, 0)) = a x^2 + 2 b x y + c y^2, where [a b; b c] is the
 * inverse of its covariance. Weights about one sigma out give a, b and c, and all the others must
 * agree. */
static bool fit_gaussian(const conv_array *weights, double covariance[3]) {
    int64_t reach_x = weights->width / 2, reach_y = weights->height / 2;
    int64_t dx = divide_up(reach_x, 4), dy = divide_up(reach_y, 4);
    double peak = weight_at(weights, 0, 0);
    double a = dx ? -2 * log(weight_at(weights, dx, 0) / peak) / (double)(dx * dx) : INFINITY;
    double c = dy ? -2 * log(weight_at(weights, 0, dy) / peak) / (double)(dy * dy) : INFINITY;
    double b = dx && dy ? log(weight_at(weights, -dx, dy) / weight_at(weights, dx, dy)) /
                              (double)(2 * dx * dy)
                        : 0;
    for (int64_t y = -reach_y - 1; y <= reach_y + 1; y++)
        for (int64_t x = -reach_x - 1; x <= reach_x + 1; x++) {
            double exponent = (x ? a * (double)(x * x) : 0) + 2 * b * (double)(x * y) +
                              (y ? c * (double)(y * y) : 0);
            bool is_inside = llabs(x) <= reach_x && llabs(y) <= reach_y;
            double actual = is_inside ? weight_at(weights, x, y) / peak : 0;
            if (!(fabs(exp(-exponent / 2) - actual) <= (is_inside ? FIT_MARGIN : EDGE_MARGIN)))
                return false;
        }
    covariance[0] = 1 / (a - b * b / c);
    covariance[1] = b ? -b / (a * c - b * b) : 0;
    covariance[2] = 1 / (c - b * b / a);
    return true;
}

bool weights_fit_gaussian(const conv_filter *filter, double covariance[3]) {
    conv_array weights;
    bool fits = weights_draw(filter, &weights, NULL) == CONV_OK && weights.width % 2 &&
                weights.height % 2 && fit_gaussian(&weights, covariance);
    free(weights.data);
    return fits;
}
