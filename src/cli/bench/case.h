/* Timing one filter on random pixels on one device. */
#ifndef CONV_CLI_BENCH_CASE_H
#define CONV_CLI_BENCH_CASE_H

#include "cli/chain.h"
#include "cli/formula.h"

typedef struct bench_case {
    const char *filter_name;
    const filter_chain *chain;
    const bound_formula *formula; /* or NULL; otherwise the chain has only its size */
    conv_array shape;
    conv_plan_options plan;
    bool pageable; /* ordinary memory instead of conv_alloc()'s */
} bench_case;

typedef struct bench_result {
    conv_array out; /* has no data */
    conv_report report;
    conv_timings timings;
    bool verified;
    double gbps, copy_gbps; /* bytes read plus bytes written */
    double gflops;          /* a multiply and an add for each tap that the algorithm needs */

    /* The kernel does not do those float operations, so the peak does not bound their rate: it is
     * a formula or an FFT, uses tensor cores, or beats the peak with integers or running sums. */
    bool equivalent;
    bool memory_bound;
    double share_of_limit; /* the time at the limit over the kernel's time; 0 if not known */
} bench_result;

static inline double bench_samples(const conv_array *shape) {
    return (double)shape->items * (double)shape->depth * (double)shape->height *
           (double)shape->width * (double)shape->channels;
}

/* The weights that are not 0; or if `separable`, those of the passes along each axis. */
int64_t bench_taps(const filter_chain *chain, bool separable);

/* The result is also complete after CONV_ERROR_MISMATCH. */
conv_status bench_run(conv_context *context, const bench_case *config, bench_result *result,
                      conv_error *error);

#endif
