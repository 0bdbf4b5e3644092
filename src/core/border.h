/* The border rule. */
#ifndef CONV_CORE_BORDER_H
#define CONV_CORE_BORDER_H

#include "base/numbers.h"
#include "conv.h"

enum { OUTSIDE = -1 };

/* The places after which the padded line repeats itself, or 0 if its ends go on for ever. */
static inline int64_t border_period(conv_border border, int64_t size) {
    if (border == CONV_BORDER_ZERO || border == CONV_BORDER_EDGE || size == 1)
        return 0;
    return border == CONV_BORDER_WRAP ? size : 2 * size - (border == CONV_BORDER_SYMMETRIC ? 0 : 2);
}

/* The place in 0..size-1 that stands for `index`, however far out, or OUTSIDE for a zero. */
static inline int64_t border_fold(conv_border border, int64_t index, int64_t size) {
    if (index >= 0 && index < size)
        return index;
    const int64_t period = border_period(border, size);
    if (period == 0)
        return border == CONV_BORDER_ZERO ? OUTSIDE : index < 0 ? 0 : size - 1;
    int64_t phase = index >= -period && index < period ? index : index % period;
    phase += phase < 0 ? period : 0;
    if (phase < size)
        return phase;
    return border == CONV_BORDER_SYMMETRIC ? period - 1 - phase : period - phase;
}

/* The same for so many places of a border. They come in runs that go up or down by one. */
static inline void border_list(conv_border border, int64_t size, int64_t first, int64_t count,
                               int32_t *places) {
    for (int64_t k = 0; k < count;) {
        int64_t place = border_fold(border, first + k, size), run = count - k, step = 0;
        if (border_period(border, size) > 0) {
            step = border_fold(border, first + k + 1, size) - place;
            run = min64(run, step == 1 ? size - place : step == -1 ? place + 1 : 1);
        }
        for (const int64_t end = k + run; k < end; k++, place += step)
            places[k] = (int32_t)place;
    }
}

#endif
