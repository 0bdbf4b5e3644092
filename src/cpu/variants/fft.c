/* Large filters, by the convolution theorem, on overlapping tiles ("overlap-save"):
 *
 *     sums = inverse(transform(tile) * conjugate(transform(filter)))
 *
 * That correlation is cyclic, so a tile of length n yields the n - side + 1 outputs that do not
 * wrap. fft/tiling.h cuts the tiles, fft/sizing.h chooses n, fft/simd/transform.h transforms, and
 * fft/simd/channels.h keeps the error bounds. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/fft/sizing.h"
#include "cpu/variants/variants.h"
#include "os/memory.h"

/* A transform of more points than this takes long enough to ask a watch while it runs. So does
 * making its spectrum, which therefore waits for the first launch. */
enum { MOST_UNWATCHED_POINTS = 1 << 20 };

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

static bool is_long(const kernel *kernel) {
    const lengths size = lengths_unpack(kernel->layout);
    return lengths_volume(&size) > MOST_UNWATCHED_POINTS;
}

/* NULL when out of memory, or cancelled. */
static const void *spectrum_for(const device *device, const kernel *kernel, bool precise,
                                watch asked) {
    _Atomic(void *) *slot = &((spectra *)kernel->prepared)->by_precision[precise];
    void *kept = *slot;
    if (kept)
        return kept;
    lengths size = lengths_unpack(kernel->layout);
    void *spectrum = fft_code_for(device, precise)->prepare(kernel->problem->filter, &size, asked);
    if (watch_goes_on(asked) && atomic_compare_exchange_strong(slot, &kept, spectrum))
        return spectrum;
    memory_free_aligned(spectrum);
    return kept;
}

static void release(device *device, void *prepared) {
    (void)device;
    spectra *both = prepared;
    memory_free_aligned(both->by_precision[false]);
    memory_free_aligned(both->by_precision[true]);
    free(both);
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    kernel->prepared = calloc(1, sizeof(spectra));
    const bool waits = is_long(kernel) || kernel->problem->filter->members > 1;
    if (kernel->prepared &&
        (waits || spectrum_for(device, kernel, kernel->problem->in_type == CONV_F64, (watch){0})))
        return CONV_OK;
    free(kernel->prepared);
    kernel->prepared = NULL;
    return OUT_OF_MEMORY(error);
}

/* One round through the pairs of tiles that are not done. */
typedef struct shared_work {
    const fft_code *code;
    fft_worker worker;
    int64_t scratch_bytes; /* for each thread */
    watch watch;           /* between pairs */
    bool *is_done;
    atomic_int_fast64_t next_pair, left, clamped;
} shared_work;

static void filter_pairs(void *argument, int thread) {
    shared_work *shared = argument;
    fft_worker worker = shared->worker;
    worker.scratch += thread * shared->scratch_bytes;
    for (int64_t index;
         (index = shared->next_pair++) < worker.tiling->pairs && watch_goes_on(shared->watch);)
        if (!shared->is_done[index] && shared->code->filter_pair(&worker, index)) {
            shared->is_done[index] = true;
            shared->left--;
        }
    shared->clamped += worker.clamped;
}

static bool run_round(device *device, const kernel *kernel, bool precise, shared_work *shared) {
    buffer_cache *cache = &((cpu_device *)device)->scratch;
    shared->code = fft_code_for(device, precise);
    if (kernel->problem->filter->members == 1 &&
        !(shared->worker.prepared = spectrum_for(device, kernel, precise, shared->worker.watch)))
        return false;
    shared->scratch_bytes = shared->code->scratch_bytes(&shared->worker);
    shared->next_pair = 0;
    int64_t threads =
        min64(max64(fft_threads_that_fit(device, &shared->worker, precise), 1), shared->left);
    shared->worker.scratch = buffer_cache_acquire(cache, threads * shared->scratch_bytes,
                                                  fft_room_for_scratch(device, &shared->worker));
    if (!shared->worker.scratch)
        return false;
    pool_run_watched(device->pool, (int)threads, filter_pairs, shared, shared->watch);
    buffer_cache_release(cache, shared->worker.scratch);
    return true;
}

static conv_status launch(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error) {
    const problem *problem = kernel->problem;
    lengths size = lengths_unpack(kernel->layout);
    tiling tiling = tiling_of(problem, operands, &size);
    shared_work shared = {.worker = {.problem = problem,
                                     .simd = level_for(session->device, problem),
                                     .operands = operands,
                                     .tiling = &tiling,
                                     .member = NO_MEMBER,
                                     .watch = is_long(kernel) ? session->watch : (watch){0}},
                          .watch = session->watch,
                          .is_done = calloc((size_t)tiling.pairs, sizeof(bool)),
                          .left = tiling.pairs};
    bool has_memory =
        shared.is_done && run_round(session->device, kernel, problem->in_type == CONV_F64, &shared);
    if (has_memory && shared.left > 0 && watch_goes_on(session->watch))
        has_memory = run_round(session->device, kernel, true, &shared);
    free(shared.is_done);
    session->clamped += shared.clamped;
    TRY(watch_status(session->watch, error));
    return has_memory ? CONV_OK : OUT_OF_MEMORY(error);
}

static const strip_method by_pairs = {.launch = launch};

const variant fft_variant = {.name = "transform tiles",
                             .algorithm = CONV_ALGORITHM_FFT,
                             .serves = WITH_DEPTH | WITH_DOUBLES | WITH_BANK | WITH_SIGNED,
                             .refusal = refusal,
                             .estimate = fft_cheapest,
                             .prepare = prepare,
                             .release = release,
                             .method = &by_pairs};
