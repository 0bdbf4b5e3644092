#include "io/metadata/spacing.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "io/metadata/fits_coordinates.h"
#include "io/metadata/georeference.h"
#include "io/metadata/imagej.h"
#include "io/metadata/ome.h"

/* Cameras and editors fill in 72 to 600 pixels an inch, whatever the picture shows. Over 1,000 is
 * what a microscope or a scanner has measured. */
#define LEAST_MEASURED_PER_METRE 40000

/* People type a spacing with two or three digits. */
#define SPACING_MARGIN 0.02

static conv_spacing spacing_of_map(const georeference *place) {
    conv_spacing spacing = {0};
    for (int axis = AXIS_X; axis <= AXIS_Y && place->has_transform; axis++)
        spacing_set(&spacing, axis, hypot(place->transform[1 + axis], place->transform[4 + axis]),
                    place->unit);
    return spacing;
}

static conv_spacing spacing_of_resolution(resolution density) {
    conv_spacing spacing = {0};
    density = resolution_in(density, UNIT_METRE);
    if (density.unit == UNIT_METRE && fmin(density.x, density.y) >= LEAST_MEASURED_PER_METRE) {
        spacing_set(&spacing, AXIS_X, 1 / density.x, unit_named("m"));
        spacing_set(&spacing, AXIS_Y, 1 / density.y, unit_named("m"));
    }
    return spacing;
}

conv_spacing metadata_spacing(const image_metadata *metadata) {
    const metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    const blob *text = metadata_bytes(metadata, BLOCK_STACK_AXES);
    if (metadata_georeference(metadata))
        return spacing_of_map(metadata_georeference(metadata));
    if (header)
        return fits_coordinates_spacing(&header->bytes, header->type);
    if (ome_images(text))
        return ome_spacing(text);
    conv_spacing spacing =
        imagej_describes(text) ? imagej_spacing(text, metadata->resolution) : (conv_spacing){0};
    return spacing_is_known(&spacing) ? spacing : spacing_of_resolution(metadata->resolution);
}

conv_status metadata_set_spacing(image_metadata *metadata, const conv_spacing *spacing,
                                 int64_t depth, conv_error *error) {
    if (!spacing_is_known(spacing))
        return CONV_OK;
    blob cards = {0};
    TRY(metadata_adopt(metadata, (metadata_block){.kind = BLOCK_FITS_HEADER, .tag = 1, .type = 3},
                       &cards, fits_coordinates_describe(spacing, depth > 1 ? 3 : 2, &cards, error),
                       error));
    return imagej_describe(metadata, spacing, depth, error);
}

bool spacing_is_known(const conv_spacing *spacing) {
    return spacing->unit[AXIS_X] || spacing->unit[AXIS_Y] || spacing->unit[AXIS_Z];
}

bool spacing_equal(const conv_spacing *a, const conv_spacing *b) {
    bool is_equal = true;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        is_equal &= a->unit[axis] == b->unit[axis] && a->step[axis] == b->step[axis];
    return is_equal;
}

bool spacing_agrees(const conv_spacing *a, const conv_spacing *b) {
    bool agrees = true;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (a->unit[axis] && a->unit[axis] == b->unit[axis])
            agrees &= fabs(a->step[axis] / b->step[axis] - 1) <= SPACING_MARGIN;
    return agrees;
}

/* The largest unit of which the step is at least a hundredth. */
static const char *suitable_unit(double step, conv_unit kind) {
    static const char *const lengths[] = {"m", "mm", "um", "nm", NULL};
    static const char *const angles[] = {"deg", "arcsec", NULL};
    const char *const *name = kind == CONV_UNIT_METRE ? lengths : angles;
    while (name[1] && step < 0.01 * unit_named(*name).size)
        name++;
    return *name;
}

spacing_text spacing_describe(const conv_spacing *spacing) {
    spacing_text words = {""};
    for (int axis = 0; axis <= (spacing->unit[AXIS_Z] ? AXIS_Z : AXIS_Y); axis++) {
        char *end = words.text + strlen(words.text);
        size_t room = sizeof words.text - (size_t)(end - words.text);
        const char *unit = suitable_unit(spacing->step[axis], spacing->unit[axis]);
        if (spacing->unit[axis])
            snprintf(end, room, "%s%.6g%s", axis ? "," : "",
                     spacing->step[axis] / unit_named(unit).size, unit);
        else
            snprintf(end, room, "%s?", axis ? "," : "");
    }
    return words;
}
