/* What this process may use of the machine. */
#ifndef CONV_BASE_MACHINE_H
#define CONV_BASE_MACHINE_H

#include <stdint.h>

int machine_cores(void);
int64_t machine_memory(void);

#endif
