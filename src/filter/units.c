#include "filter/units.h"

#include <math.h>
#include <stdio.h>

#include "base/axes.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/spelling.h"
#include "filter/text/scan.h"

enum { LONGEST_NUMBER = 255, LONGEST_SPACING = 255 };

/* Files keep a spacing as a float or in six or seven digits. */
#define SPACING_PRECISION 2e-6

typedef struct spelt_quantity {
    const char *spellings; /* parted by spaces; those of three letters or more may take an s */
    quantity size;
} spelt_quantity;

static const spelt_quantity units[] = {
    {"px pix pixel voxel", {1, UNIT_PIXEL}},
    {"pm", {1e-12, UNIT_METRE}},
    {"angstrom \u00c5 \u212b", {1e-10, UNIT_METRE}},
    {"nm nanometre nanometer", {1e-9, UNIT_METRE}},
    {"um \u00b5m \u03bcm \u339b micron micrometre micrometer", {1e-6, UNIT_METRE}},
    {"mm millimetre millimeter", {1e-3, UNIT_METRE}},
    {"cm centimetre centimeter", {1e-2, UNIT_METRE}},
    {"m metre meter", {1, UNIT_METRE}},
    {"km kilometre kilometer", {1e3, UNIT_METRE}},
    {"inch inches", {0.0254, UNIT_METRE}},
    {"ft foot feet", {0.3048, UNIT_METRE}},
    {"mas milliarcsec milliarcsecond", {1 / 3.6e6, UNIT_DEGREE}},
    {"arcsec arcsecond asec \" '' \u2033 \u201d", {1 / 3600.0, UNIT_DEGREE}},
    {"arcmin arcminute amin ' \u2032 \u2019", {1 / 60.0, UNIT_DEGREE}},
    {"deg degree \u00b0 \u00ba", {1, UNIT_DEGREE}},
    {"rad radian", {180 / M_PI, UNIT_DEGREE}},
    {"au airy", {1, UNIT_AIRY}},
    {0},
};

static const spelt_quantity media[] = {
    {"air dry", {1, UNIT_INDEX}},      {"water", {1.333, UNIT_INDEX}},
    {"silicone", {1.406, UNIT_INDEX}}, {"glycerol glycerin", {1.47, UNIT_INDEX}},
    {"oil", {1.515, UNIT_INDEX}},      {0},
};

/* The length of the spelling that `text` starts with, as a whole word in any case; or 0. */
static size_t match_spelling(const char *text, const char *spellings) {
    while (*spellings) {
        size_t letters = strcspn(spellings, " ");
        if (spelling_starts_with(text, spellings, letters)) {
            size_t length = letters + (letters >= 3 && is_one_of(text[letters], "sS"));
            if (!is_letter(text[length]) && !is_one_of(text[length], "_'="))
                return length;
        }
        spellings += letters + (spellings[letters] == ' ');
    }
    return 0;
}

static size_t scan_word(const spelt_quantity *table, const char *text, quantity *number) {
    size_t spaces = strspn(text, " ");
    for (; table->spellings; table++) {
        size_t length = match_spelling(text + spaces, table->spellings);
        if (length) {
            *number = (quantity){number->value * table->size.value, table->size.unit};
            return spaces + length;
        }
    }
    return 0;
}

size_t unit_scan(const char *text, quantity *number) {
    return scan_word(units, text, number);
}

bool quantity_scan(const char **text, quantity *number) {
    const char *next = *text + strspn(*text, " ");
    *number = (quantity){0};
    size_t length = (size_t)min64((int64_t)strcspn(next, ", "), LONGEST_NUMBER);
    while (length > 0 && !number_parse(next, length, '.', &number->value))
        length--;
    if (length > 0) {
        length += unit_scan(next + length, number);
    } else {
        number->value = 1;
        length = scan_word(media, next, number);
    }
    next += length;
    *text = next + strspn(next, " ");
    return length > 0 && isfinite(number->value);
}

conv_status unit_refuse(const char *text, conv_error *error) {
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "'%.*s' is no unit; the units are nm, um, mm, m, km, arcsec, arcmin, deg and px",
                (int)min64((int64_t)strcspn(text, ", "), 20), text);
}

