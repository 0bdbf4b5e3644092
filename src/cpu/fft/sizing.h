/* Chooses the transform's lengths by time, within the memory cap. */
#ifndef CONV_CPU_FFT_SIZING_H
#define CONV_CPU_FFT_SIZING_H

#include "core/backend.h"
#include "cpu/fft/code.h"

/* The code for the device's instruction set. */
const fft_code *fft_code_for(const device *device, bool precise);

/* The threads, if any, for whose scratch the operands' memory has room beside the spectra. */
int64_t fft_threads_that_fit(const device *device, const fft_worker *worker, bool precise);

/* What the memory cap leaves beside the spectra. */
int64_t fft_room_for_scratch(const device *device, const fft_worker *worker);

/* Whether the memory has room for the smallest transform. */
bool fft_fits(const device *device, const problem *problem, const operands *operands);
cost fft_cheapest(const device *device, const problem *problem, const operands *operands);

#endif
