/* Telling a caller how far a run has come, and learning whether it should stop. */
#ifndef CONV_ENGINE_PROGRESS_H
#define CONV_ENGINE_PROGRESS_H

#include <pthread.h>
#include <stdatomic.h>

#include "conv.h"

typedef struct progress_meter {
    conv_progress_fn *tell; /* or NULL */
    void *user;
    pthread_t caller;
    double due_ms, total;
    atomic_int_fast64_t done;   /* of the total */
    _Atomic conv_status status; /* the callback's refusal */
    conv_error why;
} progress_meter;

/* On the caller's thread. */
void meter_start(progress_meter *meter, const conv_plan_options *options, double total);

/* Any thread may call this. The caller's own makes the callback, if that is due. */
conv_status meter_advance(progress_meter *meter, int64_t done, conv_error *error);

#endif
