#include "cuda/compiler.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cuda/libraries.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcDestroyProgram)

typedef struct nvrtc {
    NVRTC_FUNCTIONS(FUNCTION_MEMBER)
} nvrtc;

static conv_status explain(const nvrtc *library, nvrtcProgram program, nvrtcResult result,
                           conv_error *error) {
    size_t size = 0;
    library->nvrtcGetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return OUT_OF_MEMORY(error);
    library->nvrtcGetProgramLog(program, log);
    error_format(error, "NVRTC could not build a kernel: %s", log);
    free(log);
    return result == NVRTC_ERROR_COMPILATION ? CONV_ERROR_DEVICE : CONV_ERROR_UNSUPPORTED;
}

static conv_status build(const nvrtc *library, nvrtcProgram program, int architecture, bytes *cubin,
                         conv_error *error) {
    char target[64];
    snprintf(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
    const char *options[] = {target, "--fmad=false"};
    nvrtcResult result = library->nvrtcCompileProgram(program, COUNT_OF(options), options);
    if (result == NVRTC_SUCCESS)
        result = library->nvrtcGetCUBINSize(program, &cubin->size);
    if (result != NVRTC_SUCCESS)
        return explain(library, program, result, error);
    cubin->data = malloc(cubin->size);
    if (!cubin->data)
        return OUT_OF_MEMORY(error);
    library->nvrtcGetCUBIN(program, cubin->data);
    return CONV_OK;
}

conv_status cuda_compile(const char *source, int architecture, bytes *cubin, conv_error *error) {
    static const char *const names[] = {NVRTC_FUNCTIONS(FUNCTION_NAME) NULL};
    char file[64];
    snprintf(file, sizeof file, "libnvrtc.so.%d", CUDA_VERSION / 1000);
    nvrtc library;
    if (!cuda_load_library(file, names, &library))
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "%s, the CUDA toolkit's compiler library, could not be loaded", file);
    nvrtcProgram program;
    if (library.nvrtcCreateProgram(&program, source, "conv.cu", 0, NULL, NULL) != NVRTC_SUCCESS)
        return OUT_OF_MEMORY(error);
    conv_status status = build(&library, program, architecture, cubin, error);
    library.nvrtcDestroyProgram(&program);
    return status;
}
