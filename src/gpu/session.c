#include "gpu/session.h"

#include <stdlib.h>

#include "base/error.h"

#define COUNTER_BYTES (CLAMP_COUNTERS * sizeof(uint32_t))

conv_status lanes_start(gpu *card, conv_error *error) {
    lanes *own = card->lanes = calloc(1, sizeof *own);
    if (!own)
        return OUT_OF_MEMORY(error);
    pthread_mutex_init(&own->lock, NULL);
    return card->api->allocate(card, COUNTER_BYTES, &own->unread_counters, error);
}

static void unpin(gpu *card, void *data) {
    if (data)
        card->api->unpin(card, data);
}

void lanes_stop(gpu *card) {
    lanes *own = card->lanes;
    if (!own)
        return;
    if (own->unread_counters)
        card->api->free(card, own->unread_counters);
    if (own->counters)
        card->api->free(card, own->counters);
    unpin(card, own->counts);
    for (int i = 0; i < MOST_LANES; i++) {
        unpin(card, own->transfers[i].in.data);
        unpin(card, own->transfers[i].out.data);
    }
    pthread_mutex_destroy(&own->lock);
    free(own);
}

static bool is_counting(const session *run) {
    return run->may_clamp && !run->on_stream;
}

gpu_buffer session_launching(const session *run) {
    lanes *own = session_card(run)->lanes;
    if (!run->on_stream)
        own->transfers[run->lane].has_launched = true;
    return is_counting(run) ? own->counters : own->unread_counters;
}

/* Counters stay from one session to the next, which saves clearing them and waiting for that. */
static conv_status start_counting(gpu *card, conv_error *error) {
    lanes *own = card->lanes;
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

static conv_status read_counters(session *run, conv_error *error) {
    gpu *card = session_card(run);
    uint32_t *counts = card->lanes->counts, before[CLAMP_COUNTERS];
    memcpy(before, counts, sizeof before);
    gpu_rows row = gpu_one_row(counts, card->lanes->counters, COUNTER_BYTES);
    TRY(card->api->download(card->queues, &row, error));
    TRY(card->api->finish(card->queues, error));
    for (int i = 0; i < CLAMP_COUNTERS; i++)
        run->clamped += counts[i] - before[i];
    return CONV_OK;
}

static conv_status furnish(session *run, conv_error *error) {
    gpu_session *own = run->state;
    for (run->lane = 0; run->lane < run->lanes && run->lane_bytes > 0; run->lane++) {
        loan **workspace = &own->workspaces[run->lane];
        TRY(loan_take(session_card(run), session_queue(run), run->lane_bytes, workspace, error));
        run->workspace[run->lane] = loan_buffer(*workspace);
    }
    run->lane = 0;
    return is_counting(run) ? start_counting(session_card(run), error) : CONV_OK;
}

static void vacate(session *run) {
    gpu *card = session_card(run);
    gpu_session *own = run->state;
    for (int i = 0; i < MOST_LANES; i++)
        loan_give_back(card, own->workspaces[i]);
    gpu_leave(card);
    if (!run->on_stream)
        pthread_mutex_unlock(&card->lanes->lock);
    free(own);
}

conv_status gpu_begin(session *run, conv_error *error) {
    gpu *card = session_card(run);
    gpu_session *own = run->state = malloc(sizeof *own);
    if (!own)
        return OUT_OF_MEMORY(error);
    *own = (gpu_session){.stream.handle = run->stream};
    run->clamped = 0;
    if (!run->on_stream)
        pthread_mutex_lock(&card->lanes->lock);
    gpu_enter(card);
    conv_status status = furnish(run, error);
    if (status != CONV_OK)
        vacate(run);
    return status;
}

/* Waits for every lane even after a failure: none may go on writing to the caller's memory. The
 * lane after the last one used has the oldest work. */
static conv_status finish_lanes(session *run, conv_error *error) {
    conv_status status = CONV_OK;
    for (int i = 0; i < run->lanes; i++) {
        run->lane = (run->lane + 1) % run->lanes;
        conv_status waited = gpu_wait(run, status == CONV_OK ? error : NULL);
        status = status == CONV_OK ? waited : status;
    }
    if (status == CONV_OK && is_counting(run))
        status = read_counters(run, error);
    if (status != CONV_OK) {
        lanes *own = session_card(run)->lanes;
        unpin(session_card(run), own->counts);
        own->counts = NULL;
    }
    return status;
}

conv_status gpu_end(session *run, conv_error *error) {
    gpu_session *own = run->state;
    conv_status status = CONV_OK;
    if (!run->on_stream)
        status = finish_lanes(run, error);
    else if (own->workspaces[0])
        status = loan_note_use(session_card(run), own->workspaces[0], &own->stream, error);
    vacate(run);
    return status;
}
