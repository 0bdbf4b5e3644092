#include "io/metadata/metadata.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

conv_status blob_set(blob *bytes, const void *data, size_t size, conv_error *error) {
    uint8_t *copy = size ? calloc(size, 1) : NULL;
    if (size && !copy)
        return OUT_OF_MEMORY(error);
    if (size && data)
        memcpy(copy, data, size);
    free(bytes->data);
    *bytes = (blob){copy, size};
    return CONV_OK;
}

void blob_release(blob *bytes) {
    free(bytes->data);
    *bytes = (blob){0};
}

resolution resolution_in(resolution from, length_unit unit) {
    static const double metres[] = {
        [UNIT_INCH] = 0.0254, [UNIT_CENTIMETRE] = 0.01, [UNIT_METRE] = 1};
    if (from.unit == UNIT_NONE)
        return from;
    double factor = metres[unit] / metres[from.unit];
    return (resolution){from.x * factor, from.y * factor, unit};
}

uint32_t resolution_field(double value, uint32_t largest) {
    return value > 0 && value <= largest ? (uint32_t)llround(value) : 0;
}

void metadata_release(image_metadata *metadata) {
    blob_release(&metadata->icc_profile);
    blob_release(&metadata->exif);
    blob_release(&metadata->stack_axes);
    *metadata = (image_metadata){0};
}
