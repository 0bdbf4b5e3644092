/* How to write a GPU variant. Its `method` is a gpu_method, and its prepare() and release() are
 * gpu_prepare and gpu_release. One that is a single kernel can be a design instead: see design.h.
 *
 * Plans may live for microseconds, share a kernel among streams, and be captured in graphs. A
 * variant is safe in all of these if it:
 *   - gets programs, tables and scratch only from the functions here, and never frees them;
 *   - writes to no table in launch(), and does not wait there;
 *   - takes microseconds in refusal() and estimate(), and touches no driver there. */
#ifndef CONV_GPU_VARIANT_H
#define CONV_GPU_VARIANT_H

#include "core/ones.h"
#include "gpu/buffer_pool.h"
#include "gpu/programs.h"
#include "kernels/frame.h"

/* Of a kernel's cached objects, of its tables, and of a dispatch's scratch. */
enum { MOST_HELD = 7 };

/* A variant's `prepared`. */
typedef struct gpu_kernel {
    gpu *gpu;
    const struct gpu_method *method;
    const problem *problem;
    int64_t layout; /* from its cost */
    cached_object *objects[MOST_HELD];
    pooled_buffer *tables[MOST_HELD];
    max_align_t state[]; /* the variant's own: state_size bytes, which start as zeros */
} gpu_kernel;

/* One call of launch(): its operands on the device, and the queue for its work. */
typedef struct gpu_dispatch {
    gpu *gpu;
    gpu_queue *queue;
    const problem *problem;
    const operands *operands;
    gpu_buffer counters; /* for count_clamped() */
    pooled_buffer *scratch[MOST_HELD];
} gpu_dispatch;

typedef struct gpu_method {
    size_t state_size;
    conv_status (*prepare)(gpu_kernel *kernel, conv_error *error);
    conv_status (*launch)(const void *state, gpu_dispatch *dispatch, conv_error *error);
    void (*clear)(void *state); /* optional: frees host memory, also after a failed prepare() */
} gpu_method;

conv_status gpu_prepare(device *device, kernel *kernel, conv_error *error);
void gpu_release(device *device, void *prepared);

/* gpu_launch() outside a session. `on_stream` says that nobody will wait for the work. */
conv_status gpu_queue_kernel(const kernel *kernel, const operands *operands, gpu_queue *queue,
                             gpu_buffer counters, bool on_stream, conv_error *error);

/* ---- For prepare(). What these give lasts as long as the kernel, and any work queued with it.
 * ----
 */

/* The spec's functions, in its order. */
conv_status gpu_program_for(gpu_kernel *kernel, const program_spec *spec, void *const **functions,
                            conv_error *error);

/* As object_cache_acquire(). */
conv_status gpu_cached_object_for(gpu_kernel *kernel, uint64_t key, const object_factory *factory,
                                  const void *argument, void **object, conv_error *error);

/* A copy of the data, unless that is NULL, on the device. Under CUDA nothing waits for it. Kernels
 * on the SETUP_QUEUE may go on to change it, if prepare() then finishes that queue. */
conv_status gpu_table_for(gpu_kernel *kernel, const void *data, size_t size, gpu_buffer *buffer,
                          conv_error *error);

/* ---- For launch() ---- */

/* Memory for the work that this launch() queues. Keep within the operands' `memory`. */
conv_status gpu_scratch_for(gpu_dispatch *dispatch, int64_t size, gpu_buffer *buffer,
                            conv_error *error);

frame gpu_frame(const gpu *gpu, const problem *problem, const operands *operands);

/* A function whose groups each make `width` samples of `height` rows of a page. It takes (in, out,
 * counters, frame), then `extras`, and begins with turn_to_page(). With `halo_pages`, a group walks
 * down the frame's `tile_depth` pages of an item, and takes as long as that many more. */
typedef struct gpu_tiling {
    void *function;
    int width, height, halo_pages, threads, shared_bytes;
    bool runs_on;        /* a tile goes on past a row's end, into the next rows and pages */
    int resident_groups; /* that a compute unit runs at once; needed with `halo_pages` */
    double instructions; /* run for each output sample */
    double unit;         /* unless 0, the kernel's sums are in this instead of the weights' own */
    double ones_margin;  /* see core/ones.h */
} gpu_tiling;

/* Covers the output, in as many launches as the grid's limits and a display's watchdog call for. */
conv_status gpu_launch_tiles(const gpu_dispatch *dispatch, const gpu_tiling *tiles,
                             const gpu_argument *extras, int extra_count, conv_error *error);

/* ---- For estimate() too ---- */

/* As a frame's `aligned`, which kernels need to be fastest. */
bool gpu_is_aligned(const gpu *gpu, const operands *operands);

/* How many times the output's samples the tiles' groups take as long as: for the parts of tiles
 * that lie outside it, for their halos of pages, and for compute units that get no group. */
double gpu_tiling_waste(const gpu *gpu, const gpu_tiling *tiles, const operands *operands);

static inline bool gpu_is_precise(const problem *problem) {
    return problem->in_type == CONV_F64;
}

/* `real` in kernels/samples.h, its bytes, and LANES. */
static inline conv_type gpu_real_type(const problem *problem) {
    return gpu_is_precise(problem) ? CONV_F64 : CONV_F32;
}

static inline int gpu_real_bytes(const problem *problem) {
    return type_size(gpu_real_type(problem));
}

static inline int gpu_lanes(const problem *problem) {
    return VECTOR_BYTES / gpu_real_bytes(problem);
}

/* A stencil's weights as such reals. */
static inline const void *gpu_weights(const stencil *filter) {
    return filter->precise_weights ? (const void *)filter->precise_weights : filter->weights;
}

/* A frame's margin applies to the finished value, so only where that is the sum. */
static inline float gpu_ones_margin(const problem *problem, double margin) {
    const bool is_plain = problem->scale == 1 && problem->bias == 0;
    return is_plain && type_is_float(problem->out_type) ? (float)margin : 0;
}

/* Why the device cannot do the problem's arithmetic, or NULL. */
static inline const char *gpu_type_refusal(const gpu *gpu, const problem *problem) {
    return gpu_is_precise(problem) && !gpu->has_doubles ? NO_DOUBLES : NULL;
}

/* What a kernel serves by using kernels/samples.h. */
enum { WITH_ALL_TYPES = WITH_DOUBLES | WITH_SIGNED | WITH_HALVES };

/* The threads in a group of a built-in kernel. */
int gpu_usual_threads(const gpu *gpu);

/* The variants that both APIs have, for their back ends' tables. */
extern const variant gpu_general, gpu_rolled, gpu_blocked, gpu_packed, gpu_narrow, gpu_tiled,
    gpu_separable, gpu_volume, gpu_separable_volume, gpu_lines, gpu_multipole, gpu_fft;
#define GPU_VARIANTS                                                                               \
    &gpu_general, &gpu_rolled, &gpu_blocked, &gpu_packed, &gpu_narrow, &gpu_tiled, &gpu_separable, \
        &gpu_volume, &gpu_separable_volume, &gpu_lines, &gpu_multipole, &gpu_fft

#endif
