/* Getting the program for a spec: from the object cache, the built-in binary, the disk cache or the
 * compiler, in that order. */
#ifndef CONV_GPU_PROGRAMS_H
#define CONV_GPU_PROGRAMS_H

#include "gpu/object_cache.h"
#include "gpu/program_spec.h"

conv_status programs_start(gpu *gpu, conv_error *error);
void programs_stop(gpu *gpu);

/* The object is a gpu_program. Release it with object_cache_release(). */
conv_status program_acquire(gpu *gpu, const program_spec *spec, cached_object **cached,
                            conv_error *error);

/* Holds it until the device is closed, and gives its functions. */
conv_status program_keep(gpu *gpu, const program_spec *spec, void ***functions, conv_error *error);

/* What program_acquire() would take now, for a program of so many instructions. Reads no disk. */
double program_setup_ms(const gpu *gpu, const program_spec *spec, double code_size);

/* Tells it that a run took so much longer for want of the program. Once the losses equal its build,
 * that starts on another thread. */
void program_missed(gpu *gpu, const program_spec *spec, double code_size, double lost_ms);

#endif
