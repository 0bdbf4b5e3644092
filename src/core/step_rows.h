/* The steps as C. Define PRECISE, and STEP_ROWS as the name of the function to make. */
#include <tgmath.h>

#include "base/numbers.h"
#include "core/border.h"
#include "core/step.h"

typedef uint8_t uchar;
typedef unsigned short ushort;
typedef unsigned uint;

#define ON_HOST 1
#define GLOBAL
#define DEVICE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

DEVICE float as_float(uint bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

DEVICE uint as_uint(float value) {
    uint bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#include "kernels/step_runs.h"

#include "kernels/srgb.h"
#include "kernels/steps.cl"

/* A run ends where the source begins or ends, so that only a border is read sample by sample. */
static int64_t end_of_run(const step_frame *frame, int64_t x, int64_t end) {
    int64_t begins = -frame->origin[AXIS_X], ends = begins + frame->extent[AXIS_X];
    int64_t edge = x < begins ? begins : x < ends ? ends : INT64_MAX;
    return min64(min64(x + RUN, end), edge);
}

int64_t STEP_ROWS(const pointwise *work, step_area area) {
    const step_frame frame = work->frame; /* a copy, which the stores cannot alias */
    pixel_run run;
    run.is_folded = false;
    for (int index = 0; index < STEP_OPERANDS; index++)
        run.bases[index] = work->bases[index];
    int64_t clamped = 0;
    for (int64_t row = area.first_row; row < area.end_row; row++) {
        place_run(&frame, row, &run);
        for (run.x = (int)area.left; run.x < area.right; run.x += run.count) {
            run.count = (int)(end_of_run(&frame, run.x, area.right) - run.x);
            clamped += take_step(&frame, &run);
        }
    }
    return clamped;
}
