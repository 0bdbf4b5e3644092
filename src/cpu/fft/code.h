/* Filtering by transform, compiled for each instruction set in float32 and in float64. */
#ifndef CONV_CPU_FFT_CODE_H
#define CONV_CPU_FFT_CODE_H

#include "cpu/fft/tiling.h"
#include "cpu/level.h"

enum { NO_MEMBER = -1 };

/* One thread's part in a launch. */
typedef struct fft_worker {
    const problem *problem;
    const simd_level *simd; /* in the problem's arithmetic */
    const operands *operands;
    const tiling *tiling;
    const void *prepared; /* a bank has none: each worker prepares the member that it meets */
    int64_t member;       /* that is in its scratch; starts as NO_MEMBER */
    watch watch;          /* once it has failed, nothing is finished */
    char *scratch;
    double likely_threshold[MOST_CHANNELS]; /* starts as 0; what each pair tells the next */
    int64_t clamped;
} fft_worker;

typedef struct fft_code {
    int lanes;
    int64_t (*prepared_bytes)(const stencil *taps, const lengths *size);
    /* Returns NULL when out of memory. Release with memory_free_aligned(). */
    void *(*prepare)(const analysis *filter, const lengths *size, watch asked);
    /* Needs only the fields up to `tiling`. */
    int64_t (*scratch_bytes)(const fft_worker *worker);
    /* In float32 it may write nothing and return false, for a problem that divides: the float64
     * code then does the pair sooner. */
    bool (*filter_pair)(fft_worker *worker, int64_t index);
} fft_code;

extern const fft_code fft_baseline, fft_avx2, fft_avx512;
extern const fft_code fft_baseline_doubles, fft_avx2_doubles, fft_avx512_doubles;

#endif
