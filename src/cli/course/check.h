/* Judging a back end's result against serialConv()'s, pixel by pixel. */
#ifndef CONV_CLI_COURSE_CHECK_H
#define CONV_CLI_COURSE_CHECK_H

#include "cli/course/job.h"

typedef struct course_verdict {
    double largest_error; /* infinite for a NaN */
    size_t wrong, first_wrong;
} course_verdict;

/* The error that the job's pixels may have: 0 where every sum is exact. Refuses a job whose sums
 * are not finite, since serialConv() is then no judge. */
conv_status course_tolerance(const course_job *job, double *tolerance, conv_error *error);

course_verdict course_check(const course_job *job, double tolerance);

#endif
