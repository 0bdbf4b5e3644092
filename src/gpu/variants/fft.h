/* What preparing a transform leaves for running it. */
#ifndef CONV_GPU_VARIANTS_FFT_H
#define CONV_GPU_VARIANTS_FFT_H

#include "base/numbers.h"
#include "gpu/variants/fft_layout.h"
#include "gpu/variants/rolled.h"

/* The functions of its program. */
enum { SPREAD, KEEP, CUT, BOUND, MULTIPLY, CORRELATE, ADD_SPIKES, PASTE };
enum { SCAN = PASTE + 1, JOIN_ROWS, JOIN_BLOCKS, SETTLE, SUM_LISTED };

typedef enum plan_kind { FORWARD, INVERSE, LEAN_FORWARD, PLAN_KINDS } plan_kind;

typedef struct transform {
    fft_layout layout;
    void *plans[PLAN_KINDS]; /* the library's */
    void *const *functions;
    gpu_buffer spectrum, norms;
    rolled direct;
    uint32_t *report; /* see session_report(); the head of a recent launch's marks */
} transform;

conv_status fft_prepare(gpu_kernel *kernel, conv_error *error);
double fft_setup_ms(const gpu *gpu, fft_layout layout, const problem *problem);

static inline int64_t fft_batch_bytes(fft_layout layout, const problem *problem) {
    return fft_page_bytes(layout, problem) * fft_tile_depth(layout, problem) * layout.batch;
}

/* Launches one of the functions on a grid of so many threads across, and groups down and deep. */
#define FFT_LAUNCH(gpu, queue, fft, function, across, down, deep, ...)                             \
    (gpu)->api->launch(                                                                            \
        queue, (fft)->functions[function],                                                         \
        (gpu_grid){divide_up(across, FFT_THREADS), down, deep, .threads = FFT_THREADS},            \
        (gpu_argument[]){__VA_ARGS__}, COUNT_OF(((gpu_argument[]){__VA_ARGS__})), error)

#endif
