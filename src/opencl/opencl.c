#include "opencl/opencl.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/variant.h"
#include "opencl/api.h"
#include "opencl/devices.h"

/* For any of OpenCL's unsigned types, on a little-endian host. */
static int64_t number_about(cl_device_id id, cl_device_info what) {
    cl_ulong value = 0;
    clGetDeviceInfo(id, what, sizeof value, &value, NULL);
    return (int64_t)value;
}

static void read_limits(opencl_gpu *opencl) {
    const int64_t exact = CL_FP_DENORM | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    gpu *gpu = &opencl->gpu;
    char version[120] = "", driver[120] = "";
    size_t sides[16] = {1};
    clGetDeviceInfo(opencl->id, CL_DEVICE_VENDOR, sizeof gpu->vendor, gpu->vendor, NULL);
    clGetDeviceInfo(opencl->id, CL_DEVICE_VERSION, sizeof version, version, NULL);
    clGetDeviceInfo(opencl->id, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    clGetDeviceInfo(opencl->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
    snprintf(gpu->compiler, sizeof gpu->compiler, "%s, driver %s", version, driver);
    if (strstr(version, "CUDA"))
        gpu->architecture =
            (int)(10 * number_about(opencl->id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                  number_about(opencl->id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    gpu->exact_arithmetic = (number_about(opencl->id, CL_DEVICE_SINGLE_FP_CONFIG) & exact) == exact;
    gpu->compute_units = (int)max64(number_about(opencl->id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    gpu->megahertz = (int)max64(number_about(opencl->id, CL_DEVICE_MAX_CLOCK_FREQUENCY), 1000);
    gpu->most_threads =
        (int)min64(number_about(opencl->id, CL_DEVICE_MAX_WORK_GROUP_SIZE), (int64_t)sides[0]);
    gpu->local_bytes = number_about(opencl->id, CL_DEVICE_LOCAL_MEM_SIZE);
    gpu->constant_bytes = number_about(opencl->id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    gpu->argument_bytes = number_about(opencl->id, CL_DEVICE_MAX_PARAMETER_SIZE);
    gpu->has_doubles = number_about(opencl->id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    gpu->base.largest_buffer = number_about(opencl->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

static conv_status start(opencl_gpu *opencl, int number, conv_error *error) {
    gpu *gpu = &opencl->gpu;
    conv_device description;
    TRY(opencl_find_device(number, &opencl->id, &description, error));
    snprintf(gpu->base.name, sizeof gpu->base.name, "%s", description.name);
    gpu->is_gpu = description.is_gpu;
    read_limits(opencl);
    cl_int code;
    opencl->context = clCreateContext(NULL, 1, &opencl->id, NULL, NULL, &code);
    TRY(opencl_check(code, "clCreateContext", error));
    for (int i = 0; i < GPU_QUEUES; i++) {
        gpu->queues[i].handle = clCreateCommandQueue(opencl->context, opencl->id, 0, &code);
        TRY(opencl_check(code, "clCreateCommandQueue", error));
    }
    return gpu_start(gpu, description.memory, error);
}

static void close_device(device *device) {
    opencl_gpu *opencl = (opencl_gpu *)device;
    gpu_stop(&opencl->gpu);
    for (int i = 0; i < GPU_QUEUES && opencl->gpu.queues[i].handle; i++)
        clReleaseCommandQueue(opencl->gpu.queues[i].handle);
    if (opencl->context)
        clReleaseContext(opencl->context);
    pthread_mutex_destroy(&opencl->lock);
    free(opencl);
}

static conv_status open_device(int number, thread_pool *pool, device **opened, conv_error *error) {
    opencl_gpu *opencl = calloc(1, sizeof *opencl);
    if (!opencl)
        return OUT_OF_MEMORY(error);
    opencl->gpu = (gpu){.base.pool = pool, .api = &opencl_api};
    pthread_mutex_init(&opencl->lock, NULL);
    conv_status status = start(opencl, number, error);
    if (status == CONV_OK)
        *opened = &opencl->gpu.base;
    else
        close_device(&opencl->gpu.base);
    return status;
}

static const variant *const variants[] = {GPU_VARIANTS, NULL};
static const own_memory memory = {GPU_OWN_MEMORY};

const backend opencl_backend = {.name = "opencl",
                                .variants = variants,
                                .memory = &memory,
                                .list = opencl_list_devices,
                                .open = open_device,
                                .close = close_device,
                                GPU_BACKEND};
