/* A file that lists file names: one a line, or each ended by a zero byte as by find -print0. */
#ifndef CONV_IO_FILE_NAME_LIST_H
#define CONV_IO_FILE_NAME_LIST_H

#include "io/metadata/metadata.h"

typedef struct name_list {
    blob text; /* each name ends in 0 */
    size_t position;
} name_list;

/* "-" is standard input. Release the list after a failure too. */
conv_status name_list_read(const char *path, name_list *names, conv_error *error);
void name_list_release(name_list *names);

/* NULL after the last. */
const char *name_list_next(name_list *names);

#endif
