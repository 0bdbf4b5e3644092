#define CODE fft_avx512_doubles
#define VECTOR_BYTES 64
#define PRECISE 1

#include "cpu/fft/simd/table.h"
