/* The table of back ends. */
#ifndef CONV_ENGINE_BACKENDS_H
#define CONV_ENGINE_BACKENDS_H

#include "core/backend.h"

enum { ANY_BACKEND = -1, CPU_BACKEND, SERIAL_BACKEND, CUDA_BACKEND, OPENCL_BACKEND, BACKEND_COUNT };

/* NULL for one that this build leaves out. */
const backend *backend_at(int index);

/* The index for a name, or ANY_BACKEND for NULL and "auto". */
conv_status backend_find(const char *name, int *index, conv_error *error);

#endif
