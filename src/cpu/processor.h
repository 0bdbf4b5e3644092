/* What the processor says of itself. All of it is false or empty but on x86-64. */
#ifndef CONV_CPU_PROCESSOR_H
#define CONV_CPU_PROCESSOR_H

#include <stdbool.h>

typedef struct processor {
    char model[49];
    bool is_amd;
    bool has_avx2;   /* with FMA */
    bool has_avx512; /* F, BW, DQ and VL, and AVX2 */
    bool has_vnni;
} processor;

const processor *this_processor(void);

#endif
