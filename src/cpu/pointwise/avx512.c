#include "cpu/pointwise/levels.h"

#define PRECISE 0
#define POINTWISE_ROWS avx512_pointwise_rows
#include "core/pointwise_rows.h"
