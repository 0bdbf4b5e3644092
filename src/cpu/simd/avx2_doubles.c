#define DOUBLES
#include "cpu/simd/avx2.c" // NOLINT(bugprone-suspicious-include)
