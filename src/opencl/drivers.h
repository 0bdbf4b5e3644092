/* Telling whether OpenCL could reach a GPU, without loading anything. The loader starts every
 * installed driver at once, and one for the CPU takes a compiler and hundreds of megabytes. */
#ifndef CONV_OPENCL_DRIVERS_H
#define CONV_OPENCL_DRIVERS_H

#include <stdbool.h>

/* Whether the machine shows a GPU to this process. */
bool opencl_sees_gpu(void);

/* Whether any driver that the loader would start is not known to be for CPUs alone. */
bool opencl_has_gpu_driver(void);

#endif
