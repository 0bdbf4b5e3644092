/* What the files that carry out a session share. */
#ifndef CONV_GPU_SESSION_H
#define CONV_GPU_SESSION_H

#include "gpu/buffer_pool.h"
#include "gpu/gpu.h"
#include "kernels/frame.h"

enum { MOST_STAGED_ARRAYS = 32, REPORTS = 64, REPORT_WORDS = 8 };

/* Pinned memory through which ordinary memory travels one way. */
typedef struct staging {
    char *data;
    int64_t size, used;
} staging;

/* What a queue has staged since it was last waited for. */
typedef struct queue_transfers {
    staging in, out;
    struct {
        array staged, target;
    } downloads[MOST_STAGED_ARRAYS];
    int download_count;
    bool has_launched; /* so that the next upload begins another tile */
} queue_transfers;

/* One session at a time has the device's own queues. Sessions on callers' streams take no lock. */
typedef struct session_resources {
    pthread_mutex_t lock;
    queue_transfers transfers[MOST_QUEUES];
    gpu_buffer counters, unread_counters;
    uint32_t *counts; /* pinned: the counters as last read. They only ever rise. */
    _Atomic(uint32_t *) reports;
} session_resources;

/* A session's `state`. */
typedef struct gpu_session {
    gpu_queue stream;
    pooled_buffer *workspaces[MOST_QUEUES];
} gpu_session;

conv_status sessions_start(gpu *gpu, conv_error *error);
void sessions_stop(gpu *gpu);

static inline gpu *session_gpu(const session *session) {
    return (gpu *)session->device;
}

static inline gpu_queue *session_queue(const session *session) {
    return session->on_stream ? &((gpu_session *)session->state)->stream
                              : &session_gpu(session)->queues[session->queue];
}

/* REPORT_WORDS of pinned memory that last as long as the device. A launch may download to them what
 * it has learnt of its samples, for later launches to read without waiting. They start as
 * UINT32_MAX, and different keys may share them, so they are only ever a hint. */
conv_status session_report(gpu *gpu, uint64_t key, uint32_t **report, conv_error *error);

/* Call this for each launch. It gives the buffer in which kernels count clamped samples. */
gpu_buffer session_launching(const session *session);

/* Releases a buffer that the session's queue may still be using. Keeps the first error. */
conv_status gpu_give_back(session *session, pooled_buffer *buffer, conv_status status,
                          conv_error *error);

#endif
