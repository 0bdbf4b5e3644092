#include "cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"

bool cuda_load_library(const char *file, const char *const *names, void *table) {
    char in_toolkit[PATH_MAX];
    snprintf(in_toolkit, sizeof in_toolkit, "%s/%s", CUDA_LIBRARY_FOLDER, file);
    void *library = dlopen(file, RTLD_NOW);
    library = library ? library : dlopen(in_toolkit, RTLD_NOW);
    for (size_t i = 0; library && names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return false;
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return library != NULL;
}

conv_status cuda_load_driver(cuda_driver *driver, conv_error *error) {
    static const char *const names[] = {DRIVER_FUNCTIONS(FUNCTION_NAME) NULL};
    if (!cuda_load_library("libcuda.so.1", names, driver))
        return FAIL(error, CONV_ERROR_DEVICE,
                    "no CUDA device: no usable NVIDIA driver (libcuda.so.1) is installed");
    CUresult result = driver->cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "no CUDA device: the NVIDIA driver sees no GPU; check nvidia-smi and "
                    "CUDA_VISIBLE_DEVICES");
    return cuda_check(driver, result, "cuInit", error);
}

conv_status cuda_check(const cuda_driver *driver, CUresult result, const char *call,
                       conv_error *error) {
    if (result == CUDA_SUCCESS)
        return CONV_OK;
    const char *cause = NULL;
    driver->cuGetErrorString(result, &cause);
    return FAIL(error, result == CUDA_ERROR_OUT_OF_MEMORY ? CONV_ERROR_MEMORY : CONV_ERROR_DEVICE,
                "CUDA error %d in %s: %s", (int)result, call, cause ? cause : "no description");
}
