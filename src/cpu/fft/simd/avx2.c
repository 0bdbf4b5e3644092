#define CODE fft_avx2
#define VECTOR_BYTES 32

#include "cpu/fft/simd/table.h"
