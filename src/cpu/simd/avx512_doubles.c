#define DOUBLES
#include "cpu/simd/avx512.c" // NOLINT(bugprone-suspicious-include)
