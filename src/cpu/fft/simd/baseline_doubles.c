#define CODE fft_baseline_doubles
#define VECTOR_BYTES 16
#define PRECISE 1

#include "cpu/fft/simd/table.h"
