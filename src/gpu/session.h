/* What the files that carry out a session share. */
#ifndef CONV_GPU_SESSION_H
#define CONV_GPU_SESSION_H

#include "gpu/gpu.h"
#include "gpu/loans.h"
#include "kernels/frame.h"

enum { MOST_STAGED_ARRAYS = 32 };

/* Pinned memory through which ordinary memory travels one way. */
typedef struct staging {
    char *data;
    int64_t size, used;
} staging;

/* What a lane has staged since it was last waited for. */
typedef struct lane_transfers {
    staging in, out;
    struct {
        array staged, target;
    } arrivals[MOST_STAGED_ARRAYS];
    int arrival_count;
    bool has_launched; /* so that the next upload begins another piece */
} lane_transfers;

/* One session at a time has the device's own lanes. Sessions on callers' streams take no lock. */
typedef struct lanes {
    pthread_mutex_t lock;
    lane_transfers transfers[MOST_LANES];
    gpu_buffer counters, unread_counters;
    uint32_t *counts;                /* pinned: the counters as last read. They only ever rise. */
    _Atomic(void *) step_kernels[2]; /* in floats and in doubles */
} lanes;

/* A session's `state`. */
typedef struct gpu_session {
    gpu_queue stream;
    loan *workspaces[MOST_LANES];
} gpu_session;

conv_status lanes_start(gpu *card, conv_error *error);
void lanes_stop(gpu *card);

static inline gpu *session_card(const session *run) {
    return (gpu *)run->where;
}

static inline gpu_queue *session_queue(const session *run) {
    return run->on_stream ? &((gpu_session *)run->state)->stream
                          : &session_card(run)->queues[run->lane];
}

/* Call this for each launch. It gives the buffer in which kernels count clamped samples. */
gpu_buffer session_launching(const session *run);

#endif
