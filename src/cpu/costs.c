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

enum { AMD_AVX512 = 3, COLUMNS };

level_costs *costs_of(const simd_level *simd) {
    static level_costs columns[COLUMNS] = {
#define COST(name, baseline, avx2, avx512, amd)                                                    \
    [0].name = (baseline), [1].name = (avx2), [2].name = (avx512), [AMD_AVX512].name = (amd),
#include "cpu/cost_table.h"
#undef COST
    };
    /* An EPYC shuffles whole cache lines faster than a Xeon, and its L3 cache is nearer. */
    return &columns[simd->rank == 2 && this_processor()->is_amd ? AMD_AVX512 : simd->rank];
}
