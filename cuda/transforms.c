/* Transforms through cuFFT. */
#include <cufft.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "cuda/api.h"

#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftPlanMany)                                                                               \
    X(cufftSetStream)                                                                              \
    X(cufftExecC2C)                                                                                \
    X(cufftDestroy)

typedef struct cufft_plan {
    struct {
        CUFFT_FUNCTIONS(FUNCTION_MEMBER)
    } library;
    cufftHandle handle;
} cufft_plan;

static conv_status check(cufftResult result, conv_error *error) {
    if (result == CUFFT_ALLOC_FAILED)
        return FAIL(error, CONV_ERROR_MEMORY, "cuFFT ran out of memory");
    return result == CUFFT_SUCCESS ? CONV_OK
                                   : FAIL(error, CONV_ERROR_DEVICE, "cuFFT error %d", (int)result);
}

static conv_status fill(cufft_plan *made, int width, int height, int batch, conv_error *error) {
    static const char *const names[] = {CUFFT_FUNCTIONS(FUNCTION_NAME) NULL};
    char file[64];
    snprintf(file, sizeof file, "libcufft.so.%d", CUFFT_VER_MAJOR);
    if (!cuda_load_library(file, names, &made->library))
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "%s, the CUDA toolkit's FFT library, could not be loaded", file);
    int sides[] = {height, width};
    return check(made->library.cufftPlanMany(&made->handle, 2, sides, NULL, 1, 0, NULL, 1, 0,
                                             CUFFT_C2C, batch),
                 error);
}

static conv_status make_plan(gpu *card, int width, int height, int batch, void **plan,
                             conv_error *error) {
    (void)card;
    cufft_plan *made = malloc(sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    conv_status status = fill(made, width, height, batch, error);
    if (status == CONV_OK)
        *plan = made;
    else
        free(made);
    return status;
}

static conv_status run(gpu *card, void *plan, gpu_queue queue, gpu_buffer tiles, bool inverse,
                       conv_error *error) {
    (void)card;
    const cufft_plan *made = plan;
    TRY(check(made->library.cufftSetStream(made->handle, ((cuda_queue *)queue)->stream), error));
    return check(made->library.cufftExecC2C(made->handle, tiles, tiles,
                                            inverse ? CUFFT_INVERSE : CUFFT_FORWARD),
                 error);
}

static void destroy(gpu *card, void *plan) {
    (void)card;
    cufft_plan *made = plan;
    made->library.cufftDestroy(made->handle);
    free(made);
}

const gpu_transforms cuda_transforms = {
    .plan = make_plan, .run = run, .destroy = destroy, .setup_ms = 60};
