/* Getting a recipe's program: from the device's store, the built-in binary, the disk cache or the
 * compiler, in that order. */
#ifndef CONV_GPU_PROGRAMS_H
#define CONV_GPU_PROGRAMS_H

#include "gpu/recipe.h"
#include "gpu/store.h"

conv_status programs_start(gpu *card, conv_error *error);
void programs_stop(gpu *card);

/* The object is a gpu_program. Release it with store_let_go(). */
conv_status program_hold(gpu *card, const recipe *source, stored **held, conv_error *error);

/* Holds it until the device is closed, and gives its first function. */
conv_status program_keep(gpu *card, const recipe *source, void **function, conv_error *error);

/* What program_hold() would take now, for a program of so many instructions. Reads no disk. */
double program_setup_ms(const gpu *card, const recipe *source, double code_size);

/* Tells it that a run took so much longer for want of the program. Once the losses equal its build,
 * that starts on another thread. */
void program_missed(gpu *card, const recipe *source, double code_size, double lost_ms);

#endif
