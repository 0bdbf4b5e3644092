#include "io/metadata/exif.h"
#include "io/metadata/ifd.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    blob exif = {0};
    blob_set(&exif, data, size, NULL);
    exif_remove_prefix(&exif);
    exif_orientation(&exif);
    exif_resolution(&exif);
    exif_make_upright(&exif, true);
    exif_move(&exif, &(conv_image){.width = 2, .height = 3}, &(sample_grid){.step = {2, 3, 1}});
    exif_remove_pictures(&exif);

    ifd_file file = ifd_open(&exif);
    ifd_builder copy = {.layout.big_endian = !file.layout.big_endian};
    ifd_append_header(&copy, 0, NULL);
    ifd_copy(&file, file.first_directory, NULL, &copy, NULL);
    blob_release(&copy.bytes);
    blob_release(&exif);
    return 0;
}
