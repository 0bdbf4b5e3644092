/* The course's way to time a function, for `conv` and test_hw6 alike. */
#ifndef CONV_COURSE_TIMING_H
#define CONV_COURSE_TIMING_H

#include <stddef.h>

enum { COURSE_CALLS = 10 };

/* Makes ten calls, clears the output before each, and returns the mean of the middle four. */
double course_milliseconds(void (*call)(void *argument), void *argument, float *output,
                           size_t pixels);

#endif
