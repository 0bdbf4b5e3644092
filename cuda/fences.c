#include "cuda/fences.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "cuda/libraries.h"
#include "gpu/object_cache.h"

/* Streams count their orders from 1, and those of the device's own queues have the top bit. */
#define GRAPH_ORDERS (UINT64_C(1) << 62)

/* An event on a stream. A graph holds the fence instead, until it and all its runs have ended. */
typedef struct cuda_fence {
    CUevent event;
    uint64_t graph_order;  /* under which a graph last took it */
    atomic_int references; /* its owner, and graphs */
} cuda_fence;

/* Streams that are captured into one graph may be its parallel branches, so each has its order. */
conv_status cuda_identify(gpu_queue *queue, conv_error *error) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t capture_id = 0;
    CUgraph graph = NULL;
    TRY(CUDA_CALL(cuStreamGetCaptureInfo_v2, error, queue->handle, &capture, &capture_id, &graph,
                  NULL, NULL));
    if (capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return FAIL(error, CONV_ERROR_DEVICE, "the capture of the stream has already failed");
    if (capture == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        uint64_t branch = hash_add(hash_add(0, capture_id), (uintptr_t)queue->handle);
        queue->order = GRAPH_ORDERS + branch % GRAPH_ORDERS;
        queue->graph = graph;
        return CONV_OK;
    }
    unsigned long long id = 0;
    TRY(CUDA_CALL(cuStreamGetId, error, queue->handle, &id));
    queue->order = id + 1;
    return CONV_OK;
}

/* The driver calls this on a thread of its own, where no CUDA call is allowed. */
static void CUDA_CB release(void *fence) {
    if (--((cuda_fence *)fence)->references == 0)
        free(fence);
}

static conv_status give_to_graph(const gpu_queue *queue, cuda_fence *fence, conv_error *error) {
    if (fence->graph_order == queue->order)
        return CONV_OK;
    CUuserObject token;
    TRY(CUDA_CALL(cuUserObjectCreate, error, &token, fence, release, 1,
                  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    fence->references++;
    conv_status status = CUDA_CALL(cuGraphRetainUserObject, error, queue->graph, token, 1, 0);
    fence->graph_order = status == CONV_OK ? queue->order : 0;
    driver.cuUserObjectRelease(token, 1);
    return status;
}

conv_status cuda_mark(gpu_queue *queue, gpu_fence *fence, conv_error *error) {
    cuda_fence *state = *fence;
    if (!state) {
        if (!(*fence = state = calloc(1, sizeof *state)))
            return OUT_OF_MEMORY(error);
        state->references = 1;
    }
    if (queue->graph)
        return give_to_graph(queue, state, error);
    if (!state->event)
        TRY(CUDA_CALL(cuEventCreate, error, &state->event, CU_EVENT_DISABLE_TIMING));
    return CUDA_CALL(cuEventRecord, error, state->event, queue->handle);
}

/* A graph cannot depend on work outside it, so the host waits for it. */
conv_status cuda_follow(gpu_queue *queue, gpu_fence fence, conv_error *error) {
    CUevent event = ((cuda_fence *)fence)->event;
    return queue->graph ? CUDA_CALL(cuEventSynchronize, error, event)
                        : CUDA_CALL(cuStreamWaitEvent, error, queue->handle, event, 0);
}

bool cuda_has_passed(gpu_fence fence) {
    const cuda_fence *state = fence;
    return state->references == 1 &&
           (!state->event || driver.cuEventQuery(state->event) == CUDA_SUCCESS);
}

void cuda_forget(gpu_fence fence) {
    if (((cuda_fence *)fence)->event)
        driver.cuEventDestroy(((cuda_fence *)fence)->event);
    release(fence);
}
