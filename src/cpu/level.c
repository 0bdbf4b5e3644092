#include "cpu/level.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/processor.h"

static const char *const names[] = {"baseline", "avx2", "avx512"};

/* The level of that rank in `names`, or NULL where the processor lacks it. */
static const simd_level *level_if_present(int rank) {
#ifdef __x86_64__
    if (rank == 2 && this_processor()->has_avx512)
        return &avx512_level;
    if (rank == 1 && this_processor()->has_avx2)
        return &avx2_level;
#endif
    return rank == 0 ? &baseline_level : NULL;
}

conv_status level_choose(const simd_level **level, conv_error *error) {
    const char *mask = getenv("CONV_CPU");
    int rank = COUNT_OF(names) - 1;
    while (mask && *mask && strcmp(mask, names[rank]) != 0)
        if (--rank < 0)
            return FAIL(error, CONV_ERROR_DEVICE,
                        "CONV_CPU is '%.40s'; unset it, or use avx512, avx2 or baseline", mask);
    while (!(*level = level_if_present(rank)))
        rank--;
    return CONV_OK;
}

bool level_takes(const simd_level *level, tap_form form) {
#ifdef __x86_64__
    if (level == &avx512_level && form == TAP_WORDS)
        return this_processor()->has_vnni;
#endif
    return form != TAP_BYTES || level->multiplies_bytes;
}
