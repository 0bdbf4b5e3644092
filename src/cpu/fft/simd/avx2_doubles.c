#define CODE fft_avx2_doubles
#define VECTOR_BYTES 32
#define DOUBLES

#include "cpu/fft/simd/table.h"
