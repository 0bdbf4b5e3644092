#include "cli/apply/executor.h"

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

static void unload(job_executor *executor) {
    if (executor->prepared && executor->operation->release)
        executor->operation->release(executor->prepared);
    executor->prepared = NULL;
}

conv_status executor_load(job_executor *executor, const operation *op, conv_error *error) {
    unload(executor);
    executor->operation = op;
    return op ? op->prepare(op, executor->context, executor->runs, &executor->prepared, error)
              : CONV_OK;
}

/* A failure leaves no context. */
static conv_status prepare(job_executor *executor, int64_t memory, conv_error *error) {
    executor->options.memory = memory;
    TRY(conv_context_create(&executor->options, &executor->context, error));
    conv_status status = executor_load(executor, executor->operation, error);
    if (status != CONV_OK)
        executor_close(executor);
    return status;
}

/* Decoding and encoding take most of the time and use one thread a file, so files get the threads
 * first, and share any that are left. */
conv_status executor_open(job_executor *executor, const operation *op, conv_context_options options,
                          int files, int most_workers, conv_error *error) {
    int threads = options.threads ? options.threads : machine_cores();
    int64_t cap = options.memory ? options.memory : machine_memory() / 2;
    int64_t workers = min64(min64(threads, machine_cores()), 2 + cap / BYTES_PER_WORKER);
    workers = max64(min64(workers, min64(files, most_workers)), 1);
    options.threads = threads - (int)workers + 1;
    *executor = (job_executor){.operation = op,
                               .options = options,
                               .workers = (int)workers,
                               .runs = max64(files / workers, 1),
                               .share = divide_up(cap, workers)};
    /* Several workers have one context, which cannot change with each file. */
    executor->file_memory = workers > 1 ? divide_up(executor->share, 2) : executor->share;
    return prepare(executor, executor->file_memory, error);
}

void executor_close(job_executor *executor) {
    unload(executor);
    conv_context_destroy(executor->context);
    executor->context = NULL;
}

bool executor_is_cramped(const job_executor *executor, const conv_array *in) {
    const int *size = executor->operation->size;
    int64_t rows = min64((int64_t)ROOMY_BAND * size[AXIS_Y], 2 * (in->height + size[AXIS_Y]));
    if (size[AXIS_Z] > 1)
        rows = 2 * (in->height + size[AXIS_Y]) * size[AXIS_Z] * in->items;
    double floats = (double)rows * (double)((in->width + size[AXIS_X]) * in->channels);
    return executor->workers > 1 && floats * sizeof(float) > (double)executor->options.memory;
}

conv_status executor_make_room(job_executor *executor, int64_t held, conv_error *error) {
    int64_t left = executor->share - max64(held - UNCOUNTED_BYTES / executor->workers, 0);
    if (left < (executor->workers > 1 ? executor->options.memory : 1))
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the memory cap is too small: reading and writing the files takes %" PRId64
                    " MiB, and the filter needs more; raise it",
                    divide_up(held, MIB));
    if (executor->workers > 1 || left == executor->options.memory)
        return CONV_OK;
    executor_close(executor);
    return prepare(executor, left, error);
}

conv_status executor_run(const job_executor *executor, const volume *work, conv_report *report,
                         conv_error *error) {
    conv_status status = executor->operation->run(executor->prepared, work, report, error);
    if (status != CONV_ERROR_MEMORY || executor->options.memory == executor->share)
        return status;
    conv_error cause = *error;
    return FAIL(error, status, "%s, and add the %" PRId64 " MiB that reading and writing take",
                cause.message, divide_up(executor->share - executor->options.memory, MIB));
}
