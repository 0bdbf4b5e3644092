/* Maps: rasters with georeferencing, GDAL's tags or sidecar files. A map is what GDAL says it is.
 *
 * The format's own decoder opens the file first. It checks it, counts its pages, and finds what
 * GDAL does not carry, such as EXIF. GDAL then gives each page's pixels, their meaning and their
 * place. */
#ifndef CONV_IO_MAP_MAP_H
#define CONV_IO_MAP_MAP_H

#include "io/format.h"
#include "io/map/layout.h"

#define MAP_KINDS                                                                                  \
    (KIND(BLOCK_GEOREFERENCE) | KIND(BLOCK_PROJECTION_FILE) | KIND(BLOCK_GDAL) |                   \
     KIND(BLOCK_MAP_LAYOUT))

/* ---- Reading ---- */

typedef struct map_reader map_reader;

/* Takes over from a decoder that has just been opened. `opened` stays NULL if the file is no map,
 * and must be closed after a failure too. */
conv_status map_open(decoder *in, const image_format *format, map_reader **opened,
                     conv_error *error);

/* In place of the decoder's methods. */
conv_status map_seek_page(map_reader *map, int64_t page, conv_error *error);
conv_status map_read(map_reader *map, int64_t y, const conv_image *rows, conv_error *error);
void map_close(map_reader *map);

/* GDAL's mosaics, which only it reads. Their text has this near its start. */
extern const image_format vrt_format;
#define VRT_SIGNATURE "<VRTDataset"

/* ---- Writing ---- */

/* In place of the TIFF encoder. */
extern const encoder_methods geotiff_encoder;

/* Names the page's tags that it cannot write. */
void geotiff_list_losses(const image_metadata *metadata, omissions *list);

/* Gives a picture that its own encoder has just finished the sidecars that make it a map. */
conv_status map_write_sidecars(encoder *out, const image_format *format,
                               const image_metadata *metadata, conv_error *error);

#endif
