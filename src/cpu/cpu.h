/* The back end for every core of the host's processor, with vector instructions. */
#ifndef CONV_CPU_CPU_H
#define CONV_CPU_CPU_H

#include "core/backend.h"

extern const backend cpu_backend;

/* The costs that price its kernels, for the program that fits them. */
struct level_costs *cpu_costs(const device *device);

#endif
