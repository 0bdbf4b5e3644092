#include "opencl/devices.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/backend.h"
#include "opencl/loader.h"
#include "os/opencl_drivers.h"

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

typedef struct device_list {
    cl_device_id ids[MAX_DEVICES];
    int count, preferred;
} device_list;

static bool is_gpu(cl_device_id id) {
    cl_device_type type = 0;
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return (type & CL_DEVICE_TYPE_GPU) != 0;
}

static bool is_pocl(cl_platform_id platform) {
    char name[256] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    return strstr(name, "Portable Computing Language") != NULL;
}

/* PoCL hides its devices when it cannot make its cache, which it seeks in this order. */
static conv_status blame_pocl_cache(conv_error *error) {
    static const char *const folders[][2] = {
        {"POCL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/pocl"}, {"HOME", "/.cache/pocl"}};
    const char *root = NULL, *below = "";
    for (int i = 0; i < COUNT_OF(folders) && !(root && *root); i++) {
        root = getenv(folders[i][0]);
        below = folders[i][1];
    }
    return FAIL(error, CONV_ERROR_DEVICE,
                "no OpenCL device was found: PoCL offers none, as when it cannot write its cache "
                "in %s%s; set POCL_CACHE_DIR to a folder that you can write",
                root ? root : "/tmp", below);
}

/* Fails if there are none. A platform that does not answer, such as a driver without its GPU, has
 * no devices. */
static conv_status find_all(device_list *list, conv_error *error) {
    TRY(opencl_open_loader(error));
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;
    bool has_pocl = false;
    for (int p = 0; p < min64(platform_count, MAX_PLATFORMS) && list->count < MAX_DEVICES; p++) {
        cl_uint room = (cl_uint)(MAX_DEVICES - list->count), count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, room, list->ids + list->count,
                           &count) == CL_SUCCESS)
            list->count += (int)min64(count, room);
        has_pocl = has_pocl || is_pocl(platforms[p]);
    }
    for (int number = list->count - 1; number >= 0; number--)
        if (is_gpu(list->ids[number]))
            list->preferred = number;
    if (list->count > 0)
        return CONV_OK;
    return has_pocl ? blame_pocl_cache(error)
                    : FAIL(error, CONV_ERROR_DEVICE,
                           "no OpenCL device was found; install your GPU's OpenCL driver, or "
                           "pocl-opencl-icd to run OpenCL on the CPU");
}

static conv_device describe(const device_list *list, int number) {
    cl_device_id id = list->ids[number];
    cl_ulong memory = 0;
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    conv_device description = {.backend = "opencl",
                               .number = number,
                               .is_gpu = is_gpu(id),
                               .is_default = number == list->preferred,
                               .memory = (int64_t)memory,
                               .name = "unnamed device"};
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof description.name, description.name, NULL);
    return description;
}

int opencl_list_devices(conv_device *devices, int capacity, conv_error *why) {
    device_list list = {0};
    if (find_all(&list, why) != CONV_OK)
        return 0;
    for (int number = 0; number < list.count && number < capacity; number++)
        devices[number] = describe(&list, number);
    return list.count;
}

conv_status opencl_find_device(int number, cl_device_id *found, conv_device *description,
                               conv_error *error) {
    device_list list = {0};
    bool may_serve = number != ANY_GPU || opencl_may_reach_gpu();
    if (may_serve)
        TRY(find_all(&list, error));
    if (!may_serve || (number == ANY_GPU && !is_gpu(list.ids[list.preferred])))
        return FAIL(error, CONV_ERROR_DEVICE, "OpenCL has no GPU here");
    if (number >= list.count)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "there is no OpenCL device %d; the last is %d (see `conv devices`)", number,
                    list.count - 1);
    if (number < 0)
        number = list.preferred;
    *found = list.ids[number];
    *description = describe(&list, number);
    return CONV_OK;
}

conv_status opencl_check(cl_int code, const char *call, conv_error *error) {
    if (code == CL_SUCCESS)
        return CONV_OK;
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "OpenCL ran out of memory in %s; a lower memory cap makes smaller tiles", call);
    return FAIL(error, CONV_ERROR_DEVICE, "OpenCL error %d in %s", code, call);
}
