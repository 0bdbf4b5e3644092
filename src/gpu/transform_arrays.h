/* The correlation of two arrays by a library's transforms. */
#ifndef CONV_GPU_TRANSFORM_ARRAYS_H
#define CONV_GPU_TRANSFORM_ARRAYS_H

#include "gpu/session.h"

/* The functions of kernels/arrays.cl, in their program. */
enum { CORRELATE_ARRAYS, ADD_PARTS, CUT_ARRAYS, MULTIPLY_ARRAYS, PASTE_ARRAYS };

/* Does nothing, and leaves `is_done` false, where direct sums are faster or the library is missing.
 */
conv_status transform_arrays(session *session, const gpu_program *program, const array_pair *work,
                             bool *is_done, conv_error *error);

#endif
