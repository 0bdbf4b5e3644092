/* Transforms through cuFFT. */
#include <cufft.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "cuda/api.h"

#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftCreate)                                                                                 \
    X(cufftSetAutoAllocation)                                                                      \
    X(cufftMakePlanMany)                                                                           \
    X(cufftSetWorkArea)                                                                            \
    X(cufftSetStream)                                                                              \
    X(cufftExecC2C)                                                                                \
    X(cufftExecZ2Z)                                                                                \
    X(cufftDestroy)

typedef struct cufft_plan {
    struct {
        CUFFT_FUNCTIONS(FUNCTION_MEMBER)
    } library;
    cufftHandle handle;
    bool is_precise;
    pthread_mutex_t lock; /* a run sets its stream and its work area */
} cufft_plan;

static conv_status check(cufftResult result, conv_error *error) {
    if (result == CUFFT_ALLOC_FAILED)
        return FAIL(error, CONV_ERROR_MEMORY, "cuFFT ran out of memory");
    return result == CUFFT_SUCCESS ? CONV_OK
                                   : FAIL(error, CONV_ERROR_DEVICE, "cuFFT error %d", (int)result);
}

static conv_status lay_out(const cufft_plan *cufft, transform_size size, conv_error *error) {
    int sides[] = {size.height, size.width}, rank = size.height > 1 ? 2 : 1;
    size_t work_bytes = 0;
    TRY(check(cufft->library.cufftSetAutoAllocation(cufft->handle, 0), error));
    TRY(check(cufft->library.cufftMakePlanMany(cufft->handle, rank, sides + 2 - rank, NULL, 1, 0,
                                               NULL, 1, 0, size.is_precise ? CUFFT_Z2Z : CUFFT_C2C,
                                               size.batch, &work_bytes),
              error));
    if (work_bytes > transform_bytes(size))
        return FAIL(error, CONV_ERROR_MEMORY, "cuFFT wants more room than its tiles take");
    return CONV_OK;
}

/* The newest that the driver can follow. cuFFT's version is one behind CUDA's. */
static bool load(cufft_plan *cufft) {
    static const char *const names[] = {CUFFT_FUNCTIONS(FUNCTION_NAME) NULL};
    for (int major = driver.version / 1000; major >= OLDEST_CUDA; major--) {
        char file[64];
        snprintf(file, sizeof file, CUFFT_LIBRARY, major - 1);
        if (cuda_find_library(file, names, &cufft->library))
            return true;
    }
    return false;
}

static conv_status fill(cufft_plan *cufft, transform_size size, conv_error *error) {
    if (!load(cufft))
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "no libcufft that suits the driver was found; name its folder in "
                    "CONV_CUDA_LIBRARY_PATH");
    cufft->is_precise = size.is_precise;
    pthread_mutex_init(&cufft->lock, NULL);
    TRY(check(cufft->library.cufftCreate(&cufft->handle), error));
    conv_status status = lay_out(cufft, size, error);
    if (status != CONV_OK)
        cufft->library.cufftDestroy(cufft->handle);
    return status;
}

static conv_status make_plan(gpu *gpu, transform_size size, void **plan, conv_error *error) {
    (void)gpu;
    cufft_plan *cufft = malloc(sizeof *cufft);
    if (!cufft)
        return OUT_OF_MEMORY(error);
    conv_status status = fill(cufft, size, error);
    if (status == CONV_OK)
        *plan = cufft;
    else
        free(cufft);
    return status;
}

static conv_status run(void *plan, gpu_queue *queue, gpu_buffer tiles, gpu_buffer work,
                       bool inverse, conv_error *error) {
    cufft_plan *cufft = plan;
    const int direction = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    pthread_mutex_lock(&cufft->lock);
    cufftResult result = cufft->library.cufftSetStream(cufft->handle, queue->handle);
    if (result == CUFFT_SUCCESS)
        result = cufft->library.cufftSetWorkArea(cufft->handle, work);
    if (result == CUFFT_SUCCESS)
        result = cufft->is_precise
                     ? cufft->library.cufftExecZ2Z(cufft->handle, tiles, tiles, direction)
                     : cufft->library.cufftExecC2C(cufft->handle, tiles, tiles, direction);
    pthread_mutex_unlock(&cufft->lock);
    return check(result, error);
}

static void destroy(gpu *gpu, void *plan) {
    (void)gpu;
    cufft_plan *cufft = plan;
    cufft->library.cufftDestroy(cufft->handle);
    free(cufft);
}

const gpu_transforms cuda_transforms = {
    .plan = make_plan, .run = run, .destroy = destroy, .setup_ms = 60};
