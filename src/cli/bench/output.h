/* Printing results as they come, as a table or as a JSON array. */
#ifndef CONV_CLI_BENCH_OUTPUT_H
#define CONV_CLI_BENCH_OUTPUT_H

#include "cli/bench/case.h"

typedef struct bench_output {
    bool json;
    int rows;
    bool needs_heading; /* set it before each device's first row */
    bool needs_footnote;
} bench_output;

void bench_print(bench_output *output, const bench_case *config, const bench_result *result);
void bench_print_end(const bench_output *output);

#endif
