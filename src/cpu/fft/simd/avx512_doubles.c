#define CODE fft_avx512_doubles
#define VECTOR_BYTES 64
#define DOUBLES

#include "cpu/fft/simd/table.h"
