/* The files that GDAL sees, besides local ones: a virtual folder of conv's sources and sinks. So a
 * map can come from a pipe, and nothing that GDAL writes has a name until the output is whole. */
#ifndef CONV_IO_MAP_GDAL_FILES_H
#define CONV_IO_MAP_GDAL_FILES_H

#include "io/map/gdal.h"

#define GDAL_FOLDER "/vsiconv/"
#define GDAL_NOT_LOCAL "it refers to %s%s, but only local files are opened"

enum { MOST_VIRTUAL_FILES = 12 };

typedef struct virtual_file {
    char name[32]; /* within the folder; empty for a free entry */
    source *source;
    sink *sink;
    int64_t size;       /* of a sink's contents */
    conv_status status; /* of the first write that failed */
    conv_error error;
} virtual_file;

/* The caller fills in the first file. Those that GDAL adds are scratch files beside its sink. */
typedef struct virtual_folder {
    virtual_file files[MOST_VIRTUAL_FILES];
} virtual_folder;

/* Adds the folder to GDAL's virtual file systems, and disables its own, such as /vsicurl/. */
void gdal_files_install(void);

/* Comes before each series of calls to GDAL. Sets what GDAL_FOLDER holds for this thread, and
 * forgets the errors of its earlier calls. */
void gdal_enter(virtual_folder *folder);

/* Discards the scratch files, and whatever GDAL writes from now on. */
void gdal_files_release(virtual_folder *folder);

#endif
