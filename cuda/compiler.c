#include "cuda/compiler.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

enum { MOST_ARCHITECTURES = 256 };

static const char *const names[] = {NVRTC_FUNCTIONS(FUNCTION_NAME) NULL};

/* NVRTC asks the loader for its built-in functions by name. That fails outside the loader's path,
 * unless they are loaded already. */
static void load_builtins(nvrtc *library) {
    library->nvrtcVersion(&library->major, &library->minor);
    char folder[LONGEST_PATH], path[LONGEST_PATH];
    if (library_folder((void *)library->nvrtcVersion, folder) &&
        snprintf(path, sizeof path, "%s/" NVRTC_BUILTINS, folder, library->major, library->minor) <
            LONGEST_PATH)
        library_open(path);
}

bool nvrtc_load(const char *file, nvrtc *library) {
    if (!library_bind(library_open(file), names, library))
        return false;
    load_builtins(library);
    return true;
}

static bool knows(const nvrtc *library, int architecture) {
    int known[MOST_ARCHITECTURES], count = 0;
    if (library->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MOST_ARCHITECTURES ||
        library->nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return false;
    while (count > 0 && known[count - 1] != architecture)
        count--;
    return count > 0;
}

const char *nvrtc_find(int architecture, nvrtc *library) {
    const char *why =
        "there is no compiler for the fast kernels: no libnvrtc that suits the driver "
        "was found; name its folder in CONV_CUDA_LIBRARY_PATH";
    for (int major = driver.version / 1000; major >= OLDEST_CUDA; major--) {
        char file[64];
        snprintf(file, sizeof file, NVRTC_LIBRARY, major);
        if (!cuda_find_library(file, names, library))
            continue;
        if (knows(library, architecture)) {
            load_builtins(library);
            return NULL;
        }
        why = "there is no compiler for the fast kernels: the libnvrtc that was found does not "
              "know this GPU; name another's folder in CONV_CUDA_LIBRARY_PATH";
    }
    return why;
}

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

static conv_status build(const nvrtc *library, nvrtcProgram program, int architecture, bool as_ptx,
                         bytes *code, conv_error *error) {
    char target[64];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d", as_ptx ? "compute" : "sm",
             architecture);
    const char *options[] = {target, "--fmad=false"};
    nvrtcResult result = library->nvrtcCompileProgram(program, COUNT_OF(options), options);
    if (result == NVRTC_SUCCESS)
        result =
            (as_ptx ? library->nvrtcGetPTXSize : library->nvrtcGetCUBINSize)(program, &code->size);
    if (result != NVRTC_SUCCESS)
        return explain(library, program, result, error);
    code->data = malloc(code->size);
    if (!code->data)
        return OUT_OF_MEMORY(error);
    (as_ptx ? library->nvrtcGetPTX : library->nvrtcGetCUBIN)(program, code->data);
    return CONV_OK;
}

conv_status nvrtc_compile(const nvrtc *library, const char *source, int architecture, bool as_ptx,
                          bytes *code, conv_error *error) {
    nvrtcProgram program;
    if (library->nvrtcCreateProgram(&program, source, "conv.cu", 0, NULL, NULL) != NVRTC_SUCCESS)
        return OUT_OF_MEMORY(error);
    conv_status status = build(library, program, architecture, as_ptx, code, error);
    library->nvrtcDestroyProgram(&program);
    return status;
}
