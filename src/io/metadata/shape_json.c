#include "io/metadata/shape_json.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

#define SHAPE "\"shape\": ["
#define AXES "\"axes\": \""
#define TRUNCATED "\"truncated\": true"

/* Just past the key's last appearance, since tifffile puts its own after the user's; or NULL. */
static const char *after_key(const blob *text, const char *key) {
    const char *last = NULL;
    for (const char *found = blob_text(text); (found = strstr(found, key));)
        last = found += strlen(key);
    return last;
}

bool shape_json_describes(const blob *text) {
    return starts_with(blob_text(text), "{") && after_key(text, SHAPE);
}

bool shape_json_is_truncated(const blob *text) {
    return after_key(text, TRUNCATED);
}

static int read_extents(const blob *text, int64_t extents[MOST_ARRAY_AXES]) {
    int count = 0;
    char *end;
    const char *next = after_key(text, SHAPE);
    for (; count < MOST_ARRAY_AXES && isdigit((unsigned char)*next); next = end + strspn(end, ", "))
        if ((extents[count++] = strtoll(next, &end, 10)) == 0)
            return 0;
    return *next == ']' ? count : 0;
}

bool shape_json_axes(const blob *text, const conv_image *page, bool planar, array_axes *axes) {
    int64_t extents[MOST_ARRAY_AXES] = {0}, own[MOST_ARRAY_AXES + 4];
    int count = read_extents(text, extents);
    const char *letters = after_key(text, AXES);
    bool has_letters = letters && (int)strcspn(letters, "\"") == count;
    for (int has_channels = 0; has_channels <= 1; has_channels++) {
        *axes = (array_axes){.lacks_rows = count == 1, .has_channels = has_channels};
        int own_count = axes_extents(axes, 1, page, planar, own), leading = count - own_count;
        if (leading < 0 || memcmp(extents + leading, own, (size_t)own_count * sizeof *own) != 0)
            continue;
        for (int i = 0; i < leading; i++)
            axes_append(axes, has_letters && isupper((unsigned char)letters[i]) ? letters[i] : 'Q',
                        extents[i]);
        return true;
    }
    return false;
}

static conv_status start_text(blob *text, const array_axes *axes, const conv_image *page,
                              bool planar, conv_error *error) {
    const char *own = planar && page->channels > 1                            ? "SYX"
                      : !planar && (axes->has_channels || page->channels > 1) ? "YXS"
                                                                              : "YX";
    char start[2 * MOST_ARRAY_AXES + 32];
    int size = snprintf(start, sizeof start, "{" AXES "%.*s%s\", " SHAPE "]}", axes->count,
                        axes->letters, own);
    return blob_set(text, start, (size_t)size, error);
}

conv_status shape_json_write(blob *text, const array_axes *axes, const conv_image *page,
                             bool planar, conv_error *error) {
    if (!text->size)
        TRY(start_text(text, axes, page, planar, error));
    if (shape_json_is_truncated(text))
        TRY(blob_splice(text,
                        (size_t)(after_key(text, TRUNCATED) - blob_text(text)) - strlen("true"),
                        strlen("true"), "false", strlen("false"), error));
    int64_t extents[MOST_ARRAY_AXES + 4];
    char list[sizeof extents * 3];
    int count = axes_extents(axes, axes_pages(axes), page, planar, extents), size = 0;
    for (int i = 0; i < count; i++)
        size += sprintf(list + size, "%s%" PRId64, i ? ", " : "", extents[i]);
    const char *old = after_key(text, SHAPE);
    return blob_splice(text, (size_t)(old - blob_text(text)), strcspn(old, "]"), list, (size_t)size,
                       error);
}

conv_status shape_json_add_samples(blob *text, conv_error *error) {
    const char *letters = after_key(text, AXES);
    return letters ? blob_splice(text, (size_t)(letters - blob_text(text)) + strcspn(letters, "\""),
                                 0, "S", 1, error)
                   : CONV_OK;
}
