#include "gpu/variant.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "gpu/session.h"

conv_status gpu_prepare(device *device, kernel *kernel, conv_error *error) {
    const gpu_code *own = kernel->variant->method;
    gpu_kernel *made = calloc(1, sizeof *made + own->state_size);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->card = (gpu *)device;
    made->code = own;
    made->problem = kernel->problem;
    made->layout = kernel->layout;
    gpu_enter(made->card);
    conv_status status = own->fill(made, error);
    gpu_leave(made->card);
    if (status == CONV_OK)
        kernel->prepared = made;
    else
        gpu_release(device, made);
    return status;
}

void gpu_release(device *device, void *prepared) {
    gpu_kernel *made = prepared;
    if (made->code->clear)
        made->code->clear(made->state);
    for (int i = 0; i < MOST_HELD; i++) {
        store_let_go((gpu *)device, made->stored[i]);
        loan_give_back((gpu *)device, made->tables[i]);
    }
    free(made);
}

static stored **next_stored(gpu_kernel *made) {
    assert(!made->stored[MOST_HELD - 1]);
    stored **place = made->stored;
    while (*place)
        place++;
    return place;
}

static loan **next_loan(loan *loans[MOST_HELD]) {
    assert(!loans[MOST_HELD - 1]);
    while (*loans)
        loans++;
    return loans;
}

conv_status gpu_program_for(gpu_kernel *made, const recipe *source, void *const **functions,
                            conv_error *error) {
    stored **place = next_stored(made);
    TRY(program_hold(made->card, source, place, error));
    *functions = ((const gpu_program *)(*place)->object)->functions;
    return CONV_OK;
}

conv_status gpu_stored_for(gpu_kernel *made, uint64_t key, const store_maker *maker,
                           const void *subject, void **object, conv_error *error) {
    stored **place = next_stored(made);
    TRY(store_hold(made->card, key, maker, subject, place, error));
    *object = (*place)->object;
    return CONV_OK;
}

conv_status gpu_table_for(gpu_kernel *made, const void *data, size_t size, gpu_buffer *buffer,
                          conv_error *error) {
    loan **place = next_loan(made->tables);
    TRY(loan_take_filled(made->card, data, (int64_t)size, place, error));
    *buffer = loan_buffer(*place);
    return CONV_OK;
}

conv_status gpu_scratch_for(gpu_job *job, int64_t size, gpu_buffer *buffer, conv_error *error) {
    loan **place = next_loan(job->scratch);
    TRY(loan_take(job->card, job->queue, size, place, error));
    *buffer = loan_buffer(*place);
    return CONV_OK;
}

/* Even after a failure, since some of the work may have been queued. Keeps the first error. */
static conv_status note_uses(const gpu_job *job, loan *const loans[MOST_HELD], conv_status status,
                             conv_error *error) {
    for (int i = 0; i < MOST_HELD && loans[i]; i++) {
        conv_status noted =
            loan_note_use(job->card, loans[i], job->queue, status == CONV_OK ? error : NULL);
        status = status == CONV_OK ? noted : status;
    }
    return status;
}

conv_status gpu_launch(session *session, const kernel *kernel, const operands *operands,
                       conv_error *error) {
    const gpu_kernel *made = kernel->prepared;
    gpu_job job = {made->card, session_queue(session), made->problem, operands,
                   .counters = session_launching(session)};
    for (int i = 0; i < MOST_HELD && made->tables[i]; i++)
        TRY(loan_await_filling(job.card, made->tables[i], job.queue, error));
    for (int i = 0; i < MOST_HELD && made->stored[i] && session->on_stream; i++)
        if (!made->stored[i]->stays)
            made->stored[i]->stays = true;

    conv_status status = made->code->launch(made->state, &job, error);
    if (session->on_stream)
        status = note_uses(&job, made->tables, status, error);
    status = note_uses(&job, job.scratch, status, error);
    for (int i = 0; i < MOST_HELD; i++)
        loan_give_back(job.card, job.scratch[i]);
    return status;
}
