/* What this process may use of the machine. */
#ifndef CONV_OS_MACHINE_H
#define CONV_OS_MACHINE_H

#include <stdint.h>

int machine_cores(void);
int64_t machine_memory(void);

#endif
