#include "timing.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LEFT_OUT = 3 }; /* of the fastest calls, and of the slowest */

static int ascending(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

double course_milliseconds(void (*call)(void *argument), void *argument, float *output,
                           size_t pixels) {
    double times[COURSE_CALLS], sum = 0;
    for (int i = 0; i < COURSE_CALLS; i++) {
        struct timespec start, end;
        memset(output, 0, pixels * sizeof(float));
        clock_gettime(CLOCK_MONOTONIC, &start);
        call(argument);
        clock_gettime(CLOCK_MONOTONIC, &end);
        times[i] = (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6;
    }
    qsort(times, COURSE_CALLS, sizeof *times, ascending);
    for (int i = LEFT_OUT; i < COURSE_CALLS - LEFT_OUT; i++)
        sum += times[i];
    return sum / (COURSE_CALLS - 2 * LEFT_OUT);
}
