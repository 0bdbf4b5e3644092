/* GDAL writes into a virtual folder, whose first file is the output's sink. The other files that it
 * leaves there under the same stem become the output's sidecars. */
#ifndef CONV_IO_MAP_OUTPUT_FOLDER_H
#define CONV_IO_MAP_OUTPUT_FOLDER_H

#include "io/map/gdal_files.h"
#include "io/map/layout.h"

#define OUTPUT_STEM "output"
#define OUTPUT_NAME OUTPUT_STEM ".map"

/* Has them appear with the output, and with them such a world file and the input's .prj. A stream
 * gets none. */
conv_status output_folder_publish(encoder *out, const virtual_folder *folder,
                                  const image_metadata *metadata, world_file_kind world_file,
                                  conv_error *error);

#endif
