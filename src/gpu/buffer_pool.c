#include "gpu/buffer_pool.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* Smaller buffers come in powers of two and stay for good. Larger ones serve any request that they
 * can hold, and the idle ones go when a larger still is needed. */
#define LARGE_BYTES MIB

/* Asking the driver about a fence takes a microsecond, so a search gives up after so many. */
enum { SMALLEST_BYTES = 4096, MOST_BUSY_BUFFERS_TRIED = 8 };

/* The last work with a buffer under one order. */
typedef struct use {
    struct use *next;
    uint64_t order; /* 0 once it is known to have passed */
    gpu_fence fence;
} use;

struct pooled_buffer {
    pooled_buffer *next;
    gpu_buffer handle;
    int64_t size;
    use *uses;
    _Atomic(use *) filling; /* until it is known to have passed */
    bool is_lost;           /* a use went unrecorded, so it can never be reused */
};

typedef struct buffer_pool {
    pthread_mutex_t lock;
    pooled_buffer *idle, **end; /* in the order in which they came back */
} buffer_pool;

conv_status buffer_pool_start(gpu *gpu, conv_error *error) {
    gpu->buffer_pool = malloc(sizeof *gpu->buffer_pool);
    if (!gpu->buffer_pool)
        return OUT_OF_MEMORY(error);
    *gpu->buffer_pool = (buffer_pool){PTHREAD_MUTEX_INITIALIZER, .end = &gpu->buffer_pool->idle};
    return CONV_OK;
}

static void free_buffers(gpu *gpu, pooled_buffer *list) {
    for (pooled_buffer *next; list; list = next) {
        next = list->next;
        gpu->api->free(gpu, list->handle);
        for (use *later; list->uses; list->uses = later) {
            later = list->uses->next;
            if (list->uses->fence)
                gpu->api->forget(list->uses->fence);
            free(list->uses);
        }
        free(list);
    }
}

void buffer_pool_stop(gpu *gpu) {
    free_buffers(gpu, gpu->buffer_pool->idle);
    pthread_mutex_destroy(&gpu->buffer_pool->lock);
    free(gpu->buffer_pool);
}

/* Whether work under `order` may overwrite it; 0 stands for any work. */
static bool is_free_for(const gpu *gpu, pooled_buffer *idle, uint64_t order) {
    for (use *each = idle->uses; each; each = each->next)
        if (each->order && each->order != order) {
            if (!gpu->api->has_passed(each->fence))
                return false;
            each->order = 0;
        }
    return !idle->is_lost;
}

static pooled_buffer *unlink_idle(buffer_pool *pool, pooled_buffer **link) {
    pooled_buffer *buffer = *link;
    *link = buffer->next;
    if (!*link)
        pool->end = link;
    buffer->next = NULL;
    return buffer;
}

static void append_idle(buffer_pool *pool, pooled_buffer *idle) {
    *pool->end = idle;
    pool->end = &idle->next;
}

void buffer_pool_trim(gpu *gpu) {
    buffer_pool *pool = gpu->buffer_pool;
    pooled_buffer *unwanted = NULL;
    pthread_mutex_lock(&pool->lock);
    for (pooled_buffer **link = &pool->idle; *link;)
        if ((*link)->size >= LARGE_BYTES && is_free_for(gpu, *link, 0)) {
            pooled_buffer *buffer = unlink_idle(pool, link);
            buffer->next = unwanted;
            unwanted = buffer;
        } else {
            link = &(*link)->next;
        }
    pthread_mutex_unlock(&pool->lock);
    free_buffers(gpu, unwanted);
}

conv_status buffer_allocate_unpooled(gpu *gpu, int64_t size, gpu_buffer *handle,
                                     conv_error *error) {
    conv_status status = gpu->api->allocate(gpu, (size_t)size, handle, error);
    if (status != CONV_ERROR_MEMORY)
        return status;
    buffer_pool_trim(gpu);
    return gpu->api->allocate(gpu, (size_t)size, handle, error);
}

/* The oldest that is free. Busy ones go to the back, lest those of graphs block every search. */
static pooled_buffer *find_small(gpu *gpu, int64_t size, uint64_t order) {
    buffer_pool *pool = gpu->buffer_pool;
    int tried = 0;
    for (pooled_buffer **link = &pool->idle; *link && tried < MOST_BUSY_BUFFERS_TRIED;) {
        if ((*link)->size != size) {
            link = &(*link)->next;
            continue;
        }
        pooled_buffer *idle = unlink_idle(pool, link);
        if (is_free_for(gpu, idle, order))
            return idle;
        append_idle(pool, idle);
        tried++;
    }
    return NULL;
}

static pooled_buffer *find_large(gpu *gpu, int64_t size, int64_t most, uint64_t order) {
    pooled_buffer **best = NULL;
    for (pooled_buffer **link = &gpu->buffer_pool->idle; *link; link = &(*link)->next)
        if ((*link)->size >= size && (*link)->size <= (best ? (*best)->size - 1 : most) &&
            is_free_for(gpu, *link, order))
            best = link;
    return best ? unlink_idle(gpu->buffer_pool, best) : NULL;
}

