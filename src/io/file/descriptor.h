/* Small jobs on file descriptors. Each leaves the cause of a failure in errno. */
#ifndef CONV_IO_FILE_DESCRIPTOR_H
#define CONV_IO_FILE_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

/* In place of an offset: wherever the descriptor stands, which is all that a pipe offers. */
enum { CURRENT_OFFSET = -1 };

/* One read. Returns the number of bytes, 0 at the end of the file, or -1. */
int64_t descriptor_read(int file, int64_t offset, void *data, int64_t size);

bool descriptor_read_all(int file, int64_t offset, void *data, int64_t size);
bool descriptor_write_all(int file, int64_t offset, const void *data, int64_t size);

#endif
