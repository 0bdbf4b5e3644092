#define CODE fft_avx2
#define VECTOR_BYTES 32
#define PRECISE 0

#include "cpu/fft/simd/table.h"
