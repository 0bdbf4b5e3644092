#include "cli/apply/noise.h"

#include "base/numbers.h"
#include "cli/apply/samples.h"
#include "core/image.h"

enum { CHUNK = 1024 }; /* the pixels of a row that are fetched at a time */

static conv_status record_holes(void *user, int64_t page, int64_t y, const uint8_t *holes,
                                conv_error *error) {
    noise_state *noise = user;
    return scratch_write(&noise->holes, (page * noise->height + y) * noise->width, holes,
                         noise->width, error);
}

conv_status noise_open(noise_state *noise, image_reader *reader, const conv_array *measured,
                       conv_error *error) {
    noise->width = measured->width;
    noise->height = measured->height;
    return measured->has_nodata
               ? samples_find_holes(reader, measured, record_holes, noise, &noise->has_holes, error)
               : CONV_OK;
}

void noise_close(noise_state *noise) {
    scratch_close(&noise->holes);
    scratch_close(&noise->coverage);
}

static bool needs_coverage(const noise_state *noise) {
    return noise->has_holes && noise->executor->operation->response.renormalises;
}

/* Sets every `step`th of a row's numbers to `value` where the measurement is missing. */
static conv_status fill_holes(const noise_state *noise, int64_t item, int64_t z, int64_t y,
                              double *row, int step, double value, conv_error *error) {
    int64_t page = noise->run->first_page + z * noise->run->in.items + item;
    for (int64_t first = 0; first < noise->width; first += CHUNK) {
        uint8_t holes[CHUNK];
        int64_t count = min64(CHUNK, noise->width - first);
        TRY(scratch_read(&noise->holes, (page * noise->height + y) * noise->width + first, holes,
                         count, error));
        for (int64_t i = 0; i < count; i++)
            if (holes[i])
                row[(first + i) * step] = value;
    }
    return CONV_OK;
}

/* The first channel is 0 in the holes, and so gives the coverage. The second is missing there, and
 * so is missing wherever the measurement's result is. */
static conv_status read_validity(void *user, int64_t item, int64_t z, int64_t y,
                                 const conv_image *rows, conv_error *error) {
    for (int64_t i = 0; i < rows->height; i++) {
        double *row = image_row(rows, i);
        for (int64_t k = 0; k < image_row_samples(rows); k++)
            row[k] = 1;
        TRY(fill_holes(user, item, z, y + i, row, 2, 0, error));
        TRY(fill_holes(user, item, z, y + i, row + 1, 2, NAN, error));
    }
    return CONV_OK;
}

static int64_t coverage_offset(const noise_state *noise, int64_t item, int64_t z, int64_t y,
                               int64_t x) {
    const conv_array *out = &noise->run->out;
    return (((z * out->items + item) * out->height + y) * out->width + x) * (int64_t)sizeof(double);
}

static conv_status write_coverage(void *user, int64_t item, int64_t z, int64_t y,
                                  const conv_image *rows, conv_error *error) {
    noise_state *noise = user;
    for (int64_t i = 0; i < rows->height; i++)
        for (int64_t first = 0; first < rows->width; first += CHUNK) {
            const double *pairs = (double *)image_row(rows, i) + 2 * first;
            double coverage[CHUNK];
            int64_t count = min64(CHUNK, rows->width - first);
            for (int64_t k = 0; k < count; k++)
                coverage[k] = pairs[2 * k] / pairs[2 * k + 1];
            TRY(scratch_write(&noise->coverage, coverage_offset(noise, item, z, y + i, first),
                              coverage, count * (int64_t)sizeof *coverage, error));
        }
    return CONV_OK;
}

conv_status noise_begin_run(noise_state *noise, const volume *run, conv_error *error) {
    noise->run = run;
    if (!needs_coverage(noise))
        return CONV_OK;
    volume validity = *run;
    validity.kind = RUN_COVERAGE;
    validity.read = read_validity;
    validity.write = write_coverage;
    validity.user = noise;
    validity.in.channels = validity.out.channels = 2;
    validity.in.has_nodata = validity.out.has_nodata = true;
    return executor_run(noise->executor, &validity, &(conv_report){0}, error);
}

conv_status noise_to_variances(const noise_state *noise, int64_t item, int64_t z, int64_t y,
                               double *row, conv_error *error) {
    for (int64_t x = 0; x < noise->width; x++)
        row[x] = noise->role == ROLE_DEVIATION  ? row[x] * row[x]
                 : noise->role == ROLE_VARIANCE ? row[x]
                                                : 1 / row[x];
    return noise->has_holes
               ? fill_holes(noise, item, z, y, row, 1, needs_coverage(noise) ? 0 : NAN, error)
               : CONV_OK;
}

conv_status noise_from_variances(const noise_state *noise, int64_t item, int64_t z, int64_t y,
                                 double *row, conv_error *error) {
    for (int64_t first = 0; first < noise->run->out.width; first += CHUNK) {
        double coverage[CHUNK];
        int64_t count = min64(CHUNK, noise->run->out.width - first);
        bool is_partial = needs_coverage(noise);
        if (is_partial)
            TRY(scratch_read(&noise->coverage, coverage_offset(noise, item, z, y, first), coverage,
                             count * (int64_t)sizeof *coverage, error));
        for (int64_t k = 0; k < count; k++) {
            double scale = noise->scale / (is_partial ? coverage[k] : 1);
            double variance = row[first + k] * scale * scale;
            row[first + k] = noise->role == ROLE_DEVIATION  ? sqrt(variance)
                             : noise->role == ROLE_VARIANCE ? variance
                                                            : 1 / variance;
        }
    }
    return CONV_OK;
}
