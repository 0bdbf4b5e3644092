#include "cuda/backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "cuda/api.h"
#include "cuda/tensor.h"
#include "gpu/variant.h"
#include "os/embed.h"

extern const char built_in_binary[];
EMBED_FILE(built_in_binary, CUDA_BUILT_IN_BINARY);

enum { FIRST_TENSOR_ARCHITECTURE = 80, ARGUMENT_BYTES = 4096 };

/* Work that is being timed must not take turns with the caller's, which would count against a
 * kernel of many launches. The driver clamps a priority to its range. */
enum { URGENT = -100 };

static int attribute(const cuda_gpu *cuda, CUdevice_attribute which) {
    int value = 0;
    driver.cuDeviceGetAttribute(&value, which, cuda->device);
    return value;
}

static void read_limits(cuda_gpu *cuda) {
    gpu *gpu = &cuda->gpu;
    driver.cuDeviceGetName(gpu->base.name, sizeof gpu->base.name, cuda->device);
    snprintf(gpu->vendor, sizeof gpu->vendor, "NVIDIA");
    gpu->architecture = 10 * attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                        attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    cuda->own_architecture = gpu->architecture;
    gpu->is_gpu = gpu->has_doubles = gpu->exact_arithmetic = true;
    gpu->has_no_watchdog = !attribute(cuda, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
    gpu->compute_units = attribute(cuda, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    gpu->megahertz = attribute(cuda, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
    gpu->most_threads = attribute(cuda, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    gpu->local_bytes = attribute(cuda, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    gpu->argument_bytes = ARGUMENT_BYTES;
    gpu->base.largest_buffer = INT64_MAX;
    if (gpu->architecture >= FIRST_TENSOR_ARCHITECTURE)
        gpu->tensor_shared_bytes =
            attribute(cuda, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
}

/* Learns all that needs no context. A GPU is usable with the built-in kernels or with a compiler.
 */
static conv_status examine(cuda_gpu *cuda, int number, conv_error *error) {
    gpu *gpu = &cuda->gpu;
    TRY(CUDA_CALL(cuDeviceGet, error, &cuda->device, number));
    read_limits(cuda);
    gpu->why_no_compiler = nvrtc_find(gpu->architecture, &cuda->compiler);
    snprintf(gpu->compiler, sizeof gpu->compiler, "NVRTC %d.%d, driver %d, sm_%d",
             cuda->compiler.major, cuda->compiler.minor, driver.version, gpu->architecture);
    bool is_driver_old = driver.version / 1000 < CUDA_VERSION / 1000;
    if (!is_driver_old && gpu->architecture >= CUDA_OLDEST_ARCHITECTURE)
        gpu->built_in_binary = built_in_binary;
    if (gpu->built_in_binary || !gpu->why_no_compiler)
        return CONV_OK;
    if (is_driver_old)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "the NVIDIA driver runs CUDA %d, but conv was built with CUDA %d; update the "
                    "driver, install NVRTC %d, or use opencl",
                    driver.version / 1000, CUDA_VERSION / 1000, driver.version / 1000);
    return FAIL(error, CONV_ERROR_DEVICE,
                "the %s is too old for the CUDA toolkit that built conv; use opencl",
                gpu->base.name);
}

static conv_status count_devices(int *count, conv_error *error) {
    TRY(cuda_start_driver(error));
    return CUDA_CALL(cuDeviceGetCount, error, count);
}

/* Where no GPU is usable, there are none. */
static int list(conv_device *devices, int capacity, conv_error *why) {
    int count = 0, usable = 0;
    if (count_devices(&count, why) != CONV_OK)
        return 0;
    for (int number = 0; number < count; number++) {
        cuda_gpu cuda = {0};
        usable += examine(&cuda, number, why) == CONV_OK;
        if (number >= capacity)
            continue;
        size_t memory = 0;
        driver.cuDeviceTotalMem(&memory, cuda.device);
        devices[number] =
            (conv_device){.is_gpu = true, .is_default = number == 0, .memory = (int64_t)memory};
        memcpy(devices[number].name, cuda.gpu.base.name, sizeof devices->name);
    }
    return usable ? count : 0;
}

/* The queues are blocking streams, so conv_run() follows the caller's work on the default stream.
 */
static conv_status make_queues(gpu *gpu, size_t *free_memory, conv_error *error) {
    for (int i = 0; i < GPU_QUEUES; i++) {
        CUstream stream = NULL;
        TRY(CUDA_CALL(cuStreamCreateWithPriority, error, &stream,
                      i == SETUP_QUEUE ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT,
                      i == SETUP_QUEUE ? URGENT : 0));
        gpu->queues[i].handle = stream;
    }
    size_t total;
    return CUDA_CALL(cuMemGetInfo, error, free_memory, &total);
}

static conv_status start(cuda_gpu *cuda, int number, conv_error *error) {
    int count = 0;
    TRY(count_devices(&count, error));
    if (number >= count)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "there is no CUDA device %d; the last is %d (see `conv devices`)", number,
                    count - 1);
    TRY(examine(cuda, number, error));
    TRY(CUDA_CALL(cuDevicePrimaryCtxRetain, error, &cuda->context, cuda->device));
    size_t free_memory = 0;
    gpu_enter(&cuda->gpu);
    conv_status status = make_queues(&cuda->gpu, &free_memory, error);
    gpu_leave(&cuda->gpu);
    TRY(status);
    return gpu_start(&cuda->gpu, (int64_t)free_memory, error);
}

static void close_device(device *device) {
    cuda_gpu *cuda = (cuda_gpu *)device;
    if (cuda->context) {
        gpu_enter(&cuda->gpu);
        driver.cuCtxSynchronize(); /* callers' streams may still run our kernels */
        gpu_stop(&cuda->gpu);
        for (int i = 0; i < GPU_QUEUES && cuda->gpu.queues[i].handle; i++)
            driver.cuStreamDestroy(cuda->gpu.queues[i].handle);
        gpu_leave(&cuda->gpu);
        driver.cuDevicePrimaryCtxRelease(cuda->device);
    }
    free(cuda);
}

static conv_status open_device(int number, thread_pool *pool, device **opened, conv_error *error) {
    cuda_gpu *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return OUT_OF_MEMORY(error);
    cuda->gpu = (gpu){.base.pool = pool, .api = &cuda_api};
    conv_status status = start(cuda, number < 0 ? 0 : number, error);
    if (status == CONV_OK)
        *opened = &cuda->gpu.base;
    else
        close_device(&cuda->gpu.base);
    return status;
}

static const variant *const variants[] = {GPU_VARIANTS, &cuda_tensor_halves, &cuda_tensor_bytes,
                                          NULL};
static const own_memory memory = {GPU_OWN_MEMORY, .writes_in_place = gpu_writes_in_place,
                                  .locate = cuda_locate};

const backend cuda_backend = {.name = "cuda",
                              .variants = variants,
                              .memory = &memory,
                              .list = list,
                              .open = open_device,
                              .close = close_device,
                              GPU_BACKEND};