conv_status spacing_step(const conv_spacing *spacing, int axis, base_unit unit, double *step,
                         conv_error *error) {
    bool is_known = spacing && spacing->step[axis] > 0 && isfinite(spacing->step[axis]);
    base_unit known = is_known ? (base_unit)spacing->unit[axis] : UNIT_NONE;
    *step = is_known ? spacing->step[axis] : 0;
    if (known == unit)
        return CONV_OK;
    const char *example = unit == UNIT_DEGREE ? "0.4arcsec,0.4arcsec"
                          : axis == AXIS_Z    ? "65nm,65nm,200nm"
                          : known             ? "30m,30m"
                                              : "0.1um,0.1um";
    if (known == UNIT_NONE)
        return FAIL(error, CONV_ERROR_SPACING,
                    "it needs the spacing of the pixels along %c, which is not known; give that, "
                    "as in --spacing %s (spacing= in Python)",
                    "xyz"[axis], example);
    return FAIL(error, CONV_ERROR_SPACING,
                "its lengths are in %s, but the spacing along %c is in %s; give them in %s or in "
                "pixels, or give another spacing, as in --spacing %s (spacing= in Python)",
                unit == UNIT_METRE ? "metres" : "degrees", "xyz"[axis],
                known == UNIT_METRE ? "metres" : "degrees",
                known == UNIT_METRE ? "um, m or km" : "arcsec, arcmin or deg", example);
}

conv_status length_in_pixels(quantity length, const conv_spacing *spacing, int axis, double *pixels,
                             conv_error *error) {
    *pixels = length.value;
    if (length.unit == UNIT_NONE || length.unit == UNIT_PIXEL || length.value == 0)
        return CONV_OK;
    double step;
    TRY(spacing_step(spacing, axis, length.unit, &step, error));
    *pixels /= step;
    if (!isnormal(*pixels))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a length is out of all proportion to the spacing");
    /* A filter's size jumps at multiples of 1/8, and 0.3 / 0.1 must not fall short of 3. */
    double nearest = round(*pixels * 8) / 8;
    if (fabs(*pixels - nearest) <= SPACING_PRECISION * fabs(nearest))
        *pixels = nearest;
    return CONV_OK;
}

/* Between the steps of a spacing: a comma, an x or a multiplication sign, or else only spaces. */
static const char *skip_separator(const char *text) {
    size_t sign = strlen("\u00d7");
    return text + (is_one_of(*text, ",x") ? 1 : strncmp(text, "\u00d7", sign) == 0 ? sign : 0);
}

static conv_status refuse_spacing(const char *reason, conv_error *error) {
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "%s; write X,Y[,Z] with a unit, such as 65nm,65nm,0.2um, 30m or 0.4arcsec", reason);
}

/* Steps without a unit take the next one that is given, as in "65,65,200nm". */
static conv_status read_steps(const char *text, quantity steps[FILTER_AXES], int *count,
                              conv_error *error) {
    int first_bare = 0;
    for (*count = 0; *count == 0 || *text; text = skip_separator(text)) {
        const char *start = text + strspn(text, " ");
        if (*count == FILTER_AXES || !quantity_scan(&text, &steps[*count]))
            return *count > 0 && is_letter(*start) ? unit_refuse(start, error)
                                                   : refuse_spacing("that is no spacing", error);
        if (steps[(*count)++].unit == UNIT_NONE)
            continue;
        const char *unit = start + strspn(start, "0123456789.+-/eE");
        for (; first_bare < *count - 1; first_bare++)
            unit_scan(unit, &steps[first_bare]);
        first_bare = *count;
    }
    return CONV_OK;
}

/* "1,5um" could be 1.5um as well as 1um by 5um. "30,30m" is taken as the two that it looks like. */
static bool may_have_decimal_comma(const char *text, const quantity *steps, int count) {
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789");
    if (count != 2 || text[digits] != ',' || steps[0].value == steps[1].value)
        return false;
    const char *decimals = text + digits + 1;
    return is_digit(*decimals) && decimals[strspn(decimals, "0123456789")] != '.';
}

conv_status conv_spacing_parse(const char *text, conv_spacing *spacing, conv_error *error) {
    if (!text || !spacing)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_spacing_parse: an argument is NULL");
    *spacing = (conv_spacing){0};
    char clean[LONGEST_SPACING + 1];
    if (snprintf(clean, sizeof clean, "%s", text) > LONGEST_SPACING)
        return refuse_spacing("that is too long for a spacing", error);
    scan_clean(clean);
    quantity steps[FILTER_AXES];
    int count;
    TRY(read_steps(clean, steps, &count, error));
    if (may_have_decimal_comma(clean, steps, count))
        return refuse_spacing("decimals follow a point, and two steps each take their unit", error);
    if (count == 1)
        steps[count++] = steps[0];
    conv_spacing read = {0};
    for (int axis = 0; axis < count; axis++) {
        if (steps[axis].unit != UNIT_METRE && steps[axis].unit != UNIT_DEGREE)
            return refuse_spacing("a spacing needs a unit of length or angle", error);
        if (!(steps[axis].value > 0 && isfinite(steps[axis].value)))
            return refuse_spacing("a spacing must be above 0", error);
        read.step[axis] = steps[axis].value;
        read.unit[axis] = (conv_unit)steps[axis].unit;
    }
    *spacing = read;
    return CONV_OK;
}
