#include "io/metadata/fits_coordinates.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "io/metadata/units.h"

/* ---- The size of a pixel ---- */

static fits_text text_of(const blob *cards, const char *keyword, int axis) {
    return fits_card_text(fits_cards_find(cards, fits_format("%s%d", keyword, axis).text));
}

/* Along world axis i for a pixel along axis j, in any of the standard's three forms; or NaN. */
static double pixel_step(const blob *cards, int i, int j) {
    if (fits_cards_find(cards, "CD[12]_[12]") && !fits_cards_find(cards, "PC[12]_[12]"))
        return fits_cards_number(cards, fits_format("CD%d_%d", i, j).text, 0);
    if (fits_cards_find(cards, "PC[12]_[12] PC0[12]_0[12]"))
        return fits_cards_number(cards, fits_format("CDELT%d", i).text, 1) *
               fits_cards_number(cards, fits_format("PC%d_%d PC0%d_0%d", i, j, i, j).text, i == j);
    double angle = fits_cards_number(cards, "CROTA2", 0) * M_PI / 180;
    return fits_cards_number(cards, fits_format("CDELT%d", j).text, NAN) *
           (i == j ? cos(angle) : (i - j) * sin(angle));
}

double fits_coordinates_degrees(const blob *cards, int i, int j) {
    fits_text name = text_of(cards, "CUNIT", i);
    measure unit = unit_named(*name.text ? name.text : "deg");
    return unit.unit == CONV_UNIT_DEGREE ? pixel_step(cards, i, j) * unit.size : NAN;
}

/* Only the sky has a unit by default. Older headers give one in the reference value's comment. */
static measure unit_of_axis(const blob *cards, int i) {
    fits_text name = text_of(cards, "CUNIT", i);
    bool is_sky = fits_name_matches(text_of(cards, "CTYPE", i).text,
                                    "RA RA-* DEC DEC-* ?LON* ?LAT* ??LN* ??LT*");
    const char *card = fits_cards_find(cards, fits_format("CRVAL%d", i).text);
    fits_text comment = fits_format("%.*s", FITS_CARD_BYTES - 1, card ? card + 1 : "");
    is_sky |= strstr(comment.text, "(deg") || strstr(comment.text, "[deg");
    return unit_named(!*name.text && is_sky ? "deg" : name.text);
}

conv_spacing fits_coordinates_spacing(const blob *cards, int z_axis) {
    conv_spacing spacing = {0};
    measure units[] = {unit_of_axis(cards, 1), unit_of_axis(cards, 2)};
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        int j = axis + 1;
        double along[] = {pixel_step(cards, 1, j) * units[0].size,
                          pixel_step(cards, 2, j) * units[1].size};
        double step = units[0].unit == units[1].unit ? hypot(along[0], along[1]) : along[axis];
        spacing_set(&spacing, axis, step, (measure){1, units[axis].unit});
        fits_text scale = fits_format("PIXSCAL%d SECPIX%d PIXSCALE SECPIX", j, j);
        if (!spacing.unit[axis]) /* a camera's, on a frame that has not been placed on the sky */
            spacing_set(&spacing, axis, fits_cards_number(cards, scale.text, 0),
                        unit_named("arcsec"));
    }
    int n = z_axis;
    double factor = fits_cards_number(cards, fits_format("PC%d_%d", n, n).text, 1);
    double step = fits_cards_number(cards, fits_format("CDELT%d", n).text, NAN) * factor;
    spacing_set(&spacing, AXIS_Z, fits_cards_number(cards, fits_format("CD%d_%d", n, n).text, step),
                unit_of_axis(cards, n));
    return spacing;
}

conv_status fits_coordinates_describe(const conv_spacing *spacing, int axes, blob *cards,
                                      conv_error *error) {
    for (int axis = 0; axis < axes; axis++) {
        if (!spacing->unit[axis])
            continue;
        TRY(fits_cards_add_value(cards, fits_format("CDELT%d", axis + 1).text,
                                 fits_real(spacing->step[axis]).text, error));
        TRY(fits_cards_add_value(
            cards, fits_format("CUNIT%d", axis + 1).text,
            spacing->unit[axis] == CONV_UNIT_METRE ? "'m       '" : "'deg     '", error));
    }
    return CONV_OK;
}

/* ---- World coordinates on another grid ---- */

static void change_cards(const blob *cards, fits_text patterns, double factor, double offset) {
    for (char *card = NULL; (card = fits_cards_next(cards, card, patterns.text));) {
        double old = fits_card_number(card, NAN), value = old * factor + offset;
        if (isfinite(value) && value != old)
            fits_card_set(card, value == rint(value) && starts_with(card, "CNPIX")
                                    ? fits_integer(value).text
                                    : fits_real(value).text);
    }
}

/* Spells out a default that is about to change, if the header has any card of `system`. */
static conv_status state_default(blob *cards, fits_text system, fits_text keyword,
                                 const char *value, conv_error *error) {
    return fits_cards_find(cards, system.text) && !fits_cards_find(cards, keyword.text)
               ? fits_cards_add_value(cards, keyword.text, value, error)
               : CONV_OK;
}

