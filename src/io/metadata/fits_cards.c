#include "io/metadata/fits_cards.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

enum { VALUE_START = 10, FIXED_VALUE_BYTES = 20 };

fits_text fits_format(const char *format, ...) {
    fits_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

bool fits_name_matches(const char *name, const char *patterns) {
    while (*patterns) {
        int length = (int)strcspn(patterns, " ");
        bool may_match = *patterns == *name || !isalpha((unsigned char)*patterns);
        if (may_match && fnmatch(fits_format("%.*s", length, patterns).text, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

static bool card_matches(const char *card, const char *patterns) {
    char keyword[FITS_KEYWORD_BYTES + 1] = "";
    memcpy(keyword, card, FITS_KEYWORD_BYTES);
    keyword[strcspn(keyword, " ")] = '\0';
    return fits_name_matches(keyword, patterns);
}

char *fits_cards_next(const blob *cards, const char *previous, const char *patterns) {
    size_t start = previous ? (size_t)(previous - blob_text(cards)) + FITS_CARD_BYTES : 0;
    for (size_t at = start; at + FITS_CARD_BYTES <= cards->size; at += FITS_CARD_BYTES)
        if (card_matches((char *)cards->data + at, patterns))
            return (char *)cards->data + at;
    return NULL;
}

/* The value and the comment. */
static fits_text card_field(const char *card) {
    bool has_value = card && card[FITS_KEYWORD_BYTES] == '=';
    return fits_format("%.*s", FITS_CARD_BYTES - VALUE_START, has_value ? card + VALUE_START : "");
}

double fits_card_number(const char *card, double otherwise) {
    fits_text field = card_field(card);
    char *fortran_exponent = strpbrk(field.text, "Dd"), *end;
    if (fortran_exponent)
        *fortran_exponent = 'E';
    double number = strtod(field.text, &end);
    return end == field.text ? otherwise : number;
}

fits_text fits_card_text(const char *card) {
    fits_text field = card_field(card), value = {""};
    const char *start = field.text + strspn(field.text, " ");
    size_t length = *start == '\'' ? strcspn(++start, "'") : 0;
    while (length > 0 && start[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < length; i++)
        value.text[i] = (char)(isprint((unsigned char)start[i]) ? toupper(start[i]) : '?');
    return value;
}

double fits_cards_number(const blob *cards, const char *keyword, double otherwise) {
    return fits_card_number(fits_cards_find(cards, keyword), otherwise);
}

void fits_card_set(char *card, const char *value) {
    fits_text field = card_field(card);
    const char *comment = strstr(field.text, " /");
    char changed[3 * FITS_CARD_BYTES];
    int width = *value == '\'' ? -FIXED_VALUE_BYTES : FIXED_VALUE_BYTES;
    snprintf(changed, sizeof changed, "= %*s%-70s", width, value, comment ? comment : "");
    memcpy(card + FITS_KEYWORD_BYTES, changed, FITS_CARD_BYTES - FITS_KEYWORD_BYTES);
}

fits_text fits_real(double value) {
    fits_text spelled = fits_format("%.15G", value);
    if (strtod(spelled.text, NULL) != value || !strchr(spelled.text, '.'))
        spelled = fits_format("%#.17G", value);
    return spelled;
}

fits_text fits_integer(double value) {
    return fits_format("%.0f", value);
}

conv_status fits_cards_add(blob *cards, const char *text, conv_error *error) {
    char card[FITS_CARD_BYTES + 1];
    snprintf(card, sizeof card, "%-80.80s", text);
    return blob_append(cards, card, FITS_CARD_BYTES, error);
}

conv_status fits_cards_add_value(blob *cards, const char *keyword, const char *value,
                                 conv_error *error) {
    TRY(fits_cards_add(cards, keyword, error));
    fits_card_set((char *)cards->data + cards->size - FITS_CARD_BYTES, value);
    return CONV_OK;
}

conv_status fits_cards_set(blob *cards, const char *keyword, const char *value, conv_error *error) {
    char *card = fits_cards_find(cards, keyword);
    if (!card)
        return fits_cards_add_value(cards, keyword, value, error);
    fits_card_set(card, value);
    return CONV_OK;
}

void fits_cards_filter(blob *cards, const char *patterns, bool keeps_matches) {
    size_t kept = 0;
    bool keeps = true;
    for (size_t at = 0; at + FITS_CARD_BYTES <= cards->size; at += FITS_CARD_BYTES) {
        const char *card = (char *)cards->data + at;
        if (!starts_with(card, "CONTINUE"))
            keeps = card_matches(card, patterns) == keeps_matches;
        if (keeps) {
            memmove(cards->data + kept, card, FITS_CARD_BYTES);
            kept += FITS_CARD_BYTES;
        }
    }
    if (kept < cards->size)
        blob_remove(cards, kept, cards->size - kept);
}
