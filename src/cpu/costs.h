/* The costs of cost_table.h for one kind of processor. */
#ifndef CONV_CPU_COSTS_H
#define CONV_CPU_COSTS_H

typedef struct level_costs {
#define COST(name, ...) double name;
#include "cpu/cost_table.h"
#undef COST
} level_costs;

struct simd_level;

/* Only the program that fits them writes to them. */
level_costs *costs_of(const struct simd_level *simd);

#endif
