/* The level that every processor of its kind has. */
#define LEVEL baseline_level
#define LEVEL_IN_DOUBLES baseline_doubles
#define RANK 0
#define VECTOR_BYTES 16

#ifdef __aarch64__
#include "cpu/simd/neon.h"
#else
#include "cpu/simd/portable.h"
#endif

#include "cpu/simd/table.h"
