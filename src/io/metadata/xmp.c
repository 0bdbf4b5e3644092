#include "io/metadata/xmp.h"

#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"
#include "io/metadata/markup.h"

/* Thumbnails; a phone's unblurred original and depth map; and the gain maps and films that follow
 * a JPEG, and are not carried over. */
#define PICTURES                                                                                   \
    "xmp:Thumbnails xap:Thumbnails xmpGImg: xapGImg: xmp:PageInfo GImage: GDepth: "                \
    "Container:Directory GContainer:Directory hdrgm: GCamera:MotionPhoto GCamera:MicroVideo "      \
    "GCamera:MicroVideoOffset GCamera:RelitInputImageData Camera:MotionPhoto"

/* Each name's partner in a quarter turn has the index ^ 1. */
static const char *const sizes[] = {"tiff:ImageWidth",      "tiff:ImageLength",
                                    "exif:PixelXDimension", "exif:PixelYDimension",
                                    "tiff:XResolution",     "tiff:YResolution"};

typedef struct turning {
    bool is_oriented;
    markup_item old_sizes[COUNT_OF(sizes)]; /* found only when the axes swap */
} turning;

static markup_change clean(void *user, const markup_item *item, char text[MARKUP_CHANGE_BYTES]) {
    const turning *turn = user;
    if (markup_is(item, PICTURES))
        return MARKUP_REPLACE;
    if (turn->is_oriented && markup_is(item, "tiff:Orientation")) {
        text[0] = '1';
        return MARKUP_SET_VALUE;
    }
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        const markup_item *other = &turn->old_sizes[i ^ 1];
        if (other->value && markup_is(item, sizes[i])) {
            snprintf(text, MARKUP_CHANGE_BYTES, "%.*s", (int)other->value_size, other->value);
            return MARKUP_SET_VALUE;
        }
    }
    return MARKUP_KEEP;
}

conv_status xmp_clean(blob *xmp, bool is_oriented, bool swaps_axes, conv_error *error) {
    turning turn = {.is_oriented = is_oriented};
    for (int i = 0; swaps_axes && i < COUNT_OF(sizes); i++) {
        markup_item size = {.next = blob_text(xmp)};
        if (markup_find(&size, sizes[i]))
            turn.old_sizes[i] = size;
    }
    return markup_edit(xmp, clean, &turn, error);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is an editor. */
static markup_change unlink_extension(void *user, const markup_item *item, char *text) {
    (void)user, (void)text;
    return markup_is(item, "HasExtendedXMP") ? MARKUP_REPLACE : MARKUP_KEEP;
}

conv_status xmp_merge(blob *xmp, const blob *extension, conv_error *error) {
    const char *first = strstr(blob_text(extension), "<rdf:Description");
    const char *end = first ? strstr(first, "</rdf:RDF>") : NULL;
    const char *place = strstr(blob_text(xmp), "</rdf:RDF>");
    if (!end || !place)
        return CONV_OK;
    TRY(blob_splice(xmp, (size_t)(place - blob_text(xmp)), 0, first, (size_t)(end - first), error));
    return markup_edit(xmp, unlink_extension, NULL, error);
}
