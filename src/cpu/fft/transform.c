#include "cpu/fft/transform.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum {
    SHORTEST = 256,
    LONGEST_IN_CACHE = 1024,
    TALLEST_SUMMED = 40,
    SUMMED_BATCH = 2 * SPECTRUM_ROWS,
};

/* A longer transform loses less to the overlap, but takes more of the cache. */
static int64_t length_for(int side) {
    int64_t length = SHORTEST;
    while (length < (length < LONGEST_IN_CACHE ? 4 : 2) * (int64_t)(side - 1))
        length *= 2;
    return length;
}

transform_shape transform_shape_of(const stencil *filter) {
    transform_shape shape = {.length = length_for(filter->width)};
    shape.half = shape.length - filter->width + 1;
    if (filter->height > TALLEST_SUMMED) {
        shape.depth = length_for(filter->height);
        shape.height = filter->height;
        shape.batch = (int)shape.depth - filter->height + 1;
    } else {
        shape.height = (int)max64(filter->height, SPECTRUM_ROWS - 1);
        shape.batch = SUMMED_BATCH;
    }
    return shape;
}

int64_t transform_bytes(const transform_shape *shape) {
    return (int64_t)sizeof(fftwf_complex) * shape->length * max64(shape->depth, shape->height);
}

static bool make_plans(int64_t length, float *from, float *to, plan_pair *plans) {
    /* FFTW's own lock also covers the rest of the program, which one of ours could not. */
    fftwf_make_planner_thread_safe();
    fftwf_complex *in = (fftwf_complex *)from, *out = (fftwf_complex *)to;
    plans->forward = fftwf_plan_dft_1d((int)length, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
    plans->backward = fftwf_plan_dft_1d((int)length, in, out, FFTW_BACKWARD, FFTW_ESTIMATE);
    return plans->forward && plans->backward;
}

/* A correlation takes the conjugate of the filter's spectrum, which is its backward transform. */
static void transform_filter(transform *fft, const analysis *filter, int lanes, float *line,
                             float *spectrum) {
    const transform_shape *shape = &fft->shape;
    const stencil *taps = &filter->trimmed;
    int exponent;
    frexp(analysis_magnitude(filter), &exponent);
    fft->gain = ldexpf(1, (int)min64(exponent - 1, FLT_MAX_EXP - 1));
    float points = (float)(shape->length * max64(shape->depth, 1));
    int64_t group = shape->depth ? 2 : lanes, rows = max64(shape->depth, shape->height);

    memset(fft->spectra, 0, (size_t)transform_bytes(shape));
    memset(line, 0, (size_t)shape->length * sizeof(fftwf_complex));
    for (int64_t j = 0; j < taps->height; j++) {
        for (int64_t i = 0; i < taps->width; i++)
            line[2 * i] = taps->weights[j * taps->width + i] / fft->gain / points;
        transform_execute(fft->rows.backward, line, spectrum);
        for (int64_t x = 0; x < 2 * shape->length; x += group)
            for (int64_t k = 0; k < group; k++)
                fft->spectra[x * rows + j * group + k] = spectrum[x + k];
    }
    for (int64_t x = 0; shape->depth && x < shape->length; x++) {
        float *column = fft->spectra + 2 * x * rows;
        memcpy(line, column, (size_t)rows * sizeof(fftwf_complex));
        transform_execute(fft->columns.backward, line, column);
    }
}

transform *transform_create(const analysis *filter, int lanes) {
    transform *fft = calloc(1, sizeof *fft);
    if (!fft)
        return NULL;
    const transform_shape *shape = &fft->shape;
    fft->shape = transform_shape_of(&filter->trimmed);
    fft->spectra = aligned_alloc(CACHE_LINE, (size_t)transform_bytes(shape));
    size_t line_floats = 2 * (size_t)max64(shape->length, shape->depth);
    float *lines = aligned_alloc(CACHE_LINE, 2 * line_floats * sizeof(float));
    if (fft->spectra && lines &&
        make_plans(shape->length, lines, lines + line_floats, &fft->rows) &&
        (!shape->depth || make_plans(shape->depth, lines, lines + line_floats, &fft->columns))) {
        transform_filter(fft, filter, lanes, lines, lines + line_floats);
    } else {
        transform_destroy(fft);
        fft = NULL;
    }
    free(lines);
    return fft;
}

void transform_destroy(transform *fft) {
    fftwf_plan plans[] = {fft->rows.forward, fft->rows.backward, fft->columns.forward,
                          fft->columns.backward};
    for (int k = 0; k < COUNT_OF(plans); k++)
        if (plans[k])
            fftwf_destroy_plan(plans[k]);
    free(fft->spectra);
    free(fft);
}
