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

static void read_limits(opencl_gpu *own) {
    const int64_t exact = CL_FP_DENORM | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    gpu *card = &own->card;
    char version[120] = "", driver[120] = "";
    size_t sides[16] = {1};
    clGetDeviceInfo(own->id, CL_DEVICE_VENDOR, sizeof card->vendor, card->vendor, NULL);
    clGetDeviceInfo(own->id, CL_DEVICE_VERSION, sizeof version, version, NULL);
    clGetDeviceInfo(own->id, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    clGetDeviceInfo(own->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
    snprintf(card->compiler, sizeof card->compiler, "%s, driver %s", version, driver);
    if (strstr(version, "CUDA"))
        card->architecture =
            (int)(10 * number_about(own->id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                  number_about(own->id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    card->exact_arithmetic = (number_about(own->id, CL_DEVICE_SINGLE_FP_CONFIG) & exact) == exact;
    card->compute_units = (int)max64(number_about(own->id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    card->megahertz = (int)max64(number_about(own->id, CL_DEVICE_MAX_CLOCK_FREQUENCY), 1000);
    card->most_threads =
        (int)min64(number_about(own->id, CL_DEVICE_MAX_WORK_GROUP_SIZE), (int64_t)sides[0]);
    card->local_bytes = number_about(own->id, CL_DEVICE_LOCAL_MEM_SIZE);
    card->constant_bytes = number_about(own->id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    card->argument_bytes = number_about(own->id, CL_DEVICE_MAX_PARAMETER_SIZE);
    card->has_doubles = number_about(own->id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    card->base.largest_buffer = number_about(own->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

static conv_status start(opencl_gpu *own, int number, conv_error *error) {
    gpu *card = &own->card;
    conv_device description;
    TRY(opencl_find_device(number, &own->id, &description, error));
    snprintf(card->base.name, sizeof card->base.name, "%s", description.name);
    card->is_gpu = description.is_gpu;
    read_limits(own);
    cl_int code;
    own->context = clCreateContext(NULL, 1, &own->id, NULL, NULL, &code);
    TRY(opencl_check(code, "clCreateContext", error));
    for (int i = 0; i < GPU_QUEUES; i++) {
        card->queues[i].handle = clCreateCommandQueue(own->context, own->id, 0, &code);
        TRY(opencl_check(code, "clCreateCommandQueue", error));
    }
    return gpu_start(card, description.memory, error);
}

static void close_device(device *device) {
    opencl_gpu *own = (opencl_gpu *)device;
    gpu_stop(&own->card);
    for (int i = 0; i < GPU_QUEUES && own->card.queues[i].handle; i++)
        clReleaseCommandQueue(own->card.queues[i].handle);
    if (own->context)
        clReleaseContext(own->context);
    pthread_mutex_destroy(&own->lock);
    free(own);
}

static conv_status open_device(int number, thread_pool *pool, device **opened, conv_error *error) {
    opencl_gpu *own = calloc(1, sizeof *own);
    if (!own)
        return OUT_OF_MEMORY(error);
    own->card = (gpu){.base.pool = pool, .api = &opencl_api};
    pthread_mutex_init(&own->lock, NULL);
    conv_status status = start(own, number, error);
    if (status == CONV_OK)
        *opened = &own->card.base;
    else
        close_device(&own->card.base);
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
