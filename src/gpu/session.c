#include "gpu/session.h"

#include <stdlib.h>

#include "base/error.h"

#define COUNTER_BYTES (CLAMP_COUNTERS * sizeof(uint32_t))

conv_status sessions_start(gpu *card, conv_error *error) {
    session_resources *own = card->sessions = calloc(1, sizeof *own);
    if (!own)
        return OUT_OF_MEMORY(error);
    pthread_mutex_init(&own->lock, NULL);
    return card->api->allocate(card, COUNTER_BYTES, &own->unread_counters, error);
}

static void unpin(gpu *card, void *data) {
    if (data)
        card->api->unpin(card, data);
}

void sessions_stop(gpu *card) {
    session_resources *own = card->sessions;
    if (!own)
        return;
    if (own->unread_counters)
        card->api->free(card, own->unread_counters);
    if (own->counters)
        card->api->free(card, own->counters);
    unpin(card, own->counts);
    for (int i = 0; i < MOST_QUEUES; i++) {
        unpin(card, own->transfers[i].in.data);
        unpin(card, own->transfers[i].out.data);
    }
    pthread_mutex_destroy(&own->lock);
    free(own);
}

static bool is_counting(const session *session) {
    return session->may_clamp && !session->on_stream;
}

gpu_buffer session_launching(const session *session) {
    session_resources *own = session_card(session)->sessions;
    if (!session->on_stream)
        own->transfers[session->queue].has_launched = true;
    return is_counting(session) ? own->counters : own->unread_counters;
}

/* Counters stay from one session to the next, which saves clearing them and waiting for that. */
static conv_status start_counting(gpu *card, conv_error *error) {
    session_resources *own = card->sessions;
    if (own->counts)
        return CONV_OK;
    if (!own->counters)
        TRY(loans_allocate(card, COUNTER_BYTES, &own->counters, error));
    TRY(card->api->clear(card->queues, own->counters, COUNTER_BYTES, error));
    TRY(card->api->finish(card->queues, error));
    void *counts;
    TRY(card->api->pin(card, COUNTER_BYTES, &counts, error));
    own->counts = memset(counts, 0, COUNTER_BYTES);
    return CONV_OK;
}

static conv_status read_counters(session *session, conv_error *error) {
    gpu *card = session_card(session);
    uint32_t *counts = card->sessions->counts, before[CLAMP_COUNTERS];
    memcpy(before, counts, sizeof before);
    gpu_rows row = gpu_one_row(counts, card->sessions->counters, COUNTER_BYTES);
    TRY(card->api->download(card->queues, &row, error));
    TRY(card->api->finish(card->queues, error));
    for (int i = 0; i < CLAMP_COUNTERS; i++)
        session->clamped += counts[i] - before[i];
    return CONV_OK;
}

static conv_status furnish(session *session, conv_error *error) {
    gpu_session *own = session->state;
    for (session->queue = 0; session->queue < session->queue_count && session->workspace_bytes > 0;
         session->queue++) {
        loan **workspace = &own->workspaces[session->queue];
        TRY(loan_take(session_card(session), session_queue(session), session->workspace_bytes,
                      workspace, error));
        session->workspace[session->queue] = loan_buffer(*workspace);
    }
    session->queue = 0;
    return is_counting(session) ? start_counting(session_card(session), error) : CONV_OK;
}

static void vacate(session *session) {
    gpu *card = session_card(session);
    gpu_session *own = session->state;
    for (int i = 0; i < MOST_QUEUES; i++)
        loan_give_back(card, own->workspaces[i]);
    gpu_leave(card);
    if (!session->on_stream)
        pthread_mutex_unlock(&card->sessions->lock);
    free(own);
}

conv_status gpu_begin(session *session, conv_error *error) {
    gpu *card = session_card(session);
    gpu_session *own = session->state = malloc(sizeof *own);
    if (!own)
        return OUT_OF_MEMORY(error);
    *own = (gpu_session){.stream.handle = session->stream};
    session->clamped = 0;
    if (!session->on_stream)
        pthread_mutex_lock(&card->sessions->lock);
    gpu_enter(card);
    conv_status status = furnish(session, error);
    if (status != CONV_OK)
        vacate(session);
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
        session_resources *own = session_card(session)->sessions;
        unpin(session_card(session), own->counts);
        own->counts = NULL;
    }
    return status;
}

conv_status gpu_end(session *session, conv_error *error) {
    gpu_session *own = session->state;
    conv_status status = CONV_OK;
    if (!session->on_stream)
        status = finish_queues(session, error);
    else if (own->workspaces[0])
        status = loan_note_use(session_card(session), own->workspaces[0], &own->stream, error);
    vacate(session);
    return status;
}
