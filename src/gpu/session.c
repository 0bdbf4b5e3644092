#include "gpu/session.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"

#define COUNTER_BYTES (CLAMP_COUNTERS * sizeof(uint32_t))

conv_status sessions_start(gpu *gpu, conv_error *error) {
    session_resources *resources = gpu->sessions = calloc(1, sizeof *resources);
    if (!resources)
        return OUT_OF_MEMORY(error);
    pthread_mutex_init(&resources->lock, NULL);
    return gpu->api->allocate(gpu, COUNTER_BYTES, &resources->unread_counters, error);
}

static void unpin(gpu *gpu, void *data) {
    if (data)
        gpu->api->unpin(gpu, data);
}

void sessions_stop(gpu *gpu) {
    session_resources *resources = gpu->sessions;
    if (!resources)
        return;
    if (resources->unread_counters)
        gpu->api->free(gpu, resources->unread_counters);
    if (resources->counters)
        gpu->api->free(gpu, resources->counters);
    unpin(gpu, resources->counts);
    unpin(gpu, resources->reports);
    for (int i = 0; i < MOST_QUEUES; i++) {
        unpin(gpu, resources->transfers[i].in.data);
        unpin(gpu, resources->transfers[i].out.data);
    }
    pthread_mutex_destroy(&resources->lock);
    free(resources);
}

conv_status session_report(gpu *gpu, uint64_t key, uint32_t **report, conv_error *error) {
    const size_t size = sizeof(uint32_t[REPORTS][REPORT_WORDS]);
    if (!gpu->sessions->reports) {
        void *made;
        uint32_t *none = NULL;
        TRY(gpu->api->pin(gpu, size, &made, error));
        if (!atomic_compare_exchange_strong(&gpu->sessions->reports, &none,
                                            memset(made, 0xff, size)))
            unpin(gpu, made);
    }
    *report = gpu->sessions->reports + key % REPORTS * REPORT_WORDS;
    return CONV_OK;
}

static bool is_counting(const session *session) {
    return session->may_clamp && !session->on_stream;
}

gpu_buffer session_launching(const session *session) {
    session_resources *resources = session_gpu(session)->sessions;
    if (!session->on_stream)
        resources->transfers[session->queue].has_launched = true;
    return is_counting(session) ? resources->counters : resources->unread_counters;
}

conv_status gpu_give_back(session *session, pooled_buffer *buffer, conv_status status,
                          conv_error *error) {
    conv_status recorded = buffer_record_use(session_gpu(session), buffer, session_queue(session),
                                             status == CONV_OK ? error : NULL);
    buffer_release(session_gpu(session), buffer);
    return status == CONV_OK ? recorded : status;
}

/* Counters stay from one session to the next, which saves clearing them and waiting for that. */
static conv_status start_counting(gpu *gpu, conv_error *error) {
    session_resources *resources = gpu->sessions;
    if (resources->counts)
        return CONV_OK;
    if (!resources->counters)
        TRY(buffer_allocate_unpooled(gpu, COUNTER_BYTES, &resources->counters, error));
    TRY(gpu->api->clear(gpu->queues, resources->counters, COUNTER_BYTES, error));
    TRY(gpu->api->finish(gpu->queues, error));
    void *counts;
    TRY(gpu->api->pin(gpu, COUNTER_BYTES, &counts, error));
    resources->counts = memset(counts, 0, COUNTER_BYTES);
    return CONV_OK;
}

static conv_status read_counters(session *session, conv_error *error) {
    gpu *gpu = session_gpu(session);
    uint32_t *counts = gpu->sessions->counts, before[CLAMP_COUNTERS];
    memcpy(before, counts, sizeof before);
    gpu_rows row = gpu_one_row(counts, gpu->sessions->counters, COUNTER_BYTES);
    TRY(gpu->api->download(gpu->queues, &row, error));
    TRY(gpu->api->finish(gpu->queues, error));
    for (int i = 0; i < CLAMP_COUNTERS; i++)
        session->clamped += counts[i] - before[i];
    return CONV_OK;
}

static conv_status acquire_workspaces(session *session, conv_error *error) {
    gpu_session *state = session->state;
    for (session->queue = 0; session->queue < session->queue_count && session->workspace_bytes > 0;
         session->queue++) {
        pooled_buffer **workspace = &state->workspaces[session->queue];
        TRY(buffer_acquire(session_gpu(session), session_queue(session), session->workspace_bytes,
                           workspace, error));
        session->workspace[session->queue] = buffer_handle(*workspace);
    }
    session->queue = 0;
    return is_counting(session) ? start_counting(session_gpu(session), error) : CONV_OK;
}

static void release_session(session *session) {
    gpu *gpu = session_gpu(session);
    gpu_session *state = session->state;
    for (int i = 0; i < MOST_QUEUES; i++)
        buffer_release(gpu, state->workspaces[i]);
    gpu_leave(gpu);
    if (!session->on_stream)
        pthread_mutex_unlock(&gpu->sessions->lock);
    free(state);
}

conv_status gpu_begin(session *session, conv_error *error) {
    gpu *gpu = session_gpu(session);
    gpu_session *state = session->state = malloc(sizeof *state);
    if (!state)
        return OUT_OF_MEMORY(error);
    *state = (gpu_session){.stream.handle = session->stream};
    session->clamped = 0;
    if (!session->on_stream)
        pthread_mutex_lock(&gpu->sessions->lock);
    gpu_enter(gpu);
    conv_status status = acquire_workspaces(session, error);
    if (status != CONV_OK)
        release_session(session);
    return status;
}

/* Waits for every queue even after a failure: none may go on writing to the caller's memory. The
 * queue after the last one used has the oldest work. */
static conv_status finish_queues(session *session, conv_error *error) {
    conv_status status = CONV_OK;
    for (int i = 0; i < session->queue_count; i++) {
        session->queue = (session->queue + 1) % session->queue_count;
        conv_status waited = gpu_wait(session, status == CONV_OK ? error : NULL);
        status = status == CONV_OK ? waited : status;
    }
    if (status == CONV_OK && is_counting(session))
        status = read_counters(session, error);
    if (status != CONV_OK) {
        session_resources *resources = session_gpu(session)->sessions;
        unpin(session_gpu(session), resources->counts);
        resources->counts = NULL;
    }
    return status;
}

conv_status gpu_end(session *session, conv_error *error) {
    gpu_session *state = session->state;
    conv_status status = CONV_OK;
    if (!session->on_stream)
        status = finish_queues(session, error);
    else if (state->workspaces[0])
        status =
            buffer_record_use(session_gpu(session), state->workspaces[0], &state->stream, error);
    release_session(session);
    return status;
}
