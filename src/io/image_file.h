/* Whole images in and out of files. Messages start with the file's name. */
#ifndef CONV_IO_IMAGE_FILE_H
#define CONV_IO_IMAGE_FILE_H

#include "io/metadata/metadata.h"

typedef struct loaded_image {
    conv_image pixels; /* packed rows, as displayed */
    image_metadata metadata;
} loaded_image;

/* Whether `path` is a regular file that starts as an image does. */
bool image_file_recognized(const char *path);

/* Refuses a file of several pages, and, before allocating, a side over `longest_side`. */
conv_status image_file_load(const char *path, int64_t longest_side, loaded_image *image,
                            conv_error *error);
void image_file_release(loaded_image *image);

/* The extension of `path` gives the format. The file appears whole or not at all. */
conv_status image_file_save(const char *path, const conv_image *pixels,
                            const image_metadata *metadata, conv_error *error);

#endif
