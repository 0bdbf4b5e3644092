/* Telling whether OpenCL could reach a GPU, without loading anything. The loader starts every
 * installed driver at once, and one for the CPU takes a compiler and hundreds of megabytes. */
#ifndef CONV_OS_OPENCL_DRIVERS_H
#define CONV_OS_OPENCL_DRIVERS_H

#include <stdbool.h>

/* False only where the system shows that there is no GPU, or no driver but those for CPUs. */
bool opencl_may_reach_gpu(void);

#endif
