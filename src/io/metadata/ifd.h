/* Image file directories: the lists of tagged fields that make up EXIF data and TIFF files. */
#ifndef CONV_IO_METADATA_IFD_H
#define CONV_IO_METADATA_IFD_H

#include "io/file/source.h"
#include "io/metadata/metadata.h"

enum {
    TAG_STRIP_OFFSETS = 0x0111,
    TAG_ORIENTATION = 0x0112,
    TAG_STRIP_SIZES = 0x0117,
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

enum {
    FIELD_BYTE = 1,
    FIELD_TEXT,
    FIELD_SHORT,
    FIELD_LONG,
    FIELD_RATIO,
    FIELD_UNDEFINED = 7,
    FIELD_SIGNED_RATIO = 10,
    FIELD_DOUBLE = 12,
    FIELD_WIDE_LONG = 16,
    FIELD_WIDE_OFFSET = 18,
};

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

/* The directory's number of entries, or 0 unless they all lie inside the file. */
uint64_t ifd_length(const ifd_file *file, uint64_t directory);

/* Each succeeds for a field whose value is not empty and lies inside the file. */
bool ifd_entry(const ifd_file *file, uint64_t directory, uint64_t index, ifd_field *field);
bool ifd_find(const ifd_file *file, uint64_t directory, int tag, ifd_field *field);

/* One of a field's whole numbers. */
uint64_t ifd_item(const ifd_file *file, const ifd_field *field, uint64_t index);

/* Adds the field as a block of this kind. */
conv_status ifd_take(const ifd_file *file, const ifd_field *field, block_kind kind,
                     image_metadata *metadata, conv_error *error);

/* The first number or ratio of a field, or 0 when there is none. */
double ifd_number(const ifd_file *file, uint64_t directory, int tag);

/* The same for a field that holds an offset or a size within the file. */
uint64_t ifd_offset(const ifd_file *file, uint64_t directory, int tag);

resolution ifd_resolution(const ifd_file *file, uint64_t directory);

/* Where the offset of the next directory is stored, or 0. */
uint64_t ifd_link(const ifd_file *file, uint64_t directory);

/* Just past the directory and the values of its fields. */
uint64_t ifd_end(const ifd_file *file, uint64_t directory);

/* The directory that a link leads to, or 0. */
uint64_t ifd_next(const ifd_file *file, uint64_t link);

/* Directories being written, which will lie at `origin` in a file. */
typedef struct ifd_builder {
    blob bytes;
    ifd_layout layout;
    uint64_t origin;
} ifd_builder;

/* Appends a file's header, which leads to the directory at `first`, or else to what follows it. */
conv_status ifd_append_header(ifd_builder *to, uint64_t first, conv_error *error);

/* Each adds a block for a field, unless it is empty. Numbers in `data` are in the host's order. */
conv_status ifd_add(image_metadata *fields, int tag, int type, const void *data, size_t size,
                    conv_error *error);
conv_status ifd_add_numbers(image_metadata *fields, int tag, int type, const uint64_t *numbers,
                            int64_t count, conv_error *error);
conv_status ifd_add_repeated(image_metadata *fields, int tag, int type, uint64_t number,
                             int64_t count, conv_error *error);

/* Appends a directory of these blocks, which it sorts. Of two with one tag, the earlier counts.
 * `link` receives the place in the file for the next directory's offset. */
conv_status ifd_append_fields(ifd_builder *to, image_metadata *fields, uint64_t *link,
                              conv_error *error);

/* Appends the directory, which then starts where the bytes ended, with its EXIF and GPS
 * directories. `tags` ends in 0 and lists the fields to copy, or is NULL for all. */
conv_status ifd_copy(const ifd_file *file, uint64_t directory, const int *tags, ifd_builder *to,
                     conv_error *error);

#endif
