/* Compiled kernels on disk, in conv/ under $XDG_CACHE_HOME or the system's folder for caches.
 * Nothing here fails: an entry that is missing, damaged or another key's is a miss, and one that
 * cannot be written is not kept. */
#ifndef CONV_GPU_DISK_CACHE_H
#define CONV_GPU_DISK_CACHE_H

#include "gpu/api.h"

/* The least recently used entries go when there are more than this. */
enum { DISK_CACHE_ENTRIES = 256 };

/* An entry has a short name, by which it is found, and a key that must match in full. */

/* The names of up to DISK_CACHE_ENTRIES entries, unchecked. Returns their count. */
int disk_cache_list(uint64_t names[DISK_CACHE_ENTRIES]);

/* The data is from malloc(), or NULL for a miss. */
bytes disk_cache_fetch(uint64_t name, const char *key);

void disk_cache_store(uint64_t name, const char *key, bytes value);

#endif
