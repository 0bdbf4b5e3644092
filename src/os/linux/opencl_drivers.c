#include "os/opencl_drivers.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

static bool any_match(const char *pattern, bool (*wanted)(const char *path)) {
    glob_t matches;
    if (glob(pattern, GLOB_NOSORT, NULL, &matches) != 0)
        return false;
    bool found = false;
    for (size_t i = 0; i < matches.gl_pathc && !found; i++)
        found = !wanted || wanted(matches.gl_pathv[i]);
    globfree(&matches);
    return found;
}

static bool sees_gpu(void) {
    /* NVIDIA; AMD and Intel; WSL; then Arm's, Qualcomm's and Vivante's own drivers. */
    static const char *const nodes[] = {"/dev/nvidia[0-9]*", "/dev/dri/renderD*", "/dev/dxg",
                                        "/dev/mali*",        "/dev/kgsl*",        "/dev/galcore"};
    for (int i = 0; i < COUNT_OF(nodes); i++)
        if (any_match(nodes[i], NULL))
            return true;
    return false;
}

static bool may_drive_gpu(const char *library) {
    static const char *const for_cpus[] = {"pocl", "libintelocl", "oclgrind"};
    for (int i = 0; i < COUNT_OF(for_cpus); i++)
        if (strstr(library, for_cpus[i]))
            return false;
    return true;
}

/* A driver's file holds the name of its library. */
static bool names_gpu_driver(const char *path) {
    char library[PATH_MAX];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fgets(library, sizeof library, file) && may_drive_gpu(library);
    fclose(file);
    return found;
}

static bool lists_gpu_driver(const char *libraries) {
    char list[PATH_MAX], *rest = list;
    snprintf(list, sizeof list, "%s", libraries ? libraries : "");
    for (const char *library; (library = strsep(&rest, ":"));)
        if (*library && may_drive_gpu(library))
            return true;
    return false;
}

/* The variables are those of ocl-icd and of Khronos's loader. The first may name a folder, a
 * driver's file or a library. */
static bool has_gpu_driver(void) {
    const char *vendors = secure_getenv("OCL_ICD_VENDORS");
    vendors = vendors && *vendors ? vendors : secure_getenv("OPENCL_VENDOR_PATH");
    vendors = vendors && *vendors ? vendors : "/etc/OpenCL/vendors";
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*.icd", vendors);
    bool is_one_driver = strstr(vendors, ".icd") || strstr(vendors, ".so");
    return lists_gpu_driver(secure_getenv("OCL_ICD_FILENAMES")) ||
           (is_one_driver ? may_drive_gpu(vendors) : any_match(pattern, names_gpu_driver));
}

bool opencl_may_reach_gpu(void) {
    return sees_gpu() && has_gpu_driver();
}
