/* kernels/means.h as C. */
#ifndef CONV_CORE_MEANS_H
#define CONV_CORE_MEANS_H

#include <math.h>
#include <stdint.h>

#define DEVICE static inline
#include "kernels/means.h"
#undef DEVICE

#endif
