#include "cli/apply/workshop.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "os/machine.h"

/* The process may take 16 MB beyond the cap. Its code and libraries leave this much of that to the
 * files' buffers, so that the library usually gets the whole cap, and its figures are the user's.
 */
#define UNCOUNTED_BYTES (2 * MIB)

/* Two workers' stacks and codecs fit in those 16 MB. Each further one needs this much of the cap.
 */
#define BYTES_PER_WORKER (8 * MIB)

/* A band of this many filter heights spends little on its halo, and has room for transforms. */
enum { ROOMY_BAND = 8 };

static conv_status prepare(workshop *shop, int64_t memory, conv_error *error) {
    shop->options.memory = memory;
    TRY(conv_context_create(&shop->options, &shop->context, error));
    return shop->task->prepare(shop->task, shop->context, shop->runs, &shop->prepared, error);
}

/* Decoding and encoding take most of the time and use one thread a file, so files get the threads
 * first, and share any that are left. */
conv_status workshop_open(workshop *shop, const operation *task, conv_context_options options,
                          int files, int most_workers, conv_error *error) {
    int threads = options.threads ? options.threads : machine_cores();
    int64_t cap = options.memory ? options.memory : machine_memory() / 2;
    int64_t workers = min64(min64(threads, machine_cores()), 2 + cap / BYTES_PER_WORKER);
    workers = max64(min64(workers, min64(files, most_workers)), 1);
    options.threads = threads - (int)workers + 1;
    *shop = (workshop){.task = task,
                       .options = options,
                       .workers = (int)workers,
                       .runs = max64(files / workers, 1),
                       .share = divide_up(cap, workers)};
    /* Several workers have one context, which cannot change with each file. */
    shop->file_memory = workers > 1 ? divide_up(shop->share, 2) : shop->share;
    return prepare(shop, shop->file_memory, error);
}

void workshop_close(workshop *shop) {
    if (shop->prepared && shop->task->release)
        shop->task->release(shop->prepared);
    conv_context_destroy(shop->context);
    shop->prepared = NULL;
    shop->context = NULL;
}

bool workshop_is_cramped(const workshop *shop, const conv_array *in) {
    const int *size = shop->task->size;
    int64_t rows = min64((int64_t)ROOMY_BAND * size[AXIS_Y], 2 * (in->height + size[AXIS_Y]));
    if (size[AXIS_Z] > 1)
        rows = 2 * (in->height + size[AXIS_Y]) * size[AXIS_Z] * in->items;
    double floats = (double)rows * (double)((in->width + size[AXIS_X]) * in->channels);
    return shop->workers > 1 && floats * sizeof(float) > (double)shop->options.memory;
}

conv_status workshop_make_room(workshop *shop, int64_t held, conv_error *error) {
    int64_t left = shop->share - max64(held - UNCOUNTED_BYTES / shop->workers, 0);
    if (left < (shop->workers > 1 ? shop->options.memory : 1))
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the memory cap is too small: reading and writing the files takes %" PRId64
                    " MiB, and the filter needs more; raise it",
                    divide_up(held, MIB));
    if (shop->workers > 1 || left == shop->options.memory)
        return CONV_OK;
    workshop_close(shop);
    return prepare(shop, left, error);
}

conv_status workshop_run(const workshop *shop, const volume *work, conv_report *report,
                         conv_error *error) {
    conv_status status = shop->task->run(shop->prepared, work, report, error);
    if (status != CONV_ERROR_MEMORY || shop->options.memory == shop->share)
        return status;
    conv_error cause = *error;
    return FAIL(error, status, "%s, and add the %" PRId64 " MiB that reading and writing take",
                cause.message, divide_up(shop->share - shop->options.memory, MIB));
}
