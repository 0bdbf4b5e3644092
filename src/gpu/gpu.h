/* An open GPU, under either API, and the back end that src/gpu makes of it. */
#ifndef CONV_GPU_GPU_H
#define CONV_GPU_GPU_H

#include <pthread.h>

#include "gpu/api.h"

/* What a device does in a millisecond. */
typedef struct gpu_rates {
    double bytes;           /* read or written by a copy */
    double floats, doubles; /* multiply-adds */
    double products;        /* of a warp's half-precision matrices, 16x16 by 16x8 */
} gpu_rates;

/* The first member of each API's own state. The API fills in everything down to the queues'
 * handles. */
struct gpu {
    device base;
    const gpu_api *api;
    char vendor[128];
    char compiler[256];          /* the API, its version and the driver's, for the cache's key */
    const char *why_no_compiler; /* or NULL */
    const char *built_in_binary; /* holds the built-in programs; NULL when they must be compiled */
    bool is_gpu, has_doubles;
    bool has_no_watchdog;  /* it is known to let a launch take any time */
    bool exact_arithmetic; /* keeps subnormal numbers and divides as IEEE 754 says */
    int architecture;      /* of an NVIDIA GPU, such as 90 for sm_90; otherwise 0 */
    int compute_units, megahertz, most_threads;
    int64_t local_bytes, argument_bytes;
    int64_t constant_bytes;      /* that an argument can point at; none under CUDA */
    int64_t tensor_shared_bytes; /* per group; 0 without 8-bit matrix instructions */
    /* A session's queues, then SETUP_QUEUE, which takes the work of preparing kernels. */
    gpu_queue queues[MOST_QUEUES + 1];

    const struct gpu_tuning *tuning;
    gpu_rates rates;
    struct gpu_profile *profile;        /* profile.c */
    struct buffer_pool *buffer_pool;    /* buffer_pool.c */
    struct object_cache *object_cache;  /* object_cache.c */
    struct program_builder *builder;    /* programs.c */
    struct session_resources *sessions; /* session.c */
};

enum { SETUP_QUEUE = MOST_QUEUES, GPU_QUEUES };

#define NO_DOUBLES "the device has no float64 arithmetic, which these types need"

/* Completes a device that its API has filled in. After a failure, still call gpu_stop(). */
conv_status gpu_start(gpu *gpu, int64_t free_memory, conv_error *error);

/* Frees what src/gpu has put on the device. The queues are the API's to release. */
void gpu_stop(gpu *gpu);

/* For a FRAME_PARAMETER of kernels/dialect.h. */
static inline gpu_argument gpu_frame_argument(const gpu *gpu, const void *frame, size_t size) {
    return (gpu_argument){frame, size, .in_buffer = !gpu->architecture};
}

/* These nest, and lock nothing. */
static inline void gpu_enter(gpu *gpu) {
    if (gpu->api->enter)
        gpu->api->enter(gpu);
}

static inline void gpu_leave(gpu *gpu) {
    if (gpu->api->leave)
        gpu->api->leave(gpu);
}

/* The members of own_memory and of backend that both APIs share. */
#define GPU_OWN_MEMORY                                                                             \
    .start_ms = 280 /* either driver, on an H100 */, .transfer_ms = gpu_transfer_ms,               \
    .tile_bytes = gpu_tile_bytes, .upload = gpu_upload, .download = gpu_download,                  \
    .wait = gpu_wait, .add_to_means = gpu_add_to_means, .allocate = gpu_allocate,                  \
    .free = gpu_free, .pin = gpu_pin, .unpin = gpu_unpin, .race = gpu_race,                        \
    .correction = gpu_correction
#define GPU_BACKEND                                                                                \
    .prepare_pointwise = gpu_prepare_pointwise, .pointwise_ms = gpu_pointwise_ms,                  \
    .workspace_bytes = gpu_workspace_bytes, .begin = gpu_begin, .launch = gpu_launch,              \
    .launch_pointwise = gpu_pointwise, .prepare_arrays = gpu_prepare_arrays,                       \
    .correlate_arrays = gpu_correlate_arrays, .end = gpu_end, .measure = gpu_measure,              \
    .fuser = &gpu_fuser

/* gpu.c */
conv_status gpu_allocate(device *device, int64_t size, void **base, conv_error *error);
void gpu_free(device *device, void *base);
conv_status gpu_pin(device *device, size_t size, void **data, conv_error *error);
void gpu_unpin(device *device, void *data);
int64_t gpu_workspace_bytes(const device *device);

/* transfer.c */
double gpu_transfer_ms(int64_t size);
int64_t gpu_tile_bytes(device *device, const array *in, const array *out);
bool gpu_writes_in_place(device *device, const array *out);
conv_status gpu_upload(session *session, const array *from, const array *to, conv_error *error);
conv_status gpu_download(session *session, const array *from, const array *to, conv_error *error);
conv_status gpu_wait(session *session, conv_error *error);

/* session.c */
conv_status gpu_begin(session *session, conv_error *error);
conv_status gpu_end(session *session, conv_error *error);

/* variant.c */
conv_status gpu_launch(session *session, const kernel *kernel, const operands *operands,
                       conv_error *error);

/* pointwise.c */
conv_status gpu_prepare_pointwise(device *device, const pointwise_program *program,
                                  double samples_ahead, void **prepared, conv_error *error);
double gpu_pointwise_ms(const device *device, int64_t operations, int64_t size);
conv_status gpu_pointwise(session *session, void *prepared, const pointwise *work,
                          conv_error *error);

/* Launches a kernel that takes the views of some pointwise work, the counters and a frame. */
conv_status gpu_launch_program(session *session, void *function, gpu_grid grid,
                               const pointwise *work, const void *frame, size_t frame_size,
                               conv_error *error);

/* correlate_arrays.c */
conv_status gpu_prepare_arrays(device *device, bool is_precise, void **prepared, conv_error *error);
conv_status gpu_correlate_arrays(session *session, void *prepared, const array_pair *work,
                                 conv_error *error);

/* race.c */
conv_status gpu_race(device *device, const rival *rivals, int count, const operands *operands,
                     conv_error *error);
double gpu_correction(const device *device, const kernel *kernel, const operands *operands);

/* fused.c */
extern const fuser gpu_fuser;

/* means.c */
conv_status gpu_add_to_means(session *session, void *means, means_frame frame, conv_error *error);

/* measure.c */
conv_status gpu_measure(device *device, int64_t size, conv_timings *timings, conv_error *error);

#endif