/* A system of coordinates has a letter, or none. */
static conv_status state_defaults(blob *cards, int n, bool is_scaled, conv_error *error) {
    for (const char *next = " ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *next; next++) {
        const char letter[] = {(char)(*next == ' ' ? 0 : *next), 0};
        fits_text matrix = fits_format("CD[1-9]_[1-9]%s", letter);
        fits_text system = fits_format("C[RTD][VYE][APL][LET][1-9]%s %s", letter, matrix.text);
        TRY(state_default(cards, system, fits_format("CRPIX%d%s", n, letter), "0.0", error));
        if (is_scaled && !fits_cards_find(cards, matrix.text))
            TRY(state_default(cards, system, fits_format("CDELT%d%s", n, letter), "1.0", error));
    }
    fits_text physical = fits_format("LTV[1-9] LTM[1-9]_[1-9]");
    TRY(state_default(cards, physical, fits_format("LTV%d", n), "0.0", error));
    return is_scaled ? state_default(cards, physical, fits_format("LTM%d_%d", n, n), "1.0", error)
                     : CONV_OK;
}

/* SIP adds A_p_q u^p v^q to the column u, and likewise B_p_q to the row v. */
static void scale_distortion(const blob *cards, int axis, double step) {
    const char *terms = "[AB]_[0-9]_[0-9] [AB]P_[0-9]_[0-9]";
    for (char *card = NULL; (card = fits_cards_next(cards, card, terms));) {
        const char *powers = card + strcspn(card, "_");
        int power = powers[axis == AXIS_X ? 1 : 3] - '0' - (card[0] - 'A' == axis);
        double value = fits_card_number(card, NAN) * pow(step, power);
        if (isfinite(value))
            fits_card_set(card, fits_real(value).text);
    }
}

/* A step scales column n of the matrix CD, or of CDELT times PC. CDELT takes it, since people read
 * that, and so row n of PC gives it back. */
static void scale_axis(const blob *cards, int n, int axis, double step) {
    change_cards(cards, fits_format("CD[1-9]_%d CD[1-9]_%d[A-Z]", n, n), step, 0);
    change_cards(cards, fits_format("CDELT%d CDELT%d[A-Z]", n, n), step, 0);
    change_cards(cards, fits_format("PC[!%d]_%d PC[!%d]_%d[A-Z] PC0[!%d]_0%d", n, n, n, n, n, n),
                 step, 0);
    change_cards(cards, fits_format("PC%d_[!%d] PC%d_[!%d][A-Z] PC0%d_0[!%d]", n, n, n, n, n, n),
                 1 / step, 0);
    change_cards(cards, fits_format("LTM%d_[1-9]", n), 1 / step, 0);
    if (axis == AXIS_Z)
        return;
    change_cards(cards,
                 fits_format("%cPIXELSZ %cPIXSZ PIXSCAL%d SECPIX%d%s", 'X' + axis, 'X' + axis, n, n,
                             axis == AXIS_X ? " PIXSCALE SECPIX" : ""),
                 step, 0);
    scale_distortion(cards, axis, step);
}

/* The reference pixel, IRAF's offset, and the corner of a scan on its plate, for FITS axis n. */
static conv_status move_axis(blob *cards, int n, const sample_grid *grid, int axis,
                             conv_error *error) {
    double origin = (double)grid->origin[axis], step = (double)grid->step[axis];
    if (origin == 0 && step == 1)
        return CONV_OK;
    TRY(state_defaults(cards, n, step != 1, error));
    change_cards(cards, fits_format("CRPIX%d CRPIX%d[A-Z] LTV%d", n, n, n), 1 / step,
                 grid_place(grid, axis, 0, 1));
    change_cards(cards, fits_format("CNPIX%d", n), 1 / step, (origin + 0.5) / step - 0.5);
    if (step != 1)
        scale_axis(cards, n, axis, step);
    return CONV_OK;
}

/* ---- IRAF's sections, "[x1:x2,y1:y2]" ---- */

/* Both ends count, from 1, and either may be the larger. */
typedef struct section {
    double ends[2][2];
} section;

static bool read_section(const char *card, section *found) {
    fits_text value = fits_card_text(card);
    char *at = value.text;
    for (int i = 0; i < 4; i++) {
        if (*at++ != "[:,:"[i])
            return false;
        found->ends[i / 2][i % 2] = (double)strtol(at, &at, 10);
    }
    return strcmp(at, "]") == 0;
}

/* A section that is gone takes its card with it. */
static void write_section(char *card, const section *area, bool exists) {
    if (exists)
        fits_card_set(card, fits_format("'[%.0f:%.0f,%.0f:%.0f]'", area->ends[0][0],
                                        area->ends[0][1], area->ends[1][0], area->ends[1][1])
                                .text);
    else
        memset(card, ' ', FITS_CARD_BYTES);
}

/* Cuts a section of the input to what the output covers. Returns whether any of it is left. */
static bool clip_section(section *area, const int64_t size[2], const int64_t origin[2]) {
    bool exists = true;
    for (int axis = 0; axis < 2; axis++) {
        double *ends = area->ends[axis];
        double first = (double)origin[axis] + 1, last = (double)(origin[axis] + size[axis]);
        exists &= fmax(ends[0], ends[1]) >= first && fmin(ends[0], ends[1]) <= last;
        for (int end = 0; end < 2; end++)
            ends[end] = fmin(fmax(ends[end], first), last);
    }
    return exists;
}

