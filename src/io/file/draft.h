/* A file that takes its name only once it is whole. Functions leave a failure's cause in errno. */
#ifndef CONV_IO_FILE_DRAFT_H
#define CONV_IO_FILE_DRAFT_H

#include <stdbool.h>

typedef struct draft draft;

/* Starts the file that will be, or replace, `path`, with the owner and permissions of what is there
 * now. `path` is not a symbolic link. Returns NULL on failure. */
draft *draft_create(const char *path);

int draft_descriptor(const draft *file);
bool draft_publish(draft *file);

/* Removes the file unless it was published. */
void draft_destroy(draft *file);

/* For the handler of a signal that ends the process: removes every unpublished file and stalls
 * any thread that would make another. */
void draft_abandon_all(void);

#endif
