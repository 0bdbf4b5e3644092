/* Builds CODE for the vectors of the file that includes this one. */
#include "cpu/fft/simd/divisor.h"

static int64_t scratch_bytes(const fft_worker *worker) {
    fft_worker counter = {.problem = worker->problem,
                          .simd = worker->simd,
                          .operands = worker->operands,
                          .grid = worker->grid};
    piece part;
    return piece_begin(&part, &counter, 0);
}

static bool filter_piece(fft_worker *worker, int64_t index) {
    piece part;
    piece_begin(&part, worker, index);
    marks_clear(&part.shape, part.open);
    for (int half = 0; half < part.half_count; half++)
        mark_outputs(&part.shape, part.open, half, outputs_of(&part, half));

    bool divides = problem_divides(part.problem);
    if (divides && !sum_divisor(&part))
        return false;
    for (int channel = 0; channel < part.channels - divides; channel++)
        sum_channel(&part, channel);
    if (!part.is_stored)
        store_sums(&part);
    for (int half = 0; half < part.half_count; half++)
        worker->clamped += part.halves[half].clamped;
    return true;
}

const fft_code CODE = {.lanes = LANES,
                       .prepared_bytes = prepared_bytes,
                       .prepare = prepare,
                       .scratch_bytes = scratch_bytes,
                       .filter_piece = filter_piece};
