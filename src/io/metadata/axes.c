#include "io/metadata/axes.h"

void axes_append(array_axes *axes, char letter, int64_t extent) {
    axes->letters[axes->count] = letter;
    axes->leading[axes->count++] = extent;
}

static int index_of(const array_axes *axes, char letter) {
    const char *found = memchr(axes->letters, letter, (size_t)axes->count);
    return found ? (int)(found - axes->letters) : -1;
}

int axes_z(const array_axes *axes) {
    int z = index_of(axes, 'Z');
    for (int i = axes->count - 1; z < 0 && i >= 0; i--)
        if (axes->leading[i] > 1 && (axes->letters[i] == 'Q' || axes->letters[i] == 'I'))
            z = i;
    return z;
}

static int64_t product_from(const array_axes *axes, int first) {
    int64_t product = 1;
    for (int i = first; i < axes->count; i++)
        if (__builtin_mul_overflow(product, axes->leading[i], &product))
            return INT64_MAX;
    return product;
}

int64_t axes_pages(const array_axes *axes) {
    return product_from(axes, 0);
}

stack_layout axes_stack(const array_axes *axes) {
    int z = axes_z(axes), c = index_of(axes, 'C');
    return (stack_layout){z < 0 ? 1 : axes->leading[z], z < 0 ? 1 : product_from(axes, z + 1),
                          c < 0 ? 1 : axes->leading[c], c < 0 ? 1 : product_from(axes, c + 1)};
}

int axes_extents(const array_axes *axes, int64_t pages, const conv_image *shape, bool planar,
                 int64_t extents[MOST_ARRAY_AXES + 4]) {
    int64_t group = axes_pages(axes);
    bool is_whole = pages % group == 0, has_channels = axes->has_channels || shape->channels > 1;
    int count = 0;
    if (pages != group)
        extents[count++] = is_whole ? pages / group : pages;
    for (int i = 0; is_whole && i < axes->count; i++)
        extents[count++] = axes->leading[i];
    if (planar && shape->channels > 1)
        extents[count++] = shape->channels;
    if (!axes->lacks_rows || shape->height > 1)
        extents[count++] = shape->height;
    extents[count++] = shape->width;
    if (!planar && has_channels)
        extents[count++] = shape->channels;
    return count;
}
