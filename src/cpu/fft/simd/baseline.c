#define CODE fft_baseline
#define VECTOR_BYTES 16

#include "cpu/fft/simd/table.h"
