/* --solution: anyone's files, built and run in test_hw6's harness by scripts/run_solution.py. */
#ifndef CONV_CLI_COURSE_SOLUTION_H
#define CONV_CLI_COURSE_SOLUTION_H

#include "cli/course/backend.h"

/* As course_time_backend(), for the files in the folder. */
conv_status course_time_solution(const char *folder, conv_context_options options,
                                 const course_job *job, course_timing *timing, conv_error *error);

/* Says so if the working directory holds a kernel and is not `folder`, which may be NULL. */
void course_note_unused_solution(const char *folder);

#endif
