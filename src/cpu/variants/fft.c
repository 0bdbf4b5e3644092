/* Large filters, by transform. The files in cpu/fft have the method. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/fft/sizing.h"
#include "cpu/variants/variants.h"

/* The filter, prepared in float32 and in float64. Each is made when it is first needed. */
typedef struct spectra {
    _Atomic(void *) by_precision[2];
} spectra;

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    if (problem->reproducible)
        return "only the direct algorithm is reproducible, since the others reorder the sum";
    if (!fft_fits(device, problem, operands))
        return "the filter's spectrum does not fit in the working memory";
    return NULL;
}

static const void *spectrum_for(const device *device, const kernel *kernel, bool precise) {
    _Atomic(void *) *slot = &((spectra *)kernel->prepared)->by_precision[precise];
    void *kept = *slot;
    if (kept)
        return kept;
    lengths size = lengths_unpack(kernel->layout);
    void *made = fft_code_for(device, precise)->prepare(kernel->problem->filter, &size);
    if (atomic_compare_exchange_strong(slot, &kept, made))
        return made;
    free(made);
    return kept;
}

static void release(device *device, void *prepared) {
    (void)device;
    spectra *both = prepared;
    free(both->by_precision[false]);
    free(both->by_precision[true]);
    free(both);
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    kernel->prepared = calloc(1, sizeof(spectra));
    if (kernel->prepared && spectrum_for(device, kernel, kernel->problem->in_type == CONV_F64))
        return CONV_OK;
    free(kernel->prepared);
    kernel->prepared = NULL;
    return OUT_OF_MEMORY(error);
}

/* One go through the pieces of a band that are not done. */
typedef struct round {
    const fft_code *code;
    fft_worker job;
    int64_t scratch_bytes; /* for each thread */
    bool *is_done;
    atomic_int_fast64_t next_piece, left, clamped;
} round_of_pieces;

static void filter_pieces(void *argument, int thread) {
    round_of_pieces *shared = argument;
    fft_worker worker = shared->job;
    worker.scratch += thread * shared->scratch_bytes;
    for (int64_t index; (index = shared->next_piece++) < worker.grid->pieces;)
        if (!shared->is_done[index] && shared->code->filter_piece(&worker, index)) {
            shared->is_done[index] = true;
            shared->left--;
        }
    shared->clamped += worker.clamped;
}

static bool run_round(device *device, const kernel *kernel, bool precise, round_of_pieces *shared) {
    spare_memory *spare = &((cpu_device *)device)->scratch;
    shared->code = fft_code_for(device, precise);
    shared->job.prepared = spectrum_for(device, kernel, precise);
    if (!shared->job.prepared)
        return false;
    shared->scratch_bytes = shared->code->scratch_bytes(&shared->job);
    shared->next_piece = 0;
    int64_t threads =
        min64(max64(fft_threads_that_fit(device, &shared->job, precise), 1), shared->left);
    shared->job.scratch = spare_take(spare, threads * shared->scratch_bytes,
                                     fft_room_for_scratch(device, &shared->job));
    if (!shared->job.scratch)
        return false;
    pool_run(device->pool, (int)threads, filter_pieces, shared);
    spare_give(spare, shared->job.scratch);
    return true;
}

static conv_status launch(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error) {
    const problem *problem = kernel->problem;
    lengths size = lengths_unpack(kernel->layout);
    tiling grid = tiling_of(problem, operands, &size);
    round_of_pieces shared = {.job = {.problem = problem,
                                      .simd = level_for(session->device, problem),
                                      .operands = operands,
                                      .grid = &grid},
                              .is_done = calloc((size_t)grid.pieces, sizeof(bool)),
                              .left = grid.pieces};
    bool has_memory =
        shared.is_done && run_round(session->device, kernel, problem->in_type == CONV_F64, &shared);
    if (has_memory && shared.left > 0)
        has_memory = run_round(session->device, kernel, true, &shared);
    free(shared.is_done);
    session->clamped += shared.clamped;
    return has_memory ? CONV_OK : OUT_OF_MEMORY(error);
}

static const strip_method by_pieces = {.launch = launch};

const variant fft_variant = {.name = "transform tiles",
                             .algorithm = CONV_ALGORITHM_FFT,
                             .serves = WITH_DEPTH | WITH_DOUBLES | WITH_SIGNED,
                             .refusal = refusal,
                             .estimate = fft_cheapest,
                             .prepare = prepare,
                             .release = release,
                             .method = &by_pieces};
