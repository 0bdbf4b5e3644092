#include "io/metadata/fits_header.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

bool fits_header_has_coordinates(const blob *cards) {
    return fits_cards_find(cards, "CRVAL[1-9]* CNPIX[1-9]");
}

/* ---- Places along one axis ---- */

static void add_to_cards(const blob *cards, const char *patterns, int64_t change) {
    for (char *card = NULL; (card = fits_cards_next(cards, card, patterns));) {
        double value = fits_card_number(card, NAN) + (double)change;
        if (isfinite(value))
            fits_card_set(card, value == rint(value) && starts_with(card, "CNPIX")
                                    ? fits_integer(value).text
                                    : fits_real(value).text);
    }
}

/* A system of coordinates has a letter, or none. One that names no reference pixel has it at 0. */
static conv_status name_reference_pixels(blob *cards, int axis, conv_error *error) {
    for (const char *letter = " ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *letter; letter++) {
        int length = *letter != ' ';
        fits_text keyword = fits_format("CRPIX%d%.*s", axis, length, letter);
        fits_text system = fits_format("C[RTD][VYE][APL][LET][1-9]%.*s CD[1-9]_[1-9]%.*s", length,
                                       letter, length, letter);
        if (fits_cards_find(cards, system.text) && !fits_cards_find(cards, keyword.text))
            TRY(fits_cards_add_value(cards, keyword.text, "0.0", error));
    }
    return CONV_OK;
}

/* The reference pixel, IRAF's offset, and the corner of a scan on its plate. */
static conv_status move_axis(blob *cards, int axis, int64_t shift, conv_error *error) {
    if (shift == 0)
        return CONV_OK;
    TRY(name_reference_pixels(cards, axis, error));
    add_to_cards(cards, fits_format("CRPIX%d CRPIX%d[A-Z] LTV%d", axis, axis, axis).text, -shift);
    add_to_cards(cards, fits_format("CNPIX%d", axis).text, shift);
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

static void move_sections(blob *cards, const int64_t size[2], const int64_t origin[2]) {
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
            bool exists = clip_section(&area, size, origin);
            for (int axis = 0; axis < 2; axis++)
                for (int end = 0; end < 2; end++)
                    area.ends[axis][end] -= (double)origin[axis];
            write_section(card, &area, exists);
        }
}

conv_status fits_header_move(blob *cards, int z_axis, const conv_image *shape,
                             const int64_t origin[3], conv_error *error) {
    move_sections(cards, (int64_t[]){shape->width, shape->height}, origin);
    TRY(move_axis(cards, 1, origin[0], error));
    TRY(move_axis(cards, 2, origin[1], error));
    return move_axis(cards, z_axis, origin[2], error);
}

void fits_header_strip(blob *cards) {
    fits_cards_filter(cards, "NAXIS[12] EXTNAME EXTVER BUNIT BMAJ BMIN BPA UTYPE HDUCLAS?", true);
}

conv_status fits_header_record(blob *cards, const char *history, conv_error *error) {
    fits_cards_filter(cards,
                      "DATAMIN DATAMAX DATAMEAN DATAMED* DATAAVG DATARMS DATASTD DATASKEW DATAKURT "
                      "DATAP[0-9][0-9] GOODMIN GOODMAX GOODMEAN NGOODPIX SNRMIN SNRMAX SNRMEAN "
                      "IRAF-MIN IRAF-MAX MEAN MEDIAN STDDEV RMS SKEWNESS HISTWIDE MEANC[0-9]*",
                      false);
    enum { LINE = FITS_CARD_BYTES - FITS_KEYWORD_BYTES };
    for (size_t at = 0; at < strlen(history); at += LINE) {
        char card[FITS_CARD_BYTES + 1] = "HISTORY ";
        for (size_t i = 0; i < LINE && history[at + i]; i++)
            card[FITS_KEYWORD_BYTES + i] =
                (char)(isprint((unsigned char)history[at + i]) ? history[at + i] : '?');
        TRY(fits_cards_add(cards, card, error));
    }
    return CONV_OK;
}
