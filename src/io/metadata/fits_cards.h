/* The cards of a FITS header, as bytes without the END. */
#ifndef CONV_IO_METADATA_FITS_CARDS_H
#define CONV_IO_METADATA_FITS_CARDS_H

#include "io/metadata/blob.h"

enum { FITS_CARD_BYTES = 80, FITS_KEYWORD_BYTES = 8 };

/* For a keyword or a value. */
typedef struct fits_text {
    char text[FITS_CARD_BYTES];
} fits_text;

__attribute__((format(printf, 1, 2))) fits_text fits_format(const char *format, ...);

/* `patterns` are parted by spaces. Each is as a shell's, with ?, * and []. */
bool fits_name_matches(const char *name, const char *patterns);

/* The first card after `previous`, or from the start if that is NULL, whose keyword matches. */
char *fits_cards_next(const blob *cards, const char *previous, const char *patterns);

static inline char *fits_cards_find(const blob *cards, const char *patterns) {
    return fits_cards_next(cards, NULL, patterns);
}

/* A card's value; or, where there is no such card or value, `otherwise` and "". Text is given in
 * capitals, without trailing spaces. */
double fits_card_number(const char *card, double otherwise);
fits_text fits_card_text(const char *card);

double fits_cards_number(const blob *cards, const char *keyword, double otherwise);

/* `value` is as a header spells it. The comment stays. */
void fits_card_set(char *card, const char *value);

/* Spelled as a real number, which reads back the same. */
fits_text fits_real(double value);

/* A double also holds 2^63, the zero of unsigned 64-bit samples. */
fits_text fits_integer(double value);

/* Adds a card that is `text`, padded; or one with a value. */
conv_status fits_cards_add(blob *cards, const char *text, conv_error *error);
conv_status fits_cards_add_value(blob *cards, const char *keyword, const char *value,
                                 conv_error *error);

/* Changes the keyword's card, or adds one. */
conv_status fits_cards_set(blob *cards, const char *keyword, const char *value, conv_error *error);

/* Keeps the cards that match, or those that do not. CONTINUE cards go with the one they continue.
 */
void fits_cards_filter(blob *cards, const char *patterns, bool keeps_matches);

#endif
