#include "opencl/api.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "opencl/devices.h"
#include "opencl/programs.h"

/* OpenCL's pinned memory is a buffer that stays mapped. */
typedef struct pinned_block {
    struct pinned_block *next;
    cl_mem buffer;
    char *data;
    size_t size;
} pinned_block;

static conv_status create(gpu *gpu, cl_mem_flags flags, size_t size, cl_mem *buffer,
                          conv_error *error) {
    if (size > (uint64_t)gpu->base.largest_buffer)
        return FAIL(error, CONV_ERROR_MEMORY, "%zu bytes are more than one buffer of %s can hold",
                    size, gpu->base.name);
    cl_int code;
    *buffer = clCreateBuffer(((opencl_gpu *)gpu)->context, flags, size, NULL, &code);
    return opencl_check(code, "clCreateBuffer", error);
}

static conv_status allocate(gpu *gpu, size_t size, gpu_buffer *buffer, conv_error *error) {
    cl_mem created = NULL;
    TRY(create(gpu, CL_MEM_READ_WRITE, size, &created, error));
    *buffer = created;
    return CONV_OK;
}

static void free_buffer(gpu *gpu, gpu_buffer buffer) {
    (void)gpu;
    clReleaseMemObject(buffer);
}

static conv_status map(gpu *gpu, pinned_block *block, conv_error *error) {
    TRY(create(gpu, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, block->size, &block->buffer, error));
    cl_int code;
    block->data =
        clEnqueueMapBuffer(gpu->queues[SETUP_QUEUE].handle, block->buffer, CL_TRUE,
                           CL_MAP_WRITE_INVALIDATE_REGION, 0, block->size, 0, NULL, NULL, &code);
    if (code != CL_SUCCESS)
        clReleaseMemObject(block->buffer);
    return opencl_check(code, "clEnqueueMapBuffer", error);
}

static conv_status pin(gpu *gpu, size_t size, void **data, conv_error *error) {
    opencl_gpu *opencl = (opencl_gpu *)gpu;
    pinned_block *block = malloc(sizeof *block);
    if (!block)
        return OUT_OF_MEMORY(error);
    *block = (pinned_block){.size = size};
    conv_status status = map(gpu, block, error);
    if (status != CONV_OK) {
        free(block);
        return status;
    }
    pthread_mutex_lock(&opencl->lock);
    block->next = opencl->pinned;
    opencl->pinned = block;
    pthread_mutex_unlock(&opencl->lock);
    *data = block->data;
    return CONV_OK;
}

/* Mesa's rusticl 22.3 does not wait for work that has been flushed, unless more follows it. */
static conv_status finish(gpu_queue *queue, conv_error *error) {
    TRY(opencl_check(clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, NULL),
                     "clEnqueueMarkerWithWaitList", error));
    return opencl_check(clFinish(queue->handle), "clFinish", error);
}

static void unpin(gpu *gpu, void *data) {
    opencl_gpu *opencl = (opencl_gpu *)gpu;
    pthread_mutex_lock(&opencl->lock);
    pinned_block **link = &opencl->pinned;
    while ((*link)->data != data)
        link = &(*link)->next;
    pinned_block *block = *link;
    *link = block->next;
    pthread_mutex_unlock(&opencl->lock);
    clEnqueueUnmapMemObject(gpu->queues[SETUP_QUEUE].handle, block->buffer, data, 0, NULL, NULL);
    finish(&gpu->queues[SETUP_QUEUE], NULL);
    clReleaseMemObject(block->buffer);
    free(block);
}

static bool is_pinned(gpu *gpu, const void *host, int64_t size) {
    (void)size;
    opencl_gpu *opencl = (opencl_gpu *)gpu;
    pthread_mutex_lock(&opencl->lock);
    const pinned_block *block = opencl->pinned;
    while (block && (uintptr_t)host - (uintptr_t)block->data >= block->size)
        block = block->next;
    pthread_mutex_unlock(&opencl->lock);
    return block != NULL;
}

typedef struct rectangle {
    size_t on_device[3], on_host[3], extent[3];
} rectangle;

static rectangle rectangle_of(const gpu_rows *rows) {
    return (rectangle){.on_device = {(size_t)rows->offset},
                       .extent = {(size_t)rows->size, (size_t)rows->count, 1}};
}

static conv_status upload(gpu_queue *queue, const gpu_rows *rows, conv_error *error) {
    rectangle area = rectangle_of(rows);
    cl_int code =
        rows->count == 1
            ? clEnqueueWriteBuffer(queue->handle, rows->buffer, CL_FALSE, (size_t)rows->offset,
                                   (size_t)rows->size, rows->host, 0, NULL, NULL)
            : clEnqueueWriteBufferRect(queue->handle, rows->buffer, CL_FALSE, area.on_device,
                                       area.on_host, area.extent, (size_t)rows->stride, 0,
                                       (size_t)rows->host_stride, 0, rows->host, 0, NULL, NULL);
    return opencl_check(code, "clEnqueueWriteBuffer", error);
}

