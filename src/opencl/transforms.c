/* Transforms through VkFFT, which writes and builds kernels for each plan. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "opencl/api.h"
#include "os/c_locale.h"

static char *ignore(int unused, ...) {
    (void)unused;
    return NULL;
}

/* VkFFT sizes its groups by the local memory. PoCL offers megabytes, and such a group overflows the
 * stack of the thread that runs it. */
static cl_int get_info_like_a_gpu(cl_device_id device, cl_device_info name, size_t size,
                                  void *value, size_t *written) {
    const cl_int status = clGetDeviceInfo(device, name, size, value, written);
    if (status == CL_SUCCESS && name == CL_DEVICE_LOCAL_MEM_SIZE)
        *(cl_ulong *)value = (cl_ulong)min64((int64_t) * (cl_ulong *)value, 64 * KIB);
    return status;
}
#define clGetDeviceInfo get_info_like_a_gpu

/* VkFFT would print its errors, change the locale under every thread of the process, and let the
 * driver print warnings. */
#define printf(...) ignore(0, __VA_ARGS__)
#define setlocale ignore
#define clBuildProgram(program, count, devices, options, notify, user)                             \
    clBuildProgram(program, count, devices, "-w", notify, user)
#define VKFFT_BACKEND 3 /* OpenCL */
#include <vkFFT.h>

/* VkFFT keeps pointers to the other members. */
typedef struct vkfft_plan {
    VkFFTApplication application;
    pthread_mutex_t lock; /* a run sets its buffers and its queue */
    uint64_t size;
    cl_mem tiles, work;
    cl_command_queue queue;
} vkfft_plan;

static conv_status check(VkFFTResult result, conv_error *error) {
    if (result == VKFFT_ERROR_MALLOC_FAILED || result == VKFFT_ERROR_FAILED_TO_ALLOCATE)
        return FAIL(error, CONV_ERROR_MEMORY, "VkFFT ran out of memory");
    return result == VKFFT_SUCCESS ? CONV_OK
                                   : FAIL(error, CONV_ERROR_DEVICE, "VkFFT error %d", (int)result);
}

typedef struct initialization {
    VkFFTApplication *application;
    VkFFTConfiguration settings;
    VkFFTResult result;
} initialization;

static void call_initialize(void *argument) {
    initialization *call = argument;
    call->result = initializeVkFFT(call->application, call->settings);
}

/* The kernels' constants are written with sprintf(), so this thread borrows the C locale. */
static conv_status initialize(VkFFTApplication *application, VkFFTConfiguration settings,
                              conv_error *error) {
    initialization call = {.application = application, .settings = settings};
    return in_c_locale(call_initialize, &call) ? check(call.result, error) : OUT_OF_MEMORY(error);
}

static conv_status make_plan(gpu *gpu, transform_size size, void **plan, conv_error *error) {
    opencl_gpu *opencl = (opencl_gpu *)gpu;
    vkfft_plan *vkfft = calloc(1, sizeof *vkfft);
    if (!vkfft)
        return OUT_OF_MEMORY(error);
    pthread_mutex_init(&vkfft->lock, NULL);
    vkfft->size = transform_bytes(size);
    /* Without its tables VkFFT calls native_sin(), whose accuracy OpenCL leaves open. */
    VkFFTConfiguration settings = {.FFTdim = size.height > 1 ? 2 : 1,
                                   .size = {size.width, size.height, 1},
                                   .numberBatches = size.batch,
                                   .doublePrecision = size.is_precise,
                                   .device = &opencl->id,
                                   .context = &opencl->context,
                                   .bufferSize = &vkfft->size,
                                   .userTempBuffer = 1,
                                   .tempBufferSize = &vkfft->size,
                                   .useLUT = 1};
    conv_status status = initialize(&vkfft->application, settings, error);
    if (status == CONV_OK)
        *plan = vkfft;
    else
        free(vkfft); /* VkFFT has cleaned up after itself */
    return status;
}

static conv_status run(void *plan, gpu_queue *queue, gpu_buffer tiles, gpu_buffer work,
                       bool inverse, conv_error *error) {
    vkfft_plan *vkfft = plan;
    pthread_mutex_lock(&vkfft->lock);
    vkfft->tiles = tiles;
    vkfft->work = work;
    vkfft->queue = queue->handle;
    VkFFTLaunchParams launch = {
        .commandQueue = &vkfft->queue, .buffer = &vkfft->tiles, .tempBuffer = &vkfft->work};
    VkFFTResult result = VkFFTAppend(&vkfft->application, inverse ? 1 : -1, &launch);
    pthread_mutex_unlock(&vkfft->lock);
    return check(result, error);
}

static void destroy(gpu *gpu, void *plan) {
    (void)gpu;
    vkfft_plan *vkfft = plan;
    deleteVkFFT(&vkfft->application);
    free(vkfft);
}

const gpu_transforms opencl_transforms = {
    .plan = make_plan, .run = run, .destroy = destroy, .setup_ms = 1500};
