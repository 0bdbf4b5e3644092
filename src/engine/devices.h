/* A context's devices: opening them, choosing one, and giving one up. */
#ifndef CONV_ENGINE_DEVICES_H
#define CONV_ENGINE_DEVICES_H

#include "base/once.h"
#include "engine/backends.h"
#include "engine/context.h"

/* A device of a back end, or the failure to open it. It lasts as long as its context. */
typedef struct device_handle {
    struct device_handle *next;
    const backend *backend;
    int number;
    once opening;
    device *device; /* NULL after a failure */
    conv_status status;
    conv_error why;
    atomic_bool has_failed; /* in a run, so `auto` leaves it alone */
} device_handle;

/* Opens the device unless that has been tried. `number` is as for a back end's open(). */
conv_status device_open(conv_context *context, int backend_index, int number,
                        device_handle **opened, conv_error *error);
void devices_close(conv_context *context);

/* Whether it is a GPU that was opened before a fork, and so must never be touched again. */
bool device_is_lost(const device_handle *handle);

/* Fails for such a one. */
conv_status device_check(const device_handle *handle, conv_error *error);

/* Work that could go to any device. */
typedef struct device_choice {
    /* Gives the time for all of it there, setup included. */
    conv_status (*price)(void *user, device_handle *handle, double *ms, conv_error *error);
    void *user;
    int64_t bytes;    /* that would travel to and from a GPU */
    double transfers; /* so many times */
} device_choice;

/* The context's named device. Or else the CPU, or the first GPU that is open or worth opening and
 * can serve, whichever finishes first. */
conv_status device_choose(conv_context *context, const device_choice *work, device_handle **chosen,
                          conv_error *error);

/* After a failure on a device that device_choose() gave: whether to choose again and start over.
 * Under `auto`, what a GPU fails to do goes to the next device. */
bool device_fall_back(const conv_context *context, device_handle *failed, conv_status status);

#endif
