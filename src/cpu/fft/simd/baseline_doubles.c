#define CODE fft_baseline_doubles
#define VECTOR_BYTES 16
#define DOUBLES

#include "cpu/fft/simd/table.h"
