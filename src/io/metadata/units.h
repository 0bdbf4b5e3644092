/* Units of length and angle, as image files spell them. */
#ifndef CONV_IO_METADATA_UNITS_H
#define CONV_IO_METADATA_UNITS_H

#include "conv.h"

typedef struct measure {
    double size;
    conv_unit unit; /* CONV_UNIT_NONE for what is not known */
} measure;

/* The unit that `text` names, in any letter case, up to a quotation mark or the end of its line. */
measure unit_named(const char *text);

/* Makes an axis's step `count` such units, if that is a length. */
void spacing_set(conv_spacing *spacing, int axis, double count, measure unit);

#endif
