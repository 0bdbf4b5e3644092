/* A pool of device memory, for tables, scratch and workspaces. Acquiring seldom allocates, and
 * releasing never waits: a buffer is reused only once the work that used it has passed, or to later
 * work on the same queue. A graph that was captured with it keeps it for as long as it lives. */
#ifndef CONV_GPU_BUFFER_POOL_H
#define CONV_GPU_BUFFER_POOL_H

#include "gpu/gpu.h"

typedef struct pooled_buffer pooled_buffer;

conv_status buffer_pool_start(gpu *gpu, conv_error *error);
void buffer_pool_stop(gpu *gpu);

/* Frees the large buffers that are idle. It may wait for the whole device. */
void buffer_pool_trim(gpu *gpu);

/* Memory outside the pool. Where the device is full, idle buffers make way. */
conv_status buffer_allocate_unpooled(gpu *gpu, int64_t size, gpu_buffer *handle, conv_error *error);

/* For work on one queue. */
conv_status buffer_acquire(gpu *gpu, gpu_queue *queue, int64_t size, pooled_buffer **buffer,
                           conv_error *error);

/* For any queues, with a copy of the data, which may be on its way still, or NULL. */
conv_status buffer_acquire_filled(gpu *gpu, const void *data, int64_t size, pooled_buffer **buffer,
                                  conv_error *error);

gpu_buffer buffer_handle(const pooled_buffer *buffer);

/* Before queuing work that reads a filled buffer. */
conv_status buffer_await_filling(gpu *gpu, pooled_buffer *buffer, gpu_queue *queue,
                                 conv_error *error);

/* After queuing work that uses it, unless that work is sure to end before it is released. */
conv_status buffer_record_use(gpu *gpu, pooled_buffer *buffer, gpu_queue *queue, conv_error *error);

/* Takes NULL. Calls no driver. */
void buffer_release(gpu *gpu, pooled_buffer *buffer);

#endif
