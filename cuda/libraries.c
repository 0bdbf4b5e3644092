#include "cuda/libraries.h"

#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/once.h"
#include "os/fork.h"

cuda_driver driver;

/* A relative folder would load code from the working directory, so it counts as none. */
static bool load_from(const char *folders, const char *below, const char *file,
                      const char *const *names, void *table) {
    while (*folders) {
        int length = (int)strcspn(folders, PATH_LIST_SEPARATOR);
        char path[LONGEST_PATH];
        if (path_is_absolute(folders) &&
            snprintf(path, sizeof path, "%.*s%s/%s", length, folders, below, file) < LONGEST_PATH &&
            library_bind(library_open(path), names, table))
            return true;
        folders += length + (folders[length] != '\0');
    }
    return false;
}

static bool load_from_toolkit(const char *root, const char *file, const char *const *names,
                              void *table) {
    static const char *const folders[] = {CUDA_TOOLKIT_FOLDERS};
    for (int i = 0; i < COUNT_OF(folders); i++)
        if (load_from(root, folders[i], file, names, table))
            return true;
    return false;
}

bool cuda_find_library(const char *file, const char *const *names, void *table) {
    static const char *const toolkits[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
    char folders[LONGEST_PATH];
    if ((path_from_environment("CONV_CUDA_LIBRARY_PATH", folders) &&
         load_from(folders, "", file, names, table)) ||
        library_bind(library_open(file), names, table) ||
        load_from(CUDA_LIBRARY_FOLDER, "", file, names, table))
        return true;
    for (int i = 0; i < COUNT_OF(toolkits); i++)
        if (path_from_environment(toolkits[i], folders) &&
            load_from_toolkit(folders, file, names, table))
            return true;
    return load_from_toolkit("/usr/local/cuda", file, names, table);
}

static conv_status start_driver(conv_error *error) {
    static const char *const names[] = {DRIVER_FUNCTIONS(FUNCTION_NAME) NULL};
    if (!library_bind(library_open(CUDA_DRIVER), names, &driver))
        return driver.cuInit ? FAIL(error, CONV_ERROR_DEVICE,
                                    "no CUDA device: the NVIDIA driver is older than CUDA %d; "
                                    "update it, or use opencl",
                                    OLDEST_CUDA)
                             : FAIL(error, CONV_ERROR_DEVICE,
                                    "no CUDA device: no usable NVIDIA driver (" CUDA_DRIVER ") is "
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
