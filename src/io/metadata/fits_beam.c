/* Blurring one Gaussian by another adds their covariances. On the sky, with x to the east and y to
 * the north, the filter's is M C M', where M takes pixels to degrees. A flux per beam grows with
 * the beam's area, which is the root of its covariance's determinant. */
#include "io/metadata/fits_beam.h"

#include <math.h>

#include "io/metadata/fits_coordinates.h"

#define RADIANS_PER_DEGREE (M_PI / 180)
#define FWHM_SQUARED_PER_VARIANCE (8 * M_LN2)

static bool is_per_beam(const blob *cards) {
    return strstr(fits_card_text(fits_cards_find(cards, "BUNIT")).text, "BEAM");
}

bool fits_beam_matters(const image_metadata *metadata) {
    const blob *cards = metadata_bytes(metadata, BLOCK_FITS_HEADER);
    return is_per_beam(cards) || fits_cards_find(cards, "BMAJ");
}

/* Returns the ratio of the new beam's area to the old one's; or NaN, having changed nothing. */
static double widen(blob *cards, const double blur[3]) {
    double major = fits_cards_number(cards, "BMAJ", NAN);
    double minor = fits_cards_number(cards, "BMIN", NAN);
    double angle = fits_cards_number(cards, "BPA", 0) * RADIANS_PER_DEGREE; /* from north to east */
    double axes[2][2] = {{major * sin(angle), minor * cos(angle)},
                         {major * cos(angle), -minor * sin(angle)}};
    bool starts_with_latitude =
        fits_name_matches(fits_card_text(fits_cards_find(cards, "CTYPE1")).text, "DEC* ?LAT*");
    double steps[2][2], sum[2][2];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            steps[i ^ starts_with_latitude][j] = fits_coordinates_degrees(cards, i + 1, j + 1);
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < 2; k++) {
            const double *p = steps[i], *q = steps[k];
            sum[i][k] = axes[i][0] * axes[k][0] + axes[i][1] * axes[k][1] +
                        FWHM_SQUARED_PER_VARIANCE *
                            (p[0] * q[0] * blur[0] + (p[0] * q[1] + p[1] * q[0]) * blur[1] +
                             p[1] * q[1] * blur[2]);
        }
    double mean = (sum[0][0] + sum[1][1]) / 2;
    double spread = hypot((sum[1][1] - sum[0][0]) / 2, sum[0][1]);
    double new_major = sqrt(mean + spread), new_minor = sqrt(mean - spread);
    double new_angle = atan2(2 * sum[0][1], sum[1][1] - sum[0][0]) / 2 / RADIANS_PER_DEGREE;
    double ratio = new_major * new_minor / (major * minor);
    if (!(ratio > 0 && isfinite(ratio)) ||
        fits_cards_set(cards, "BPA", fits_real(new_angle + 0.0).text, NULL) != CONV_OK)
        return NAN;
    fits_card_set(fits_cards_find(cards, "BMAJ"), fits_real(new_major).text);
    fits_card_set(fits_cards_find(cards, "BMIN"), fits_real(new_minor).text);
    return ratio;
}

bool fits_beam_blur(image_metadata *metadata, const double covariance[3], double *factor) {
    metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    if (!header || (covariance && covariance[0] == 0 && covariance[2] == 0))
        return true;
    /* CASA gives each channel a beam of its own, in a table. */
    bool is_one_beam = !fits_cards_find(&header->bytes, "CASAMBM");
    double ratio = covariance && is_one_beam ? widen(&header->bytes, covariance) : NAN;
    if (!is_per_beam(&header->bytes))
        return true;
    if (!isnan(ratio))
        *factor = ratio;
    return !isnan(ratio);
}
