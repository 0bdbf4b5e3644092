/* What src/gpu asks of OpenCL and CUDA. */
#ifndef CONV_GPU_API_H
#define CONV_GPU_API_H

#include "core/backend.h"

typedef struct gpu gpu;
typedef void *gpu_buffer; /* device memory: a cl_mem or a CUDA pointer */
typedef void *gpu_fence;  /* a point in a queue's work */

enum { MOST_FUNCTIONS = 13, MOST_ARGUMENTS = 20, LONGEST_GRID_SIDE = 65535 };

typedef struct gpu_queue {
    void *handle; /* a cl_command_queue or a CUDA stream */
    /* Work that is queued under one order runs one after another. It is never used again for other
     * work, as a handle may be. 0 for a caller's stream, until identify(). */
    uint64_t order;
    void *graph; /* that the stream is being captured into, or NULL */
} gpu_queue;

typedef struct bytes {
    void *data;
    size_t size;
} bytes;

typedef struct gpu_program {
    void *module;
    void *functions[MOST_FUNCTIONS];
} gpu_program;

typedef struct gpu_argument {
    const void *value;
    size_t size;
    bool in_buffer; /* the kernel takes a pointer to a copy in constant memory */
} gpu_argument;

#define GPU_ARGUMENT(variable) ((gpu_argument){&(variable), sizeof(variable), false})
#define GPU_BUFFER_ARGUMENT(variable) ((gpu_argument){&(variable), sizeof(gpu_buffer), false})

/* A grid of groups, each of which is one row of threads unless it says otherwise. */
typedef struct gpu_grid {
    int64_t across, down, deep; /* down and deep <= LONGEST_GRID_SIDE */
    int threads;
    int shared_bytes; /* CUDA's dynamic shared memory */
    int more_rows;    /* of that many threads */
} gpu_grid;

/* Rows of bytes on the host and on the device. Neither stride is less than `size`. */
typedef struct gpu_rows {
    void *host;
    gpu_buffer buffer;
    int64_t offset, size, count, host_stride, stride;
} gpu_rows;

static inline gpu_rows gpu_one_row(const void *host, gpu_buffer buffer, int64_t size) {
    return (gpu_rows){(void *)host, buffer, 0, size, 1, size, size};
}

typedef struct transform_size {
    int width, height, batch; /* with a height of 1, the transforms have one dimension */
    bool is_precise;
} transform_size;

static inline size_t transform_bytes(transform_size size) {
    return (size_t)size.width * size.height * size.batch * 2 *
           (size.is_precise ? sizeof(double) : sizeof(float));
}

/* A library's complex transforms, unscaled and in place. */
typedef struct gpu_transforms {
    /* CONV_ERROR_UNSUPPORTED when the library is missing. */
    conv_status (*plan)(gpu *gpu, transform_size size, void **plan, conv_error *error);
    /* `work` is as large as the tiles. Any number of threads and queues may share a plan. */
    conv_status (*run)(void *plan, gpu_queue *queue, gpu_buffer tiles, gpu_buffer work,
                       bool inverse, conv_error *error);
    void (*destroy)(gpu *gpu, void *plan);
    double setup_ms;
} gpu_transforms;

/* Any threads may call these at once, each between gpu_enter() and gpu_leave(). Of those that take
 * a queue, only finish() waits. */
typedef struct gpu_api {
    void (*enter)(gpu *gpu); /* optional, like leave: makes the device current on this thread */
    void (*leave)(gpu *gpu);

    /* `binary` receives what load() takes, from malloc(), or nothing. */
    conv_status (*compile)(gpu *gpu, const char *source, void **module, bytes *binary,
                           conv_error *error);
    conv_status (*load)(gpu *gpu, bytes binary, void **module, conv_error *error);
    conv_status (*find)(gpu *gpu, void *module, const char *name, void **function,
                        conv_error *error);
    void (*unload)(gpu *gpu, gpu_program *program);

    bool buffers_are_addresses;
    conv_status (*allocate)(gpu *gpu, size_t size, gpu_buffer *buffer, conv_error *error);
    void (*free)(gpu *gpu, gpu_buffer buffer); /* may wait for the whole device */
    conv_status (*pin)(gpu *gpu, size_t size, void **data, conv_error *error);
    void (*unpin)(gpu *gpu, void *data);
    /* Whether copies run on their own, at the speed of the bus. Needs no enter(). */
    bool (*is_pinned)(gpu *gpu, const void *host, int64_t size);
    /* Optional. Whether kernels can also use a pinned pointer as a gpu_buffer. */
    bool (*is_mapped)(const void *pinned);

    conv_status (*upload)(gpu_queue *queue, const gpu_rows *rows, conv_error *error);
    conv_status (*download)(gpu_queue *queue, const gpu_rows *rows, conv_error *error);
    conv_status (*copy)(gpu_queue *queue, gpu_buffer from, gpu_buffer to, size_t size,
                        conv_error *error);
    conv_status (*clear)(gpu_queue *queue, gpu_buffer buffer, size_t size, conv_error *error);
    conv_status (*launch)(gpu_queue *queue, void *function, gpu_grid grid,
                          const gpu_argument *arguments, int count, conv_error *error);
    conv_status (*finish)(gpu_queue *queue, conv_error *error);

    /* Moves a fence, or makes one for NULL, to the end of the queue's work. Under a capture, that
     * work ends only with the graph. */
    conv_status (*mark)(gpu_queue *queue, gpu_fence *fence, conv_error *error);
    bool (*has_passed)(gpu_fence fence);
    void (*forget)(gpu_fence fence);

    /* These two are only for an API with callers' streams. There, upload() has finished with
     * pageable memory when it returns. */
    conv_status (*identify)(gpu_queue *queue, conv_error *error);
    /* Holds the queue's later work back until a fence that is in no graph has passed. */
    conv_status (*follow)(gpu_queue *queue, gpu_fence fence, conv_error *error);

    const gpu_transforms *transforms; /* or NULL */
} gpu_api;

#endif