/* A large buffer is at most `most` bytes. */
static conv_status acquire(gpu *gpu, uint64_t order, int64_t size, int64_t most,
                           pooled_buffer **buffer, conv_error *error) {
    int64_t rounded = SMALLEST_BYTES;
    while (rounded < min64(size, LARGE_BYTES))
        rounded *= 2;
    size = max64(size, rounded);
    pthread_mutex_lock(&gpu->buffer_pool->lock);
    *buffer = size < LARGE_BYTES ? find_small(gpu, size, order)
                                 : find_large(gpu, size, max64(most, size), order);
    pthread_mutex_unlock(&gpu->buffer_pool->lock);
    if (*buffer)
        return CONV_OK;
    if (size >= LARGE_BYTES && most == INT64_MAX)
        buffer_pool_trim(gpu);
    pooled_buffer *created = calloc(1, sizeof *created);
    if (!created)
        return OUT_OF_MEMORY(error);
    created->size = size;
    conv_status status = buffer_allocate_unpooled(gpu, size, &created->handle, error);
    if (status == CONV_OK)
        *buffer = created;
    else
        free(created);
    return status;
}

static conv_status identify(const gpu *gpu, gpu_queue *queue, conv_error *error) {
    return queue->order ? CONV_OK : gpu->api->identify(queue, error);
}

/* A graph may keep what it takes for long, so it gets little more than it asks for. */
conv_status buffer_acquire(gpu *gpu, gpu_queue *queue, int64_t size, pooled_buffer **buffer,
                           conv_error *error) {
    TRY(identify(gpu, queue, error));
    return acquire(gpu, queue->order, size, queue->graph ? 2 * size : INT64_MAX, buffer, error);
}

static use *use_for(const gpu *gpu, pooled_buffer *buffer, uint64_t order) {
    for (use *each = buffer->uses; each; each = each->next)
        if (each->order == order)
            return each;
    for (use *each = buffer->uses; each; each = each->next)
        if (each != buffer->filling && (!each->order || gpu->api->has_passed(each->fence)))
            return each;
    use *created = calloc(1, sizeof *created);
    if (created) {
        created->next = buffer->uses;
        buffer->uses = created;
    }
    return created;
}

static conv_status record_use(gpu *gpu, pooled_buffer *buffer, gpu_queue *queue, use **recorded,
                              conv_error *error) {
    conv_status status = identify(gpu, queue, error);
    pthread_mutex_lock(&gpu->buffer_pool->lock);
    *recorded = status == CONV_OK ? use_for(gpu, buffer, queue->order) : NULL;
    if (status == CONV_OK)
        status =
            *recorded ? gpu->api->mark(queue, &(*recorded)->fence, error) : OUT_OF_MEMORY(error);
    if (status == CONV_OK)
        (*recorded)->order = queue->order;
    else
        buffer->is_lost = true;
    pthread_mutex_unlock(&gpu->buffer_pool->lock);
    return status;
}

conv_status buffer_record_use(gpu *gpu, pooled_buffer *buffer, gpu_queue *queue,
                              conv_error *error) {
    use *recorded;
    return record_use(gpu, buffer, queue, &recorded, error);
}

static conv_status fill(gpu *gpu, pooled_buffer *buffer, const void *data, int64_t size,
                        conv_error *error) {
    gpu_queue *queue = &gpu->queues[SETUP_QUEUE];
    gpu_rows row = gpu_one_row(data, buffer->handle, size);
    TRY(gpu->api->upload(queue, &row, error));
    if (!gpu->api->follow)
        return gpu->api->finish(queue, error);
    use *recorded;
    TRY(record_use(gpu, buffer, queue, &recorded, error));
    buffer->filling = recorded;
    return CONV_OK;
}

conv_status buffer_acquire_filled(gpu *gpu, const void *data, int64_t size, pooled_buffer **buffer,
                                  conv_error *error) {
    pooled_buffer *created;
    TRY(acquire(gpu, gpu->queues[SETUP_QUEUE].order, size, 2 * size, &created, error));
    conv_status status = data ? fill(gpu, created, data, size, error) : CONV_OK;
    if (status == CONV_OK)
        *buffer = created;
    else
        buffer_release(gpu, created);
    return status;
}

gpu_buffer buffer_handle(const pooled_buffer *buffer) {
    return buffer->handle;
}

conv_status buffer_await_filling(gpu *gpu, pooled_buffer *buffer, gpu_queue *queue,
                                 conv_error *error) {
    if (!buffer->filling)
        return CONV_OK;
    TRY(identify(gpu, queue, error));
    conv_status status = CONV_OK;
    pthread_mutex_lock(&gpu->buffer_pool->lock);
    const use *filling = buffer->filling;
    if (filling && gpu->api->has_passed(filling->fence))
        buffer->filling = NULL;
    else if (filling)
        status = gpu->api->follow(queue, filling->fence, error);
    pthread_mutex_unlock(&gpu->buffer_pool->lock);
    return status;
}

void buffer_release(gpu *gpu, pooled_buffer *buffer) {
    if (!buffer)
        return;
    pthread_mutex_lock(&gpu->buffer_pool->lock);
    buffer->filling = NULL;
    append_idle(gpu->buffer_pool, buffer);
    pthread_mutex_unlock(&gpu->buffer_pool->lock);
}
