#include "engine/progress.h"

#include <math.h>

#include "base/error.h"
#include "os/clock.h"

/* Soon enough for a person, and seldom enough for an interpreter's lock. */
#define INTERVAL_MS 50.0

void meter_start(progress_meter *meter, const conv_plan_options *options, double total) {
    meter->tell = options->progress;
    meter->user = options->user;
    meter->caller = pthread_self();
    meter->due_ms = clock_ms() + INTERVAL_MS;
    meter->total = total;
    meter->done = 0;
    meter->status = CONV_OK;
}

conv_status meter_advance(progress_meter *meter, int64_t done, conv_error *error) {
    if (!meter->tell)
        return CONV_OK;
    meter->done += done;
    if (meter->status == CONV_OK && pthread_equal(pthread_self(), meter->caller) &&
        clock_ms() >= meter->due_ms) {
        conv_progress progress = {fmin((double)meter->done / meter->total, 1), 0, NAN};
        error_format(&meter->why, "the run was cancelled");
        meter->status = meter->tell(meter->user, &progress, &meter->why);
        meter->due_ms = clock_ms() + INTERVAL_MS;
    }
    conv_status status = meter->status;
    return status == CONV_OK ? CONV_OK : FAIL(error, status, "%s", meter->why.message);
}
