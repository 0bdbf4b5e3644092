#include "cli/course/check.h"

#include <float.h>
#include <math.h>

#include "base/error.h"

/* From docs/arithmetic.md, as a share of the largest possible sum */
#define ERROR_BOUND 2e-5

typedef struct magnitudes {
    double sum, largest;
    bool whole;
} magnitudes;

static magnitudes survey(const float *values, size_t count) {
    magnitudes found = {.whole = true};
    for (size_t i = 0; i < count; i++) {
        found.sum += fabsf(values[i]);
        found.largest = fmax(found.largest, fabsf(values[i]));
        found.whole = found.whole && values[i] == truncf(values[i]);
    }
    return found;
}

conv_status course_tolerance(const course_job *job, double *tolerance, conv_error *error) {
    magnitudes weights = survey(job->weights, (size_t)job->filter_width * job->filter_width);
    magnitudes pixels = survey(job->input, job->pixels);
    if (!isfinite(pixels.sum))
        return FAIL(error, CONV_ERROR_DATA,
                    "%s: the course run cannot check an image with NaN or infinity; use `conv "
                    "apply --verify`",
                    job->image_path);
    double largest_sum = weights.sum * pixels.largest;
    if (largest_sum > FLT_MAX)
        return FAIL(
            error, CONV_ERROR_DATA,
            "the sums of filter '%s' on %s may overflow a 32-bit float; use smaller weights",
            job->filter_name, job->image_path);
    bool exact = weights.whole && pixels.whole && largest_sum <= 1 << FLT_MANT_DIG;
    *tolerance = exact ? 0 : ERROR_BOUND * largest_sum + FLT_TRUE_MIN;
    return CONV_OK;
}

static double float64_sum(const course_job *job, size_t pixel) {
    int left = (int)(pixel % (size_t)job->width) - job->filter_width / 2;
    int top = (int)(pixel / (size_t)job->width) - job->filter_width / 2;
    double sum = 0;
    for (int j = top < 0 ? -top : 0; j < job->filter_width && top + j < job->height; j++)
        for (int i = left < 0 ? -left : 0; i < job->filter_width && left + i < job->width; i++)
            sum += (double)job->weights[j * job->filter_width + i] *
                   job->input[(top + j) * job->width + left + i];
    return sum;
}

course_verdict course_check(const course_job *job, double tolerance) {
    const float *result = job->output;
    course_verdict verdict = {0};
    for (size_t i = 0; i < job->pixels; i++) {
        double distance = isnan(result[i]) ? INFINITY : fabs((double)result[i] - job->reference[i]);
        verdict.largest_error = fmax(verdict.largest_error, distance);
        /* Over a large filter, it is serialConv()'s one running sum that drifts. */
        if (distance <= tolerance || fabs(result[i] - float64_sum(job, i)) <= tolerance)
            continue;
        if (verdict.wrong++ == 0)
            verdict.first_wrong = i;
    }
    return verdict;
}
