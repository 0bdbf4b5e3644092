#include "io/metadata/stack.h"

#include "base/error.h"
#include "io/metadata/imagej.h"
#include "io/metadata/ome.h"
#include "io/metadata/shape_json.h"

bool stack_is_from_microscope(const image_metadata *metadata) {
    const blob *text = metadata_bytes(metadata, BLOCK_STACK_AXES);
    return imagej_describes(text) || ome_images(text);
}

conv_status stack_describe(const image_metadata *metadata, const conv_image *shape, blob *text,
                           conv_error *error) {
    const blob *given = metadata_bytes(metadata, BLOCK_STACK_AXES);
    const array_axes *axes = metadata_axes(metadata);
    TRY(blob_set(text, given->data, given->size, error));
    if (ome_images(text))
        return ome_set_types(text, &shape->type, 1, error);
    if (imagej_describes(text))
        return imagej_set_calibration(text, shape, metadata_calibration(metadata, 0), error);
    if (axes && (text->size || axes->count))
        return shape_json_write(text, axes, shape, metadata->is_planar, error);
    return CONV_OK;
}
