#include "io/metadata/ome.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/types.h"
#include "io/file/bytes.h"
#include "io/metadata/markup.h"
#include "io/metadata/units.h"

static int64_t whole_number(const char *text) {
    return min64(max64(strtoll(text, NULL, 10), 0), INT32_MAX);
}

/* The attribute SizeX, or that of another letter. */
static int64_t size_along(markup_item pixels, char letter) {
    char name[] = {'S', 'i', 'z', 'e', letter, '\0'};
    return max64(whole_number(markup_attribute(pixels, name)), 1);
}

static markup_item first_image(const blob *xml) {
    markup_item pixels = {.next = blob_text(xml)};
    markup_find(&pixels, "Pixels");
    return pixels;
}

int64_t ome_images(const blob *xml) {
    markup_item item = {.next = blob_text(xml)};
    int64_t count = 0;
    if (starts_with(item.next, "<") && markup_next(&item) && markup_is(&item, "OME"))
        while (markup_find(&item, "Pixels"))
            count++;
    return count;
}

/* `order` has the fastest axis first. Where an image is spread over several files, the slowest axes
 * run from file to file. */
static array_axes axes_in_order(markup_item pixels, const char *order, int64_t pages, int samples) {
    int64_t extents[3], product = 1;
    for (int i = 0; i < 3; i++) {
        extents[i] = divide_up(size_along(pixels, order[i]), order[i] == 'C' ? samples : 1);
        if (product * extents[i] > pages)
            extents[i] = 1;
        product *= extents[i];
    }
    array_axes axes = {0};
    for (int i = 2; i >= 0; i--)
        if (extents[i] > 1)
            axes_append(&axes, order[i], extents[i]);
    return axes;
}

/* Whether every image has the first one's sizes, and each page that is listed its place along Z. */
static bool fits_pages(markup_item first, const array_axes *axes) {
    stack_layout stack = axes_stack(axes);
    for (markup_item item = first; markup_find(&item, "Pixels TiffData");) {
        if (markup_is(&item, "Pixels")) {
            for (const char *letter = "ZCT"; *letter; letter++)
                if (size_along(item, *letter) != size_along(first, *letter))
                    return false;
        } else if (stack.depth > 1 &&
                   whole_number(markup_attribute(item, "IFD")) / stack.z_step % stack.depth !=
                       whole_number(markup_attribute(item, "FirstZ"))) {
            return false;
        }
    }
    return true;
}

/* The list of pages overrules the order that is declared, which is then put right. */
bool ome_axes(blob *xml, int64_t pages, int samples, array_axes *axes) {
    static const char orders[][6] = {"XYZCT", "XYZTC", "XYCZT", "XYCTZ", "XYTZC", "XYTCZ"};
    markup_item pixels = first_image(xml);
    const char *declared = markup_attribute(pixels, "DimensionOrder");
    int first = COUNT_OF(orders) - 1;
    while (first > 0 && !starts_with(declared, orders[first]))
        first--;
    for (int i = 0; i < COUNT_OF(orders); i++) {
        const char *order = orders[(first + i) % COUNT_OF(orders)];
        *axes = axes_in_order(pixels, order + strlen("XY"), pages, samples);
        if (!fits_pages(pixels, axes))
            continue;
        if (starts_with(declared, orders[first]))
            memcpy(xml->data + (declared - blob_text(xml)), order, sizeof *orders - 1);
        return true;
    }
    return false;
}

static conv_spacing spacing_of_image(markup_item pixels) {
    static const char *const names[][2] = {{"PhysicalSizeX", "PhysicalSizeXUnit"},
                                           {"PhysicalSizeY", "PhysicalSizeYUnit"},
                                           {"PhysicalSizeZ", "PhysicalSizeZUnit"}};
    conv_spacing spacing = {0};
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const char *unit = markup_attribute(pixels, names[axis][1]);
        spacing_set(&spacing, axis, strtod(markup_attribute(pixels, names[axis][0]), NULL),
                    unit_named(*unit ? unit : "um"));
    }
    return spacing;
}

conv_spacing ome_spacing(const blob *xml) {
    markup_item pixels = first_image(xml);
    conv_spacing spacing = spacing_of_image(pixels);
    while (markup_find(&pixels, "Pixels")) {
        conv_spacing other = spacing_of_image(pixels);
        for (int axis = 0; axis < FILTER_AXES; axis++)
            if (other.unit[axis] && other.step[axis] != spacing.step[axis])
                spacing_set(&spacing, axis, 0, (measure){0});
    }
    return spacing;
}

typedef struct resizing {
    const sample_grid *grid;
    int64_t pages, images_seen; /* the pages are each image's */
    bool lists_pages;           /* the current image has had its TiffData */
} resizing;

static int axis_of(const markup_item *attribute) {
    return attribute->name[attribute->name_size - 1] - 'X';
}

