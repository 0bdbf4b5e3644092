/* Takes the bytes for each kind of block that is edited where it stands. */
#include "base/numbers.h"
#include "io/metadata/fits_header.h"
#include "io/metadata/imagej.h"
#include "io/metadata/iptc.h"
#include "io/metadata/ome.h"
#include "io/metadata/ome_files.h"
#include "io/metadata/spacing.h"
#include "io/metadata/update.h"
#include "io/metadata/xmp.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const block_kind kinds[] = {BLOCK_XMP, BLOCK_XMP_EXTENSION, BLOCK_IPTC, BLOCK_STACK_AXES,
                                       BLOCK_FITS_HEADER};
    image_metadata metadata = {0};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        metadata_add(&metadata, (metadata_block){.kind = kinds[i]}, data, (int64_t)size, NULL);
    blob resources = {0};
    blob_set(&resources, data, size, NULL);
    iptc_read_resources(&resources, &metadata, NULL);
    iptc_write_resources(&metadata, &resources, NULL);
    blob_release(&resources);

    blob *text = &metadata_find(&metadata, BLOCK_STACK_AXES, 0)->bytes;
    array_axes axes = {0};
    if (ome_images(text)) {
        ome_axes(text, 12, 1, &axes);
        ome_set_types(text, (conv_type[]){CONV_I16, CONV_F32}, 2, NULL);
    }
    decoder in = {0};
    ome_files_read(&in, text, NULL);
    metadata_release(&in.page.metadata);
    if (imagej_describes(text))
        imagej_set_calibration(text, &(conv_image){.type = CONV_U16}, (calibration){2, 1}, NULL);
    metadata_add(&metadata, (metadata_block){.kind = BLOCK_ARRAY_SHAPE}, &axes, sizeof axes, NULL);
    fits_header_has_coordinates(metadata_bytes(&metadata, BLOCK_FITS_HEADER));
    metadata_clean(&metadata, true, size % 2, NULL);
    xmp_merge(&metadata_find(&metadata, BLOCK_XMP, 0)->bytes,
              metadata_bytes(&metadata, BLOCK_XMP_EXTENSION), NULL);
    metadata_move(&metadata, &(conv_image){.width = 3, .height = 2},
                  &(sample_grid){{1, -1, 1}, {1, 3, 2}, {0, 2, 2}}, NULL);
    metadata_spacing(&metadata);
    metadata_forget_unit(&metadata);
    metadata_multiply_channels(&metadata, &(conv_image){.channels = 2}, 2, false, NULL);
    metadata_strip(&metadata, NULL);
    metadata_release(&metadata);
    return 0;
}
