#include "base/timing.h"

#include <stdlib.h>

#include "base/error.h"

enum { FEWEST_RUNS = 3, MOST_RUNS = 51, ENOUGH_MS = 250 };

static int compare_times(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

conv_status timing_median(timed_fn *work, void *argument, double *median_ms, conv_error *error) {
    double times[MOST_RUNS], total = 0;
    TRY(work(argument, &times[0], error));
    int count = 0;
    while (count < MOST_RUNS && (count < FEWEST_RUNS || total < ENOUGH_MS)) {
        TRY(work(argument, &times[count], error));
        total += times[count++];
    }
    qsort(times, (size_t)count, sizeof *times, compare_times);
    *median_ms = times[count / 2];
    return CONV_OK;
}
