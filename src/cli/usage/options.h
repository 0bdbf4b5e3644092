/* Every option, in the groups that commands take. Each list ends at NULL. */
#ifndef CONV_CLI_USAGE_OPTIONS_H
#define CONV_CLI_USAGE_OPTIONS_H

#include "cli/usage/option.h"

extern const option_row *const sum_options[];
extern const option_row *const deconvolve_options[];
extern const option_row *const file_options[];
extern const option_row *const missing_data_options[];
extern const option_row *const running_options[];
extern const option_row *const compare_options[];
extern const option_row *const bench_options[];
extern const option_row *const course_options[];
extern const option_row *const filters_options[];

const char *border_name(conv_border border);

#endif
