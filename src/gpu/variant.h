/* How to write a GPU variant. Its `method` is a gpu_code, and its prepare() and release() are
 * gpu_prepare and gpu_release. One that is a single kernel can be a design instead: see design.h.
 *
 * Plans may live for microseconds, share a kernel among streams, and be captured in graphs. A
 * variant is safe in all of these if it:
 *   - gets programs, tables and scratch only from the functions here, and never frees them;
 *   - writes to no table in launch(), and does not wait there;
 *   - takes microseconds in refusal() and estimate(), and touches no driver there. */
#ifndef CONV_GPU_VARIANT_H
#define CONV_GPU_VARIANT_H

#include "gpu/loans.h"
#include "gpu/programs.h"
#include "kernels/frame.h"

enum { MOST_HELD = 5 }; /* of a kernel's stored things, of its tables, and of a job's scratch */

/* A variant's `prepared`. */
typedef struct gpu_kernel {
    gpu *card;
    const struct gpu_code *code;
    const problem *problem;
    int64_t layout; /* from its cost */
    stored *stored[MOST_HELD];
    loan *tables[MOST_HELD];
    max_align_t state[]; /* the variant's own: state_size bytes, which start as zeros */
} gpu_kernel;

/* A band on the device, with the place for its work. */
typedef struct gpu_job {
    gpu *card;
    gpu_queue *queue;
    const problem *problem;
    const operands *operands;
    gpu_buffer counters; /* for count_clamped() */
    loan *scratch[MOST_HELD];
} gpu_job;

typedef struct gpu_code {
    size_t state_size;
    conv_status (*fill)(gpu_kernel *made, conv_error *error);
    conv_status (*launch)(const void *state, gpu_job *job, conv_error *error);
    void (*clear)(void *state); /* optional: frees host memory, also after a failed fill() */
} gpu_code;

conv_status gpu_prepare(device *device, kernel *kernel, conv_error *error);
void gpu_release(device *device, void *prepared);

/* ---- For fill(). What these give lasts as long as the kernel, and any work queued with it. ----
 */

/* The recipe's functions, in its order. */
conv_status gpu_program_for(gpu_kernel *made, const recipe *source, void *const **functions,
                            conv_error *error);

/* As store_hold(). */
conv_status gpu_stored_for(gpu_kernel *made, uint64_t key, const store_maker *maker,
                           const void *subject, void **object, conv_error *error);

/* A copy of the data, unless that is NULL, on the device. Under CUDA nothing waits for it. Kernels
 * on the SETUP_QUEUE may go on to change it, if fill() then finishes that queue. */
conv_status gpu_table_for(gpu_kernel *made, const void *data, size_t size, gpu_buffer *buffer,
                          conv_error *error);

/* ---- For launch() ---- */

/* Memory for the work that this launch() queues. Keep within the band's `memory`. */
conv_status gpu_scratch_for(gpu_job *job, int64_t size, gpu_buffer *buffer, conv_error *error);

frame gpu_frame(const gpu *card, const problem *problem, const operands *operands);

/* A function whose groups each make `width` samples of `height` rows of a page. It takes (in, out,
 * counters, frame), then `extras`, and begins with turn_to_page(). With `halo_pages`, a group walks
 * down the frame's `tile_depth` pages of an item, and takes as long as that many more. */
typedef struct gpu_tiling {
    void *function;
    int width, height, halo_pages, threads, shared_bytes;
    int resident_groups; /* that a compute unit runs at once; needed with `halo_pages` */
    double instructions; /* run for each output sample */
    double unit;         /* unless 0, the kernel's sums are in this instead of the weights' own */
} gpu_tiling;

/* Covers the band, in as many launches as the grid's limits and a display's watchdog call for. */
conv_status gpu_launch_tiles(const gpu_job *job, const gpu_tiling *tiles,
                             const gpu_argument *extras, int extra_count, conv_error *error);

/* ---- For estimate() too ---- */

/* As a frame's `aligned`, which kernels need to be fastest. */
bool gpu_is_aligned(const gpu *card, const operands *operands);

/* How many times the band's samples the tiles' groups take as long as: for the parts of tiles that
 * lie outside it, for their halos of pages, and for compute units that get no group. */
double gpu_tiling_waste(const gpu *card, const gpu_tiling *tiles, const operands *operands);

/* The threads in a group of a built-in kernel. */
int gpu_usual_threads(const gpu *card);

/* The variants that both APIs have, for their back ends' tables. */
extern const variant gpu_general, gpu_rolled, gpu_blocked, gpu_packed, gpu_tiled, gpu_separable,
    gpu_volume, gpu_separable_volume, gpu_coarse, gpu_fft;
#define GPU_VARIANTS                                                                               \
    &gpu_general, &gpu_rolled, &gpu_blocked, &gpu_packed, &gpu_tiled, &gpu_separable, &gpu_volume, \
        &gpu_separable_volume, &gpu_coarse, &gpu_fft

#endif