/* A section of the detector says where the data's pixels came from, perhaps binned or mirrored. */
static void follow_data(section *detector, const section *data, const section *clipped) {
    for (int axis = 0; axis < 2; axis++) {
        double *ends = detector->ends[axis];
        const double *before = data->ends[axis], *after = clipped->ends[axis];
        double step = copysign(fabs(ends[1] - ends[0]) + 1, ends[1] - ends[0]) /
                      copysign(fabs(before[1] - before[0]) + 1, before[1] - before[0]);
        for (int end = 0; end < 2; end++)
            ends[end] += (after[end] - before[end]) * step;
    }
}

/* Gives a section in the output's pixels. Returns whether any of them lie in it. */
static bool renumber_section(section *area, const sample_grid *grid) {
    bool exists = true;
    for (int axis = 0; axis < 2; axis++) {
        double *ends = area->ends[axis];
        int low = ends[1] < ends[0];
        ends[low] = ceil(grid_place(grid, axis, ends[low], 1));
        ends[!low] = floor(grid_place(grid, axis, ends[!low], 1));
        exists &= ends[low] <= ends[!low];
    }
    return exists;
}

/* The output spans `size` pixels of the input. */
static void move_sections(blob *cards, const int64_t size[2], const sample_grid *grid) {
    const int64_t *origin = grid->origin;
    section data, area;
    bool names_data = read_section(fits_cards_find(cards, "DATASEC"), &data);
    if (!names_data)
        data = (section){{{1, fits_cards_number(cards, "NAXIS1", 1)},
                          {1, fits_cards_number(cards, "NAXIS2", 1)}}};
    section clipped = data;
    bool has_data = clip_section(&clipped, size, origin);
    for (int axis = 0; axis < 2 && !names_data; axis++) { /* then the data is the whole output */
        clipped.ends[axis][0] = (double)origin[axis] + 1;
        clipped.ends[axis][1] = (double)(origin[axis] + size[axis]);
    }
    for (char *card = NULL; (card = fits_cards_next(cards, card, "CCDSEC DETSEC AMPSEC"));)
        if (read_section(card, &area)) {
            follow_data(&area, &data, &clipped);
            write_section(card, &area, has_data);
        }
    const char *of_image = "DATASEC* TRIMSEC* BIASSEC* PRESEC* POSTSEC* [ABDT]SEC?";
    for (char *card = NULL; (card = fits_cards_next(cards, card, of_image));)
        if (read_section(card, &area)) {
            bool exists = clip_section(&area, size, origin) && renumber_section(&area, grid);
            write_section(card, &area, exists);
        }
}

conv_status fits_coordinates_move(blob *cards, int z_axis, const conv_image *shape,
                                  const sample_grid *grid, conv_error *error) {
    int64_t span[] = {(shape->width - 1) * grid->step[AXIS_X] + 1,
                      (shape->height - 1) * grid->step[AXIS_Y] + 1};
    move_sections(cards, span, grid);
    TRY(move_axis(cards, 1, grid, AXIS_X, error));
    TRY(move_axis(cards, 2, grid, AXIS_Y, error));
    return move_axis(cards, z_axis, grid, AXIS_Z, error);
}

/* ---- A new axis ---- */

static void count_on(char *digit) {
    *digit = (char)(*digit + (*digit >= '3' && *digit < '9'));
}

conv_status fits_coordinates_insert_axis(blob *cards, conv_error *error) {
    const char *vectors = "CTYPE[1-9]* CUNIT[1-9]* CRVAL[1-9]* CRPIX[1-9]* CDELT[1-9]* CROTA[1-9] "
                          "CNAME[1-9]* CRDER[1-9]* CSYER[1-9]* P[VS][1-9]_* LTV[1-9]";
    const char *matrices = "CD[1-9]_[1-9]* PC[1-9]_[1-9]* PC0[1-9]_0[1-9] LTM[1-9]_[1-9]";
    bool has_more_axes = fits_cards_find(cards, "CTYPE[3-9] CRVAL[3-9] CD[3-9]_[3-9]");
    for (char *card = NULL; (card = fits_cards_next(cards, card, vectors));)
        count_on(card + strcspn(card, "123456789"));
    for (char *card = NULL; (card = fits_cards_next(cards, card, matrices));) {
        char *joint = card + strcspn(card, "_");
        count_on(joint - 1);
        count_on(joint + strcspn(joint, "123456789"));
    }
    for (char *card = NULL; (card = fits_cards_next(cards, card, "WCSAXES* WCSDIM"));)
        if (fits_card_number(card, 0) > 2)
            fits_card_set(card, fits_integer(fits_card_number(card, 0) + 1).text);
    return has_more_axes ? state_default(cards, fits_format("CD[1-9]_[1-9]"), fits_format("CD3_3"),
                                         "1.0", error)
                         : CONV_OK;
}
