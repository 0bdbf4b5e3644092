#define CODE fft_baseline
#define VECTOR_BYTES 16
#define PRECISE 0

#include "cpu/fft/simd/table.h"
