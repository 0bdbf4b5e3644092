/* A file that takes its name only once it is whole. Functions leave a failure's cause in errno. */
#ifndef CONV_IO_FILE_ATOMIC_FILE_H
#define CONV_IO_FILE_ATOMIC_FILE_H

#include <stdbool.h>

typedef struct atomic_file atomic_file;

/* Starts the file that will be, or replace, `path`, with the owner and permissions of what is there
 * now. `path` is not a symbolic link. Returns NULL on failure. */
atomic_file *atomic_file_create(const char *path);

/* One on the same disk, for scratch work. It is never published. */
atomic_file *atomic_file_create_beside(const atomic_file *file);

/* When `file` is published, old sidecars go and then new ones appear. `file` owns a new one. */
atomic_file *atomic_file_add_sidecar(atomic_file *file, const char *path);
bool atomic_file_remove_sidecar(atomic_file *file, const char *path);

int atomic_file_descriptor(const atomic_file *file);
bool atomic_file_publish(atomic_file *file);

/* Removes the file unless it was published. */
void atomic_file_destroy(atomic_file *file);

/* For the handler of a signal that ends the process: removes every unpublished file and stalls
 * any thread that would make another. */
void atomic_file_abandon_all(void);

#endif
