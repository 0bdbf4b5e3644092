/* The system's OpenCL loader, opened on first use so that the program starts without one.
 * loader.c defines the plain cl* names, hidden, and passes each call on. */
#ifndef CONV_OPENCL_LOADER_H
#define CONV_OPENCL_LOADER_H

#include "conv.h"

/* Must have succeeded before any cl* function is called. Fails where there is no loader, and in the
 * child of a process that had opened it. */
conv_status opencl_open_loader(conv_error *error);

#endif
