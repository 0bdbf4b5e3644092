#define CODE fft_avx512
#define VECTOR_BYTES 64

#include "cpu/fft/simd/table.h"
