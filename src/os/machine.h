/* What this process may use of the machine. */
#ifndef CONV_OS_MACHINE_H
#define CONV_OS_MACHINE_H

#include <stdint.h>

int machine_cores(void);
int64_t machine_memory(void);

/* The size of a core's L2 cache, or 0 where the system does not tell. */
int64_t machine_cache_bytes(void);

#endif
