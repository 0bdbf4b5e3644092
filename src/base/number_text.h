/* Numbers as people write them. The locale changes nothing. */
#ifndef CONV_BASE_NUMBER_TEXT_H
#define CONV_BASE_NUMBER_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Reads all `length` bytes as a decimal such as "-1.5e3" or a fraction such as "1/16", with '.' or
 * `decimal_mark` before the decimals. The value is not finite for "nan", "inf", "1/0" or "1e999".
 */
bool number_parse(const char *text, size_t length, char decimal_mark, double *value);

#endif
