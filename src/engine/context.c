#include "engine/context.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "engine/devices.h"
#include "engine/options.h"
#include "engine/pinned.h"
#include "os/fork.h"
#include "os/machine.h"

enum { MAX_THREADS = 1024 };

typedef struct label {
    struct label *next;
    char text[];
} label;

const char *context_label(conv_context *context, const char *text) {
    global_lock();
    label *found = context->labels;
    while (found && strcmp(found->text, text) != 0)
        found = found->next;
    size_t size = strlen(text) + 1;
    if (!found && (found = malloc(sizeof *found + size))) {
        memcpy(found->text, text, size);
        found->next = context->labels;
        context->labels = found;
    }
    global_unlock();
    return found ? found->text : NULL;
}

static conv_status check_options(const conv_context_options *options, int backend_index,
                                 conv_error *error) {
    if (options->device < DEFAULT_DEVICE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "there is no device %d", options->device);
    if (options->device != DEFAULT_DEVICE && backend_index == ANY_BACKEND)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "each back end numbers its own devices, so name the back end too");
    if (options->threads < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the cap on threads is negative");
    if (options->memory < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the cap on memory is negative");
    return CONV_OK;
}

void conv_context_options_init(conv_context_options *options, size_t size) {
    conv_context_options defaults = conv_context_defaults();
    options_give(&defaults, sizeof defaults, options, size);
}

conv_status conv_context_create(const conv_context_options *given, conv_context **context,
                                conv_error *error) {
    if (!context)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_context_create: `context` is NULL");
    *context = NULL;
    conv_context_options options = conv_context_defaults();
    int backend_index;
    TRY(options_take(&options, sizeof options, given, error));
    TRY(backend_find(options.backend, &backend_index, error));
    TRY(check_options(&options, backend_index, error));

    conv_context *made = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->named_number = options.device;
    made->memory = options.memory ? options.memory : machine_memory() / 2;
    made->pool =
        pool_create((int)min64(options.threads ? options.threads : machine_cores(), MAX_THREADS));
    conv_status status = made->pool ? CONV_OK : OUT_OF_MEMORY(error);
    if (status == CONV_OK && backend_index != ANY_BACKEND)
        status = device_open(made, backend_index, options.device, &made->named, error);
    if (status == CONV_OK)
        *context = made;
    else
        conv_context_destroy(made);
    return status;
}

int64_t conv_context_memory(const conv_context *context) {
    return context->memory;
}

void conv_context_destroy(conv_context *context) {
    if (!context)
        return;
    pinned_release_all(context);
    devices_close(context);
    for (label *text; (text = context->labels); free(text))
        context->labels = text->next;
    pool_destroy(context->pool);
    free(context);
}
