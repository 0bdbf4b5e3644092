#include "cpu/costs.h"

#include "cpu/level.h"
#include "cpu/processor.h"

#ifdef __SSE2__
#define BASELINE_WORD_FMAS 1.0
#elif defined __aarch64__
#define BASELINE_WORD_FMAS 4.0 /* two multiplications and two additions */
#else
#define BASELINE_WORD_FMAS 5.0 /* with no instruction for it */
#endif

const level_costs *costs_of(const simd_level *simd) {
    static const level_costs by_rank[] = {
        /* Baseline: a multiplication, an addition and a copy take about a cycle at 3 GHz. */
        {0.3, 1.0, BASELINE_WORD_FMAS, 12, 1.8, 0.25},
        /* AVX2: two multiply-adds a cycle at 2.7 GHz. Half of all shifted loads straddle lines. */
        {0.19, 1.6, 1.55, 18, 0.6, 0.25},
        /* AVX-512: two a cycle at 2.4 GHz. Every shifted load straddles. */
        {0.21, 2.2, 1.1, 14, 2.0, 0.25}};
    /* An EPYC shuffles whole cache lines faster than a Xeon, and its L3 cache is nearer. */
    static const level_costs amd_avx512 = {0.21, 2.2, 1.1, 20, 1.2, 0.05};
    if (simd->rank == 2 && this_processor()->is_amd)
        return &amd_avx512;
    return &by_rank[simd->rank];
}
