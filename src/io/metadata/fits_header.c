#include "io/metadata/fits_header.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"

enum { CARD_BYTES = 80, KEYWORD_BYTES = 8, VALUE_START = 10 };

/* From 0, for a keyword that is `stem`, an axis and perhaps an alternative's letter; else -1. */
static int axis_of(const char *card, const char *stem) {
    const char *digit = card + strlen(stem);
    bool matches = starts_with(card, stem) && *digit >= '1' && *digit <= '9' &&
                   (digit[1] == ' ' || digit[1] >= 'A') && card[KEYWORD_BYTES] == '=';
    return matches ? *digit - '1' : -1;
}

bool fits_header_has_coordinates(const blob *cards) {
    for (size_t at = 0; at + CARD_BYTES <= cards->size; at += CARD_BYTES)
        if (axis_of(blob_text(cards) + at, "CRVAL") >= 0 ||
            axis_of(blob_text(cards) + at, "CNPIX") >= 0)
            return true;
    return false;
}

static void add_to_value(char *card, double change) {
    char value[CARD_BYTES - VALUE_START + 1], changed[2 * CARD_BYTES];
    snprintf(value, sizeof value, "%.*s", CARD_BYTES - VALUE_START, card + VALUE_START);
    char *fortran_exponent = value + strcspn(value, "Dd/");
    if (*fortran_exponent && *fortran_exponent != '/')
        *fortran_exponent = 'E';
    char *comment;
    double number = strtod(value, &comment);
    if (comment == value)
        return;
    bool is_whole = strcspn(value, ".Ee") >= (size_t)(comment - value);
    snprintf(changed, sizeof changed, is_whole ? "%20.0f%-70s" : "%#20.16G%-70s", number + change,
             comment);
    memcpy(card + VALUE_START, changed, CARD_BYTES - VALUE_START);
}

void fits_header_move(blob *cards, int z_axis, const int64_t origin[3]) {
    /* The reference pixel, IRAF's offset, and the corner of a scan on its plate. */
    static const struct {
        const char *stem;
        int sign;
    } keywords[] = {{"CRPIX", -1}, {"LTV", -1}, {"CNPIX", 1}};
    for (size_t at = 0; at + CARD_BYTES <= cards->size; at += CARD_BYTES)
        for (int i = 0; i < COUNT_OF(keywords); i++) {
            char *card = (char *)cards->data + at;
            int axis = axis_of(card, keywords[i].stem);
            int64_t shift = axis == 0 || axis == 1 ? origin[axis]
                            : axis + 1 == z_axis   ? origin[2]
                                                   : 0;
            if (shift)
                add_to_value(card, (double)(keywords[i].sign * shift));
        }
}
