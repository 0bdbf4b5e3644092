#include "cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/once.h"
#include "os/fork.h"

cuda_driver driver;

bool cuda_load_library(const char *file, const char *const *names, void *table) {
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; library && names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return false;
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return library != NULL;
}

/* A relative folder would load code from the working directory, so it counts as none. */
static bool load_from(const char *folders, const char *below, const char *file,
                      const char *const *names, void *table) {
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        char path[PATH_MAX];
        if (*folders == '/' &&
            snprintf(path, sizeof path, "%.*s%s/%s", length, folders, below, file) < PATH_MAX &&
            cuda_load_library(path, names, table))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

static bool find_file(const char *file, const char *const *names, void *table) {
    if (load_from(secure_getenv("CONV_CUDA_LIBRARY_PATH"), "", file, names, table) ||
        cuda_load_library(file, names, table) ||
        load_from(CUDA_LIBRARY_FOLDER, "", file, names, table))
        return true;
    const char *toolkits[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                              secure_getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    for (int i = 0; i < COUNT_OF(toolkits); i++)
        if (load_from(toolkits[i], "/lib64", file, names, table) ||
            load_from(toolkits[i], "/lib", file, names, table))
            return true;
    return false;
}

bool cuda_find_library(const char *stem, int newest, int oldest, const char *const *names,
                       void *table) {
    for (int version = newest; version >= oldest; version--) {
        char file[NAME_MAX];
        snprintf(file, sizeof file, "%s.so.%d", stem, version);
        if (find_file(file, names, table))
            return true;
    }
    return false;
}

static conv_status start_driver(conv_error *error) {
    static const char *const names[] = {DRIVER_FUNCTIONS(FUNCTION_NAME) NULL};
    if (!cuda_load_library("libcuda.so.1", names, &driver))
        return driver.cuInit ? FAIL(error, CONV_ERROR_DEVICE,
                                    "no CUDA device: the NVIDIA driver is older than CUDA %d; "
                                    "update it, or use opencl",
                                    OLDEST_CUDA)
                             : FAIL(error, CONV_ERROR_DEVICE,
                                    "no CUDA device: no usable NVIDIA driver (libcuda.so.1) is "
                                    "installed");
    CUresult result = driver.cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "no CUDA device: the NVIDIA driver sees no GPU; check nvidia-smi and "
                    "CUDA_VISIBLE_DEVICES");
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "CUDA could not start, as in the forked child of a process that had used it");
    TRY(cuda_check(result, "cuInit", error));
    return CUDA_CALL(cuDriverGetVersion, error, &driver.version);
}

conv_status cuda_start_driver(conv_error *error) {
    static once starting;
    static conv_status status;
    static conv_error why;
    if (once_begin(&starting)) {
        status = start_driver(&why);
        once_finish(&starting);
    }
    if (status != CONV_OK)
        return FAIL(error, status, "%s", why.message);
    if (starting.begun_in != fork_generation())
        return FAIL(error, CONV_ERROR_DEVICE,
                    "CUDA was started before this process was forked, and cannot survive that; "
                    "use the cpu back end here, or start workers with exec or \"spawn\"");
    return CONV_OK;
}

conv_status cuda_check(CUresult result, const char *call, conv_error *error) {
    if (result == CUDA_SUCCESS)
        return CONV_OK;
    const char *cause = NULL;
    driver.cuGetErrorString(result, &cause);
    return FAIL(error, result == CUDA_ERROR_OUT_OF_MEMORY ? CONV_ERROR_MEMORY : CONV_ERROR_DEVICE,
                "CUDA error %d in %s: %s", (int)result, call, cause ? cause : "no description");
}
