#include "opencl/api.h"

#include <stdlib.h>

#include "base/error.h"
#include "core/image.h"
#include "opencl/devices.h"
#include "opencl/programs.h"

/* OpenCL's pinned memory is a buffer that stays mapped. */
typedef struct pinned_block {
    struct pinned_block *next;
    cl_mem buffer;
    char *data;
    size_t size;
} pinned_block;

static conv_status create(gpu *card, cl_mem_flags flags, size_t size, cl_mem *buffer,
                          conv_error *error) {
    if (size > (uint64_t)card->largest_buffer)
        return FAIL(error, CONV_ERROR_MEMORY, "%zu bytes are more than one buffer of %s can hold",
                    size, card->base.name);
    cl_int code;
    *buffer = clCreateBuffer(((opencl_gpu *)card)->context, flags, size, NULL, &code);
    return opencl_check(code, "clCreateBuffer", error);
}

static conv_status allocate(gpu *card, size_t size, gpu_buffer *buffer, conv_error *error) {
    cl_mem made = NULL;
    TRY(create(card, CL_MEM_READ_WRITE, size, &made, error));
    *buffer = made;
    return CONV_OK;
}

static void free_buffer(gpu *card, gpu_buffer buffer) {
    (void)card;
    clReleaseMemObject(buffer);
}

static conv_status map(gpu *card, pinned_block *block, conv_error *error) {
    TRY(create(card, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, block->size, &block->buffer,
               error));
    cl_int code;
    block->data =
        clEnqueueMapBuffer(card->lanes[0].queue, block->buffer, CL_TRUE,
                           CL_MAP_WRITE_INVALIDATE_REGION, 0, block->size, 0, NULL, NULL, &code);
    if (code != CL_SUCCESS)
        clReleaseMemObject(block->buffer);
    return opencl_check(code, "clEnqueueMapBuffer", error);
}

static conv_status pin(gpu *card, size_t size, void **data, conv_error *error) {
    opencl_gpu *own = (opencl_gpu *)card;
    pinned_block *block = malloc(sizeof *block);
    if (!block)
        return OUT_OF_MEMORY(error);
    *block = (pinned_block){.next = own->pinned, .size = size};
    conv_status status = map(card, block, error);
    if (status != CONV_OK) {
        free(block);
        return status;
    }
    own->pinned = block;
    *data = block->data;
    return CONV_OK;
}

static void unpin(gpu *card, void *data) {
    pinned_block **link = &((opencl_gpu *)card)->pinned;
    while ((*link)->data != data)
        link = &(*link)->next;
    pinned_block *block = *link;
    *link = block->next;
    clEnqueueUnmapMemObject(card->lanes[0].queue, block->buffer, data, 0, NULL, NULL);
    clFinish(card->lanes[0].queue);
    clReleaseMemObject(block->buffer);
    free(block);
}

static gpu_reach reach(gpu *card, const conv_image *image) {
    for (const pinned_block *block = ((opencl_gpu *)card)->pinned; block; block = block->next)
        if ((uintptr_t)image->data - (uintptr_t)block->data < block->size)
            return PINNED;
    return PAGEABLE;
}

static bool are_one_block(const conv_image *host, gpu_rows rows) {
    return host->stride == image_row_bytes(host) && rows.stride == host->stride;
}

typedef struct rectangle {
    size_t on_device[3], on_host[3], extent[3];
} rectangle;

static rectangle rectangle_of(const conv_image *host, gpu_rows rows) {
    return (rectangle){.on_device = {(size_t)rows.offset},
                       .extent = {(size_t)image_row_bytes(host), (size_t)host->height, 1}};
}

static conv_status upload(gpu_queue queue, const conv_image *from, gpu_rows to, conv_error *error) {
    rectangle area = rectangle_of(from, to);
    cl_int code =
        are_one_block(from, to)
            ? clEnqueueWriteBuffer(queue, to.buffer, CL_FALSE, (size_t)to.offset,
                                   (size_t)image_extent(from), from->data, 0, NULL, NULL)
            : clEnqueueWriteBufferRect(queue, to.buffer, CL_FALSE, area.on_device, area.on_host,
                                       area.extent, (size_t)to.stride, 0, (size_t)from->stride, 0,
                                       from->data, 0, NULL, NULL);
    return opencl_check(code, "clEnqueueWriteBuffer", error);
}

