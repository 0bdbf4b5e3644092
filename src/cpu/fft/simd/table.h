/* Builds CODE for the vectors of the file that includes this one. */
#include "cpu/fft/simd/divisor.h"

static int64_t scratch_bytes(const fft_worker *worker) {
    fft_worker counter = {.problem = worker->problem,
                          .simd = worker->simd,
                          .operands = worker->operands,
                          .tiling = worker->tiling};
    tile_pair pair;
    return pair_begin(&pair, &counter, 0);
}

static bool filter_pair(fft_worker *worker, int64_t index) {
    tile_pair pair;
    pair_begin(&pair, worker, index);
    marks_clear(&pair.shape, pair.eligible);
    for (int half = 0; half < pair.half_count; half++)
        mark_outputs(&pair.shape, pair.eligible, half, outputs_of(&pair, half));

    bool divides = problem_divides(pair.problem);
    if (divides && !sum_divisor(&pair))
        return false;
    for (int channel = 0; channel < pair.channels - divides; channel++)
        sum_channel(&pair, channel);
    if (!pair.is_stored && pair_goes_on(&pair))
        store_sums(&pair);
    for (int half = 0; half < pair.half_count; half++)
        worker->clamped += pair.halves[half].clamped;
    return true;
}

const fft_code CODE = {.lanes = LANES,
                       .prepared_bytes = prepared_bytes,
                       .prepare = prepare,
                       .scratch_bytes = scratch_bytes,
                       .filter_pair = filter_pair};
