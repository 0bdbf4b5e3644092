#include "io/formats/fits_roles.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "io/metadata/fits_cards.h"

/* The first row that has one of a name's words decides. */
static const struct {
    image_role role;
    const char *words;
} vocabulary[] = {
    {ROLE_OTHER, "WCSDVARR D2IMARR WAVELENGTH WAVE PSF PSFIMAGE INVRMSE"},
    {ROLE_FLAGS, "*DQ MASK MSK FLAG FLAGS QUAL QUALITY BPM BADPIX CTX CON CONTEXT SAMP TIME AREA"},
    {ROLE_INVERSE_VARIANCE, "IVAR INVVAR INVERSEVARIANCE INVMSE WHT WEIGHT WEIGHTS"},
    {ROLE_VARIANCE, "VAR VARIANCE VARIANCEUNCERTAINTY STAT MSE"},
    {ROLE_DEVIATION, "ERR ERRS ERROR ERRORS SIGMA STD STDEV STDDEV* RMS RMSE NOISE UNC UNCERT*"},
};

static image_role role_by_name(fits_text name) {
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)(isalpha((unsigned char)*letter) ? *letter : '\0');
    for (int row = 0; row < COUNT_OF(vocabulary); row++)
        for (size_t at = 0; at < sizeof name.text; at += strlen(name.text + at) + 1)
            if (fits_name_matches(name.text + at, vocabulary[row].words))
                return vocabulary[row].role;
    return ROLE_MEASUREMENT;
}

image_entry fits_roles_describe(const blob *cards, int number) {
    image_entry image = {.number = number};
    fits_text name = fits_card_text(fits_cards_find(cards, "EXTNAME"));
    double version = fits_cards_number(cards, "EXTVER", NAN);
    snprintf(image.name, sizeof image.name, isnan(version) ? "%.68s" : "%.68s,%.0f", name.text,
             version);
    /* astropy's and ESO's own keywords are more exact than a name. */
    const char *keywords[] = {"UTYPE", "HDUCLAS3", "HDUCLAS2", "EXTNAME"};
    for (int i = 0; i < COUNT_OF(keywords) && image.role == ROLE_MEASUREMENT && number > 0; i++)
        image.role = role_by_name(fits_card_text(fits_cards_find(cards, keywords[i])));
    return image;
}

static const char *version_of(const image_entry *image) {
    return image->name + strcspn(image->name, ",");
}

/* Flags may be one page for a whole cube. */
static bool can_describe(image_role role, const fits_shape *own, const fits_shape *measured) {
    size_t axes = role == ROLE_FLAGS ? 2 : MOST_ARRAY_AXES;
    return memcmp(own->extents, measured->extents, axes * sizeof *own->extents) == 0;
}

/* Prefers a name that starts this one's, then the same version, then the nearest before it. */
static int find_subject(const image_entry *images, const fits_shape *shapes, int count, int own) {
    int best = own, best_score = -1;
    for (int i = 0; i < count; i++) {
        if (images[i].role != ROLE_MEASUREMENT ||
            !can_describe(images[own].role, &shapes[own], &shapes[i]))
            continue;
        size_t length = strcspn(images[i].name, ",");
        int score = 2 * (length > 0 && strncmp(images[i].name, images[own].name, length) == 0) +
                    (strcmp(version_of(&images[i]), version_of(&images[own])) == 0);
        if (score > best_score || (score == best_score && i < own)) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

void fits_roles_settle(image_entry *images, const fits_shape *shapes, int count) {
    bool has_pictures = false, has_measurements = false;
    for (int i = 0; i < count; i++)
        has_pictures |= shapes[i].axis_count > 1;
    for (int i = 0; i < count; i++) {
        images[i].subject = i;
        if (has_pictures && shapes[i].axis_count == 1) /* such as a cube's wavelengths */
            images[i].role = ROLE_OTHER;
        has_measurements |= images[i].role == ROLE_MEASUREMENT;
    }
    /* A file of nothing but weights or masks was given in order to have those filtered. */
    for (int i = 0; i < count && !has_measurements; i++)
        if (!has_pictures || shapes[i].axis_count > 1)
            images[i].role = ROLE_MEASUREMENT;
    for (int i = 0; i < count; i++)
        if (images[i].role != ROLE_MEASUREMENT && images[i].role != ROLE_OTHER)
            images[i].subject = find_subject(images, shapes, count, i);
}
