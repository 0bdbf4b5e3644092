#include "engine/context.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "engine/options.h"
#include "engine/pinned.h"
#include "os/fork.h"
#include "os/machine.h"

enum { MAX_THREADS = 1024 };

typedef struct label {
    struct label *next;
    char text[];
} label;

/* The default among devices that hold a caller's memory is the first, and is opened only once. */
static site *find_site(const conv_context *context, const backend *owner, int *number) {
    if (*number < 0 && owner->memory && owner->memory->locate)
        *number = 0;
    site *place = context->sites;
    while (place && (place->owner != owner || place->number != *number))
        place = place->next;
    return place;
}

bool context_has_tried(conv_context *context, int backend_index, int number) {
    global_lock();
    const site *place = find_site(context, backend_at(backend_index), &number);
    global_unlock();
    return place && place->opening.done;
}

conv_status context_open(conv_context *context, int backend_index, int number, site **opened,
                         conv_error *error) {
    const backend *owner = backend_at(backend_index);
    global_lock();
    site *place = find_site(context, owner, &number);
    if (!place && (place = calloc(1, sizeof *place))) {
        *place = (site){.next = context->sites, .owner = owner, .number = number};
        context->sites = place;
    }
    global_unlock();
    if (!place)
        return OUT_OF_MEMORY(error);
    if (once_begin(&place->opening)) {
        place->status = owner->open(number, context->pool, &place->device, &place->why);
        once_finish(&place->opening);
    }
    if (place->status != CONV_OK)
        return FAIL(error, place->status, "%s", place->why.message);
    *opened = place;
    return site_check(place, error);
}

bool site_is_lost(const site *place) {
    return place->owner->memory && place->opening.begun_in != fork_generation();
}

conv_status site_check(const site *place, conv_error *error) {
    if (!site_is_lost(place))
        return CONV_OK;
    return FAIL(error, CONV_ERROR_DEVICE,
                "the %s back end was started before this process forked, and its driver does not "
                "survive that; use the cpu back end here, or start the process anew (spawn)",
                place->owner->name);
}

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
        status = context_open(made, backend_index, options.device, &made->named, error);
    if (status == CONV_OK)
        *context = made;
    else
        conv_context_destroy(made);
    return status;
}

void conv_context_destroy(conv_context *context) {
    if (!context)
        return;
    pinned_release_all(context);
    for (site *place; (place = context->sites); free(place)) {
        context->sites = place->next;
        if (place->opening.done && place->status == CONV_OK && !site_is_lost(place))
            place->owner->close(place->device);
    }
    for (label *text; (text = context->labels); free(text))
        context->labels = text->next;
    pool_destroy(context->pool);
    free(context);
}
