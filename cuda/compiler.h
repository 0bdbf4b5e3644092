/* Compiling with NVRTC, which needs no GPU. */
#ifndef CONV_CUDA_COMPILER_H
#define CONV_CUDA_COMPILER_H

#include <nvrtc.h>

#include "cuda/libraries.h"
#include "gpu/api.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion)                                                                                \
    X(nvrtcGetNumSupportedArchs)                                                                   \
    X(nvrtcGetSupportedArchs)                                                                      \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcGetPTXSize)                                                                             \
    X(nvrtcGetPTX)                                                                                 \
    X(nvrtcDestroyProgram)

typedef struct nvrtc {
    NVRTC_FUNCTIONS(FUNCTION_MEMBER)
    int major, minor;
} nvrtc;

/* Loads the library in that file. */
bool nvrtc_load(const char *file, nvrtc *library);

/* Loads the newest that the driver can follow and that knows the architecture, such as 90 for
 * sm_90. Returns why there is none, or NULL. */
const char *nvrtc_find(int architecture, nvrtc *library);

/* The code is from malloc(). It is the machine's own; or `as_ptx`, which later GPUs run too. */
conv_status nvrtc_compile(const nvrtc *library, const char *source, int architecture, bool as_ptx,
                          bytes *code, conv_error *error);

#endif
