/* kernels/pointwise.cl as C. Define PRECISE, and POINTWISE_ROWS as the name of the function to
 * make. */
#include <tgmath.h>

#include "base/numbers.h"
#include "core/border.h"
#include "core/pointwise.h"

typedef uint8_t uchar;
typedef unsigned short ushort;
typedef unsigned uint;

enum {
    FOLD_EDGE = CONV_BORDER_EDGE,
    FOLD_SYMMETRIC = CONV_BORDER_SYMMETRIC,
    FOLD_WRAP = CONV_BORDER_WRAP
};

#define ON_HOST 1
#define GLOBAL
#define FRAME_SPACE const
#define DEVICE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")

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

#include "kernels/pointwise_runs.h"

#include "kernels/elementary.h"
#include "kernels/srgb.h"

#include "kernels/pointwise.cl"

#include "core/pointwise_host.h"
