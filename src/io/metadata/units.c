#include "io/metadata/units.h"

#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "io/metadata/blob.h"

enum { LONGEST_NAME = 24 };

measure unit_named(const char *text) {
    /* As ImageJ, XML and Latin-1 write it. */
    static const char *const micro_signs[] = {"\\u00B5", "\\u00b5", "&#181;", "&#xB5;", "\xb5"};
    const char *prefix = "";
    for (int i = 0; i < COUNT_OF(micro_signs) && !*prefix; i++)
        if (starts_with(text, micro_signs[i])) {
            text += strlen(micro_signs[i]);
            prefix = "u";
        }
    char one[sizeof "1 u" + LONGEST_NAME];
    snprintf(one, sizeof one, "1 %s%.*s", prefix,
             (int)min64((int64_t)strcspn(text, "\"'\r\n"), LONGEST_NAME), text);
    conv_spacing spacing;
    return conv_spacing_parse(one, &spacing, NULL) == CONV_OK
               ? (measure){spacing.step[0], spacing.unit[0]}
               : (measure){0};
}

void spacing_set(conv_spacing *spacing, int axis, double count, measure unit) {
    double step = fabs(count * unit.size);
    bool is_length = isnormal(step) && unit.unit != CONV_UNIT_NONE;
    spacing->step[axis] = is_length ? step : 0;
    spacing->unit[axis] = is_length ? unit.unit : CONV_UNIT_NONE;
}
