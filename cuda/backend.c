#include "cuda/backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "cuda/api.h"
#include "cuda/tensor.h"
#include "gpu/method.h"

enum { FIRST_TENSOR_ARCHITECTURE = 80 };

static conv_device describe(const cuda_driver *driver, CUdevice number) {
    conv_device description = {.is_gpu = true, .is_default = number == 0};
    size_t memory = 0;
    driver->cuDeviceGetName(description.name, sizeof description.name, number);
    driver->cuDeviceTotalMem(&memory, number);
    description.memory = (int64_t)memory;
    return description;
}

static int list(conv_device *devices, int capacity, conv_error *why) {
    cuda_driver driver;
    int count = 0;
    if (cuda_load_driver(&driver, why) != CONV_OK ||
        CUDA_CALL(&driver, cuDeviceGetCount, why, &count) != CONV_OK)
        return 0;
    for (int number = 0; number < count && number < capacity; number++)
        devices[number] = describe(&driver, number);
    return count;
}

static int attribute(const cuda_gpu *cuda, CUdevice_attribute which) {
    int value = 0;
    cuda->driver.cuDeviceGetAttribute(&value, which, cuda->device);
    return value;
}

static void read_limits(cuda_gpu *cuda) {
    gpu *card = &cuda->card;
    int driver_version = 0;
    cuda->driver.cuDriverGetVersion(&driver_version);
    cuda->card.architecture = 10 * attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                              attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    snprintf(card->base.name, sizeof card->base.name, "%s",
             describe(&cuda->driver, cuda->device).name);
    snprintf(card->vendor, sizeof card->vendor, "NVIDIA");
    snprintf(card->compiler, sizeof card->compiler, "CUDA %d, driver %d, sm_%d", CUDA_VERSION,
             driver_version, cuda->card.architecture);
    card->is_gpu = card->exact_arithmetic = true;
    card->compute_units = attribute(cuda, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    card->megahertz = attribute(cuda, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
    card->most_threads = attribute(cuda, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    card->local_bytes = attribute(cuda, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    card->constant_bytes = attribute(cuda, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
    card->largest_buffer = INT64_MAX;
    if (cuda->card.architecture >= FIRST_TENSOR_ARCHITECTURE)
        card->tensor_shared_bytes =
            attribute(cuda, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
}

/* The streams are blocking ones, so conv_run() follows the caller's work on the default stream. */
static conv_status make_queues(cuda_gpu *cuda, size_t *free_memory, conv_error *error) {
    const cuda_driver *driver = &cuda->driver;
    for (int i = 0; i < GPU_LANES; i++) {
        cuda->queues[i].driver = driver;
        cuda->card.lanes[i].queue = &cuda->queues[i];
        TRY(CUDA_CALL(driver, cuStreamCreate, error, &cuda->queues[i].stream, CU_STREAM_DEFAULT));
    }
    TRY(CUDA_CALL(driver, cuEventCreate, error, &cuda->last_turn, CU_EVENT_DISABLE_TIMING));
    size_t total;
    return CUDA_CALL(driver, cuMemGetInfo, error, free_memory, &total);
}

static conv_status start(cuda_gpu *cuda, int number, conv_error *error) {
    const cuda_driver *driver = &cuda->driver;
    int count = 0;
    TRY(cuda_load_driver(&cuda->driver, error));
    TRY(CUDA_CALL(driver, cuDeviceGetCount, error, &count));
    if (number >= count)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "there is no CUDA device %d; the last is %d (see `conv devices`)", number,
                    count - 1);
    TRY(CUDA_CALL(driver, cuDeviceGet, error, &cuda->device, number));
    read_limits(cuda);
    if (cuda->card.architecture < CUDA_OLDEST_ARCHITECTURE)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "the %s is too old for the CUDA toolkit that built conv; use opencl",
                    cuda->card.base.name);
    TRY(CUDA_CALL(driver, cuDevicePrimaryCtxRetain, error, &cuda->context, cuda->device));
    size_t free_memory = 0;
    cuda_api.enter(&cuda->card);
    conv_status status = make_queues(cuda, &free_memory, error);
    cuda_api.leave(&cuda->card);
    TRY(status);
    return gpu_start(&cuda->card, (int64_t)free_memory, error);
}

static void close_device(device *where) {
    cuda_gpu *cuda = (cuda_gpu *)where;
    gpu_stop(&cuda->card);
    if (cuda->context) {
        cuda_api.enter(&cuda->card);
        for (int i = 0; i < GPU_LANES && cuda->queues[i].stream; i++)
            cuda->driver.cuStreamDestroy(cuda->queues[i].stream);
        if (cuda->last_turn)
            cuda->driver.cuEventDestroy(cuda->last_turn);
        cuda_api.leave(&cuda->card);
        cuda->driver.cuDevicePrimaryCtxRelease(cuda->device);
    }
    free(cuda);
}

static conv_status open_device(int number, const device *limits, device **opened,
                               conv_error *error) {
    cuda_gpu *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return OUT_OF_MEMORY(error);
    cuda->card = (gpu){.base = *limits, .api = &cuda_api};
    conv_status status = start(cuda, number == DEFAULT_DEVICE ? 0 : number, error);
    if (status == CONV_OK)
        *opened = &cuda->card.base;
    else
        close_device(&cuda->card.base);
    return status;
}

static conv_status check_images(cuda_gpu *cuda, const band *rows, conv_error *error) {
    if (rows->in.memory == CONV_MEMORY_HOST)
        return CONV_OK;
    gpu_lock(&cuda->card);
    conv_status status = cuda_check_image(cuda, &rows->in, error);
    if (status == CONV_OK)
        status = cuda_check_image(cuda, &rows->out, error);
    gpu_unlock(&cuda->card);
    return status;
}

static conv_status run(device *where, const kernel *code, const band *rows, int64_t *clamped,
                       conv_error *error) {
    TRY(check_images((cuda_gpu *)where, rows, error));
    return gpu_run(where, code, rows, clamped, error);
}

static conv_status enqueue(device *where, const kernel *code, const band *rows, void *stream,
                           conv_error *error) {
    cuda_gpu *cuda = (cuda_gpu *)where;
    TRY(check_images(cuda, rows, error));
    cuda_queue queue = {&cuda->driver, stream};
    gpu_band on_device = gpu_band_in_place(&cuda->card, code->task, rows, &queue, false);
    gpu_lock(&cuda->card);
    conv_status status = gpu_launch(&cuda->card, code, &on_device, error);
    gpu_unlock(&cuda->card);
    return status;
}

static const variant *const variants[] = {
    &gpu_general,   &gpu_blocked, &gpu_packed,         &gpu_tiled,         &gpu_two_pass,
    &gpu_separable, &gpu_fft,     &cuda_tensor_halves, &cuda_tensor_bytes, NULL};

const backend cuda_backend = {.name = "cuda",
                              .variants = variants,
                              .start_ms = 280,
                              .list = list,
                              .open = open_device,
                              .close = close_device,
                              .run = run,
                              .measure = gpu_measure,
                              .transfer_ms = gpu_transfer_ms,
                              .allocate = gpu_allocate_pinned,
                              .free = gpu_free_pinned,
                              .enqueue = enqueue};
