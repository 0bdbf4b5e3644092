/* Image file directories: the lists of tagged fields that make up EXIF data and TIFF files. */
#ifndef CONV_IO_METADATA_IFD_H
#define CONV_IO_METADATA_IFD_H

#include "io/file/source.h"
#include "io/metadata/metadata.h"

enum {
    TAG_ORIENTATION = 0x0112,
    TAG_X_RESOLUTION = 0x011a,
    TAG_Y_RESOLUTION = 0x011b,
    TAG_RESOLUTION_UNIT = 0x0128,
    TAG_THUMBNAIL_OFFSET = 0x0201,
    TAG_THUMBNAIL_SIZE = 0x0202,
    TAG_EXIF_DIRECTORY = 0x8769,
    TAG_GPS_DIRECTORY = 0x8825,
    TAG_PIXEL_WIDTH = 0xa002,
    TAG_PIXEL_HEIGHT = 0xa003,
    TAG_INTEROPERABILITY_DIRECTORY = 0xa005,
};

enum { FIELD_TEXT = 2, FIELD_SHORT = 3, FIELD_LONG = 4, FIELD_RATIO = 5, FIELD_SIGNED_RATIO = 10 };

typedef struct ifd_layout {
    bool big_endian;
    bool wide; /* BigTIFF, whose counts and offsets have 64 bits */
} ifd_layout;

/* Bytes that hold directories. An offset of 0 stands for no directory. */
typedef struct ifd_file {
    const uint8_t *data; /* in memory, */
    source *source;      /* or in a file */
    uint64_t size;
    ifd_layout layout;
    uint64_t first_directory;
} ifd_file;

typedef struct ifd_field {
    int tag, type;
    uint64_t count;
    uint64_t entry, value, size; /* where its entry and value lie, and the value's bytes */
} ifd_field;

/* Each reads the header. Without a valid one, the file has no directories. */
ifd_file ifd_open(const blob *bytes);
ifd_file ifd_open_source(source *in);

/* Finds a field whose value is not empty and lies inside the file. */
bool ifd_find(const ifd_file *file, uint64_t directory, int tag, ifd_field *field);

/* The first number or ratio of a field, or 0 when there is none. */
double ifd_number(const ifd_file *file, uint64_t directory, int tag);

/* The same for a field that holds an offset or a size within the file. */
uint64_t ifd_offset(const ifd_file *file, uint64_t directory, int tag);

resolution ifd_resolution(const ifd_file *file, uint64_t directory);

/* Where the offset of the next directory is stored, or 0. */
uint64_t ifd_link(const ifd_file *file, uint64_t directory);

/* Directories being written, which will lie at `origin` in a file. */
typedef struct ifd_builder {
    blob bytes;
    ifd_layout layout;
    uint64_t origin;
} ifd_builder;

/* Starts EXIF data, whose first directory is the next one appended. */
conv_status ifd_start_exif(ifd_builder *to, bool big_endian, conv_error *error);

/* Appends the directory, which then starts where the bytes ended, with its EXIF and GPS
 * directories. `tags` ends in 0 and lists the fields to copy, or is NULL for all. */
conv_status ifd_copy(const ifd_file *file, uint64_t directory, const int *tags, ifd_builder *to,
                     conv_error *error);

#endif
