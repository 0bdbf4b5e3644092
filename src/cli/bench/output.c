#include "cli/bench/output.h"

#include <inttypes.h>

#include "cli/messages.h"
#include "cli/usage/options.h"
#include "core/types.h"

static const char *limit_name(const bench_result *result) {
    return result->memory_bound ? "memory" : "arithmetic";
}

static void print_json_text(const char *key, const char *text) {
    printf("\"%s\": ", key);
    print_json_string(stdout, text);
    printf(", ");
}

static void print_json(const bench_case *config, const bench_result *result) {
    const int *size = config->chain->size;
    printf("  {");
    print_json_text("backend", result->report.backend);
    print_json_text("device", result->report.device);
    print_json_text("algorithm", result->report.algorithm);
    print_json_text("kernel", result->report.kernel);
    print_json_text("filter", config->filter_name);
    printf("\"filter_width\": %d, \"filter_height\": %d, \"filter_depth\": %d, ", size[AXIS_X],
           size[AXIS_Y], size[AXIS_Z]);
    printf("\"width\": %" PRId64 ", \"height\": %" PRId64 ", \"depth\": %" PRId64 ", ",
           config->shape.width, config->shape.height, config->shape.depth);
    printf("\"channels\": %" PRId64 ", \"batch\": %" PRId64 ", ", config->shape.channels,
           config->shape.items);
    print_json_text("type", type_name(config->shape.type));
    print_json_text("border",
                    config->plan.border_value != 0 ? "constant" : border_name(config->plan.border));
    printf("\"kernel_ms\": %.6g, \"total_ms\": %.6g, \"copy_ms\": %.6g, ",
           result->timings.kernel_ms, result->timings.total_ms, result->timings.copy_ms);
    printf("\"gbps\": %.6g, \"copy_gbps\": %.6g, \"gflops\": %.6g, \"peak_gflops\": %.6g, ",
           result->gbps, result->copy_gbps, result->gflops, result->timings.peak_gflops);
    printf("\"gflops_equivalent\": %s, ", result->equivalent ? "true" : "false");
    print_json_text("limit", limit_name(result));
    printf("\"verified\": %s}", result->verified ? "true" : "false");
}

static void print_heading(const bench_case *config, const bench_result *result) {
    printf("%s%s: ", style_code(stdout, STYLE_BOLD), result->report.backend);
    print_text(stdout, result->report.device);
    printf("%s, %" PRId64 "x%" PRId64, style_code(stdout, STYLE_PLAIN), config->shape.width,
           config->shape.height);
    if (config->shape.depth > 1)
        printf("x%" PRId64, config->shape.depth);
    printf(" pixels");
    if (config->shape.channels > 1)
        printf(" of %" PRId64 " channels", config->shape.channels);
    if (config->shape.items > 1)
        printf(", in a batch of %" PRId64, config->shape.items);
    printf("\n%-4s %-9s %9s %9s %7s %7s %8s %8s  %-15s %-6s %s\n", "type", "algorithm", "kernel ms",
           "total ms", "GB/s", "copy", "GFLOP/s", "peak", "limit", "check", "filter");
}

static void print_row(const bench_case *config, const bench_result *result) {
    printf("%-4s %-9s %9.3f %9.3f %7.1f %7.1f %8.1f%c%8.1f  %-10s ", type_name(config->shape.type),
           result->report.algorithm, result->timings.kernel_ms, result->timings.total_ms,
           result->gbps, result->copy_gbps, result->gflops, result->equivalent ? '*' : ' ',
           result->timings.peak_gflops, limit_name(result));
    if (result->share_of_limit > 0)
        printf("%3.0f%% ", 100 * result->share_of_limit);
    else
        printf("%5s", "");
    printf("%s%-6s%s ", style_code(stdout, result->verified ? STYLE_GREEN : STYLE_RED),
           result->verified ? "ok" : "FAILED", style_code(stdout, STYLE_PLAIN));
    print_text(stdout, config->filter_name);
    const int *size = config->chain->size;
    printf(" (%dx%d", size[AXIS_X], size[AXIS_Y]);
    if (size[AXIS_Z] > 1)
        printf("x%d", size[AXIS_Z]);
    puts(")");
}

void bench_print(bench_output *output, const bench_case *config, const bench_result *result) {
    if (output->json) {
        printf("%s\n", output->rows ? "," : "[");
        print_json(config, result);
    } else {
        if (output->needs_heading && output->rows)
            putchar('\n');
        if (output->needs_heading)
            print_heading(config, result);
        print_row(config, result);
        fflush(stdout);
    }
    output->rows++;
    output->needs_heading = false;
    output->needs_footnote |= result->equivalent;
}

void bench_print_end(const bench_output *output) {
    if (output->json && output->rows)
        puts("\n]");
    if (!output->json && output->needs_footnote)
        puts("\n* The rate that plain float sums would need; this kernel does other arithmetic.");
}
