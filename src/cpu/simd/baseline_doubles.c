#define DOUBLES
#include "cpu/simd/baseline.c" // NOLINT(bugprone-suspicious-include)
