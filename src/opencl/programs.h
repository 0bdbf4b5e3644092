/* The members of gpu_api that build programs. */
#ifndef CONV_OPENCL_PROGRAMS_H
#define CONV_OPENCL_PROGRAMS_H

#include "gpu/gpu.h"

conv_status opencl_compile(gpu *gpu, const char *source, void **module, bytes *binary,
                           conv_error *error);
conv_status opencl_load(gpu *gpu, bytes binary, void **module, conv_error *error);
conv_status opencl_find(gpu *gpu, void *module, const char *name, void **function,
                        conv_error *error);
void opencl_unload(gpu *gpu, gpu_program *program);

#endif
