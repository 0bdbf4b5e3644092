/* Pointwise work between a narrow array and its transpose, as when a schedule has made another axis
 * x. Along that x, the narrow array's samples lie apart and would be moved one at a time:
 *
 *     narrow   a0 b0 c0 a1 b1 c1 a2 b2 c2...        rows   a0 a1 a2...
 *                                                          b0 b1 b2...
 *                                                          c0 c1 c2...
 *
 * So the program runs along the narrow array's memory instead, to or from a chunk of reals, and
 * whole vectors are transposed between that chunk and the rows. */
#ifndef CONV_CPU_TRANSPOSING_H
#define CONV_CPU_TRANSPOSING_H

#include "core/backend.h"

/* Does the work if it is of that kind, and returns whether it was. */
bool transposing_run(session *session, pointwise_rows_fn *program, const pointwise *work);

#endif