/* A band ends with its download, so this also sets the queue going. */
static conv_status download(gpu_queue queue, gpu_rows from, const conv_image *to,
                            conv_error *error) {
    rectangle area = rectangle_of(to, from);
    cl_int code = are_one_block(to, from)
                      ? clEnqueueReadBuffer(queue, from.buffer, CL_FALSE, (size_t)from.offset,
                                            (size_t)image_extent(to), to->data, 0, NULL, NULL)
                      : clEnqueueReadBufferRect(queue, from.buffer, CL_FALSE, area.on_device,
                                                area.on_host, area.extent, (size_t)from.stride, 0,
                                                (size_t)to->stride, 0, to->data, 0, NULL, NULL);
    TRY(opencl_check(code, "clEnqueueReadBuffer", error));
    return opencl_check(clFlush(queue), "clFlush", error);
}

static conv_status copy(gpu_queue queue, gpu_buffer from, gpu_buffer to, size_t size,
                        conv_error *error) {
    return opencl_check(clEnqueueCopyBuffer(queue, from, to, 0, 0, size, 0, NULL, NULL),
                        "clEnqueueCopyBuffer", error);
}

static conv_status clear(gpu_queue queue, gpu_buffer buffer, size_t size, conv_error *error) {
    cl_uint zero = 0;
    return opencl_check(
        clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, size, 0, NULL, NULL),
        "clEnqueueFillBuffer", error);
}

static conv_status launch(gpu_queue queue, void *function, gpu_grid grid,
                          const gpu_argument *arguments, int count, conv_error *error) {
    for (int i = 0; i < count; i++)
        TRY(opencl_check(
            clSetKernelArg(function, (cl_uint)i, arguments[i].size, arguments[i].value),
            "clSetKernelArg", error));
    size_t group[] = {(size_t)grid.threads, 1};
    size_t items[] = {(size_t)grid.across * group[0], (size_t)grid.down};
    return opencl_check(
        clEnqueueNDRangeKernel(queue, function, 2, NULL, items, group, 0, NULL, NULL),
        "clEnqueueNDRangeKernel", error);
}

static conv_status finish(gpu_queue queue, conv_error *error) {
    return opencl_check(clFinish(queue), "clFinish", error);
}

static conv_status take_turn(gpu *card, gpu_queue queue, conv_error *error) {
    const opencl_gpu *own = (opencl_gpu *)card;
    if (!own->last_turn)
        return CONV_OK;
    return opencl_check(clEnqueueMarkerWithWaitList(queue, 1, &own->last_turn, NULL),
                        "clEnqueueMarkerWithWaitList", error);
}

static conv_status end_turn(gpu *card, gpu_queue queue, conv_error *error) {
    opencl_gpu *own = (opencl_gpu *)card;
    cl_event turn;
    TRY(opencl_check(clEnqueueMarkerWithWaitList(queue, 0, NULL, &turn),
                     "clEnqueueMarkerWithWaitList", error));
    if (own->last_turn)
        clReleaseEvent(own->last_turn);
    own->last_turn = turn;
    return opencl_check(clFlush(queue), "clFlush", error);
}

const gpu_api opencl_api = {.compile = opencl_compile,
                            .load = opencl_load,
                            .find = opencl_find,
                            .unload = opencl_unload,
                            .allocate = allocate,
                            .free = free_buffer,
                            .pin = pin,
                            .unpin = unpin,
                            .reach = reach,
                            .upload = upload,
                            .download = download,
                            .copy = copy,
                            .clear = clear,
                            .launch = launch,
                            .finish = finish,
                            .take_turn = take_turn,
#ifdef HAVE_VKFFT
                            .transforms = &opencl_transforms,
#endif
                            .end_turn = end_turn};