/* A tile ends with its download, so this also sets the queue going. */
static conv_status download(gpu_queue *queue, const gpu_rows *rows, conv_error *error) {
    rectangle area = rectangle_of(rows);
    cl_int code =
        rows->count == 1
            ? clEnqueueReadBuffer(queue->handle, rows->buffer, CL_FALSE, (size_t)rows->offset,
                                  (size_t)rows->size, rows->host, 0, NULL, NULL)
            : clEnqueueReadBufferRect(queue->handle, rows->buffer, CL_FALSE, area.on_device,
                                      area.on_host, area.extent, (size_t)rows->stride, 0,
                                      (size_t)rows->host_stride, 0, rows->host, 0, NULL, NULL);
    TRY(opencl_check(code, "clEnqueueReadBuffer", error));
    return opencl_check(clFlush(queue->handle), "clFlush", error);
}

static conv_status copy(gpu_queue *queue, gpu_buffer from, gpu_buffer to, size_t size,
                        conv_error *error) {
    return opencl_check(clEnqueueCopyBuffer(queue->handle, from, to, 0, 0, size, 0, NULL, NULL),
                        "clEnqueueCopyBuffer", error);
}

static conv_status clear(gpu_queue *queue, gpu_buffer buffer, size_t size, conv_error *error) {
    cl_uint zero = 0;
    return opencl_check(
        clEnqueueFillBuffer(queue->handle, buffer, &zero, sizeof zero, 0, size, 0, NULL, NULL),
        "clEnqueueFillBuffer", error);
}

/* `copy` receives any buffer that is made for the argument. */
static conv_status set_argument(gpu_queue *queue, cl_kernel function, int index, gpu_argument given,
                                cl_mem *copy, conv_error *error) {
    if (given.in_buffer) {
        cl_context context;
        cl_int code = clGetCommandQueueInfo(queue->handle, CL_QUEUE_CONTEXT, sizeof(cl_context),
                                            &context, NULL);
        TRY(opencl_check(code, "clGetCommandQueueInfo", error));
        *copy = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, given.size,
                               (void *)given.value, &code);
        TRY(opencl_check(code, "clCreateBuffer", error));
        given = GPU_BUFFER_ARGUMENT(*copy);
    }
    return opencl_check(clSetKernelArg(function, (cl_uint)index, given.size, given.value),
                        "clSetKernelArg", error);
}

static conv_status enqueue(gpu_queue *queue, cl_kernel function, gpu_grid grid,
                           const gpu_argument *arguments, int count, cl_mem *copies,
                           conv_error *error) {
    assert(grid.down <= LONGEST_GRID_SIDE && grid.deep <= LONGEST_GRID_SIDE);
    for (int i = 0; i < count; i++)
        TRY(set_argument(queue, function, i, arguments[i], &copies[i], error));
    size_t group[] = {(size_t)grid.threads, 1 + (size_t)grid.more_rows, 1};
    size_t items[] = {(size_t)grid.across * group[0], (size_t)grid.down * group[1],
                      (size_t)grid.deep};
    return opencl_check(
        clEnqueueNDRangeKernel(queue->handle, function, 3, NULL, items, group, 0, NULL, NULL),
        "clEnqueueNDRangeKernel", error);
}

/* A kernel holds its arguments until it is queued, and threads share kernels. */
static conv_status launch(gpu_queue *queue, void *function, gpu_grid grid,
                          const gpu_argument *arguments, int count, conv_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    cl_mem copies[MOST_ARGUMENTS] = {0};
    pthread_mutex_lock(&lock);
    conv_status status = enqueue(queue, function, grid, arguments, count, copies, error);
    pthread_mutex_unlock(&lock);
    /* The driver keeps a buffer until the work that uses it has ended. */
    for (int i = 0; i < count; i++)
        if (copies[i])
            clReleaseMemObject(copies[i]);
    return status;
}

static void forget(gpu_fence fence) {
    clReleaseEvent(fence);
}

static conv_status mark(gpu_queue *queue, gpu_fence *fence, conv_error *error) {
    cl_event event;
    TRY(opencl_check(clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &event),
                     "clEnqueueMarkerWithWaitList", error));
    if (*fence)
        forget(*fence);
    *fence = event;
    return CONV_OK;
}

/* Work that failed has a negative state, and has ended too. */
static bool has_passed(gpu_fence fence) {
    cl_int state = CL_QUEUED;
    clGetEventInfo(fence, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

const gpu_api opencl_api = {.compile = opencl_compile,
                            .load = opencl_load,
                            .find = opencl_find,
                            .unload = opencl_unload,
                            .allocate = allocate,
                            .free = free_buffer,
                            .pin = pin,
                            .unpin = unpin,
                            .is_pinned = is_pinned,
                            .upload = upload,
                            .download = download,
                            .copy = copy,
                            .clear = clear,
                            .launch = launch,
                            .finish = finish,
#ifdef HAVE_VKFFT
                            .transforms = &opencl_transforms,
#endif
                            .mark = mark,
                            .has_passed = has_passed,
                            .forget = forget};
