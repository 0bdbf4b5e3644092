#include "base/number_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "os/c_locale.h"

/* Room for the exact decimal form of any float32. */
enum { LONGEST_NUMBER = 255 };

/* What word processors and web pages put for a minus: U+2212, an en dash and two hyphens. */
static const char *const minus_signs[] = {"\u2212", "\u2013", "\u2010", "\u2011"};

static size_t minus_sign_length(const char *text, size_t length) {
    for (int i = 0; i < COUNT_OF(minus_signs); i++) {
        size_t sign_length = strlen(minus_signs[i]);
        if (length >= sign_length && memcmp(text, minus_signs[i], sign_length) == 0)
            return sign_length;
    }
    return 0;
}

/* Respells the text for strtod(), or refuses what that would take for hexadecimal or skip. */
static bool respell(const char *text, size_t length, char decimal_mark, char *plain) {
    for (size_t i = 0; i < length; i++) {
        size_t sign_length = (text[i] & 0x80) ? minus_sign_length(text + i, length - i) : 0;
        if (sign_length) {
            *plain++ = '-';
            i += sign_length - 1;
        } else if ((unsigned char)text[i] <= ' ' || text[i] == 'x' || text[i] == 'X') {
            return false;
        } else {
            *plain++ = text[i] == decimal_mark ? '.' : text[i];
        }
    }
    *plain = '\0';
    return true;
}

typedef struct decimal {
    char text[LONGEST_NUMBER + 1], *end;
    double value;
} decimal;

static void convert(void *argument) {
    decimal *number = argument;
    number->value = strtod(number->text, &number->end);
}

static bool parse_decimal(const char *text, size_t length, char decimal_mark, double *value) {
    decimal number;
    if (length == 0 || length > LONGEST_NUMBER || !respell(text, length, decimal_mark, number.text))
        return false;
    if (!in_c_locale(convert, &number))
        return false;
    *value = number.value;
    return *number.end == '\0';
}

bool number_parse(const char *text, size_t length, char decimal_mark, double *value) {
    const char *slash = memchr(text, '/', length);
    if (!slash)
        return parse_decimal(text, length, decimal_mark, value);
    size_t before = (size_t)(slash - text);
    double numerator, denominator;
    if (!parse_decimal(text, before, decimal_mark, &numerator) ||
        !parse_decimal(slash + 1, length - before - 1, decimal_mark, &denominator))
        return false;
    *value = numerator / denominator;
    return true;
}