static markup_change resize(void *user, const markup_item *item, char text[MARKUP_CHANGE_BYTES]) {
    resizing *work = user;
    const sample_grid *grid = work->grid;
    if (markup_is(item, "SizeX SizeY SizeZ")) {
        int64_t size = grid_extent(grid, axis_of(item), whole_number(item->value));
        snprintf(text, MARKUP_CHANGE_BYTES, "%" PRId64, size);
        return MARKUP_SET_VALUE;
    }
    if (markup_is(item, "PhysicalSizeX PhysicalSizeY PhysicalSizeZ")) {
        double step = (double)grid->step[axis_of(item)];
        snprintf(text, MARKUP_CHANGE_BYTES, "%.15g", strtod(item->value, NULL) * step);
        return step == 1 ? MARKUP_KEEP : MARKUP_SET_VALUE;
    }
    if (markup_is(item, "ROI ROIRef")) /* they would lie in the wrong place */
        return MARKUP_REPLACE;
    if (markup_is(item, "Pixels")) {
        work->images_seen++;
        work->lists_pages = false;
    }
    bool keeps_pages = grid->growth[AXIS_Z] == 0 && grid->step[AXIS_Z] == 1;
    if (keeps_pages || !markup_is(item, "TiffData Plane"))
        return MARKUP_KEEP;
    if (markup_is(item, "TiffData") && !work->lists_pages)
        snprintf(text, MARKUP_CHANGE_BYTES,
                 "<%.*s IFD=\"%" PRId64 "\" PlaneCount=\"%" PRId64 "\"/>", (int)item->name_size,
                 item->name, (work->images_seen - 1) * work->pages, work->pages);
    work->lists_pages = true;
    return MARKUP_REPLACE;
}

conv_status ome_move(blob *xml, const sample_grid *grid, int64_t pages, conv_error *error) {
    return markup_edit(xml, resize, &(resizing){.grid = grid, .pages = pages}, error);
}

typedef struct widening {
    int factor, samples;
    bool in_channel;
} widening;

/* The optional attributes are written anew, beside one that each element must have. */
static markup_change widen(void *user, const markup_item *item, char text[MARKUP_CHANGE_BYTES]) {
    widening *work = user;
    if (!item->is_attribute)
        work->in_channel = markup_is(item, "Channel");
    else if (markup_is(item, "SizeC"))
        snprintf(text, MARKUP_CHANGE_BYTES, "SizeC=\"%" PRId64 "\" Interleaved=\"true\"",
                 whole_number(item->value) * work->factor);
    else if (work->in_channel && markup_is(item, "ID"))
        snprintf(text, MARKUP_CHANGE_BYTES, "ID=\"%.*s\" SamplesPerPixel=\"%d\"",
                 (int)min64((int64_t)item->value_size, MARKUP_CHANGE_BYTES - 32), item->value,
                 work->samples);
    return *text || markup_is(item, "Interleaved SamplesPerPixel") ? MARKUP_REPLACE : MARKUP_KEEP;
}

conv_status ome_multiply_samples(blob *xml, int factor, int samples, conv_error *error) {
    return markup_edit(xml, widen, &(widening){.factor = factor, .samples = samples}, error);
}

typedef struct retyping {
    const conv_type *types;
    int64_t pages;
    char name[16]; /* of the current image's type */
    bool changes, in_pixels;
} retyping;

static void enter_image(retyping *work, markup_item pixels) {
    markup_item planes = pixels;
    int64_t page =
        markup_find(&planes, "TiffData") ? whole_number(markup_attribute(planes, "IFD")) : 0;
    conv_type type = work->types[page < work->pages ? page : 0];
    if (type_is_float(type))
        snprintf(work->name, sizeof work->name, "%s", type == CONV_F32 ? "float" : "double");
    else
        snprintf(work->name, sizeof work->name, "%sint%d", facts_of(type)->lowest < 0 ? "" : "u",
                 8 * type_size(type));
    work->changes = !starts_with(markup_attribute(pixels, "Type"), work->name);
}

static markup_change retype(void *user, const markup_item *item, char text[MARKUP_CHANGE_BYTES]) {
    retyping *work = user;
    if (!item->is_attribute) {
        work->in_pixels = markup_is(item, "Pixels");
        if (work->in_pixels)
            enter_image(work, *item);
        return markup_is(item, "Thumbnail HashSHA1") ? MARKUP_REPLACE : MARKUP_KEEP;
    }
    const char *value = markup_is(item, "BigEndian") ? (HOST_IS_BIG_ENDIAN ? "true" : "false")
                        : work->changes && markup_is(item, "Type PixelType") ? work->name
                                                                             : NULL;
    if (work->in_pixels && value) {
        snprintf(text, MARKUP_CHANGE_BYTES, "%s", value);
        return MARKUP_SET_VALUE;
    }
    return work->changes && markup_is(item, "SignificantBits") ? MARKUP_REPLACE : MARKUP_KEEP;
}

conv_status ome_set_types(blob *xml, const conv_type *types, int64_t pages, conv_error *error) {
    return markup_edit(xml, retype, &(retyping){.types = types, .pages = pages}, error);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is an editor. */
static markup_change strip(void *user, const markup_item *item, char *text) {
    (void)user, (void)text;
    bool stays = item->is_attribute ? !markup_is(item, "Name Creator")
                                    : markup_is(item, "OME Image Pixels Channel TiffData UUID");
    return stays ? MARKUP_KEEP : MARKUP_REPLACE;
}

conv_status ome_strip(blob *xml, conv_error *error) {
    return markup_edit(xml, strip, NULL, error);
}
