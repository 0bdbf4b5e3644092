/* conv bench */
#include <limits.h>
#include <math.h>

#include "base/error.h"
#include "cli/bench/output.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/device_list.h"
#include "cli/messages.h"
#include "core/types.h"

/* One that is bound by memory, one that is separable and one that is dense. */
static const char *const standard_filters[] = {"sharpen", "gaussian:2", "disk:7"};

/* Unless it is asked for by name, the reference is spared more taps than this. */
#define MOST_SERIAL_TAPS 3e8

typedef struct bench_state {
    conv_context_options context;
    bench_case base;
    bound_formula formula;
    filter_chain chains[COUNT_OF(standard_filters)];
    char names[COUNT_OF(standard_filters)][2 * PATH_MAX];
    conv_type types[2];
    int filter_count, type_count;
    bench_output output;
    conv_status outcome; /* a failure that has been reported */
} bench_state;

static conv_status read_request(const settings *request, bench_state *bench, conv_error *error) {
    bool standard = !request->filters.count && !request->formula,
         any_type = request->type == TYPE_NOT_GIVEN;
    conv_array shape = {.size = sizeof shape,
                        .items = request->items,
                        .depth = max64(request->size[AXIS_Z], 1),
                        .height = request->size[AXIS_Y],
                        .width = request->size[AXIS_X],
                        .channels = request->channels};
    *bench = (bench_state){
        .context = request->context,
        .base = {.shape = shape, .plan = request->plan, .pageable = request->pageable},
        .types = {any_type ? CONV_F32 : (conv_type)request->type, CONV_U8},
        .filter_count = standard ? COUNT_OF(standard_filters) : 1,
        .type_count = standard && any_type ? 2 : 1,
        .output.json = request->json};
    if (bench_samples(&shape) > (double)CONV_MAX_SAMPLES)
        return FAIL(error, CONV_ERROR_ARGUMENT, "that size is past the limit of 2^36 samples");
    return check_device_choice(&bench->context, error);
}

static conv_status load_filters(const settings *request, bench_state *bench, conv_error *error) {
    for (int i = 0; i < bench->filter_count; i++) {
        filter_names names =
            request->filters.count ? request->filters : (filter_names){{standard_filters[i]}, 1};
        TRY(chain_load(&names, (filter_options){0}, &bench->chains[i], error));
        if (*bench->chains[i].remarks.note)
            print_note("%s", bench->chains[i].remarks.note);
        for (int k = 0; k < names.count; k++) {
            size_t used = strlen(bench->names[i]);
            snprintf(bench->names[i] + used, sizeof bench->names[i] - used, "%s%s",
                     k ? " then " : "", names.names[k]);
        }
    }
    return CONV_OK;
}

static conv_status load_formula(const settings *request, bench_state *bench, conv_error *error) {
    TRY(formula_check_options(request, error));
    TRY(formula_load(request, &(conv_spacing){0}, &bench->formula, error));
    if (bench->formula.info.is_mean)
        return FAIL(error, CONV_ERROR_ARGUMENT, "bench times images; leave out the mean()");
    bench->base.formula = &bench->formula;
    memcpy(bench->chains[0].size, bench->formula.size, sizeof bench->formula.size);
    snprintf(bench->names[0], sizeof bench->names[0], "%s", request->formula);
    return CONV_OK;
}

static conv_status load(const settings *request, bench_state *bench, conv_error *error) {
    TRY((request->formula ? load_formula : load_filters)(request, bench, error));
    if (bench->chains[0].size[AXIS_Z] > 1 && request->size[AXIS_X] && bench->base.shape.depth == 1)
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "a 3-D filter needs a stack of pages, but --size gives a single picture; give WxHxD");
    return CONV_OK;
}

/* Each default is this many pixels along the side of a square, or of a cube. */
static int default_side(const conv_device *device, bool is_cube) {
    if (device->is_gpu)
        return is_cube ? 512 : 8192;
    if (strcmp(device->backend, "serial") == 0)
        return is_cube ? 32 : 256;
    if (strcmp(device->backend, "opencl") == 0)
        return is_cube ? 96 : 1024;
    return is_cube ? 256 : 4096;
}

/* A batch shares those pixels among its items. */
static void choose_size(const conv_device *device, bool is_cube, conv_array *shape) {
    double shrinking = pow((double)shape->items, is_cube ? 1.0 / 3 : 1.0 / 2);
    shape->width = shape->height = max64(llround(default_side(device, is_cube) / shrinking), 2);
    shape->depth = is_cube ? shape->width : 1;
}

static bool is_too_slow(const bench_state *bench, const conv_device *device,
                        const bench_case *config) {
    return !bench->context.backend && strcmp(device->backend, "serial") == 0 &&
           bench_samples(&config->shape) * (double)bench_taps(config->chain, false) >
               MOST_SERIAL_TAPS;
}

static void report_failure(bench_state *bench, conv_status status, const conv_error *error) {
    print_error("%s", error->message);
    if (bench->outcome != CONV_ERROR_MISMATCH)
        bench->outcome = status;
}

/* Fails only where every other case would fail in the same way. */
static conv_status run_case(bench_state *bench, conv_context *context, const conv_device *device,
                            const bench_case *config, conv_error *error) {
    if (is_too_slow(bench, device, config)) {
        print_note("skipped %s on serial, which would be slow; -b serial runs it",
                   config->filter_name);
        return CONV_OK;
    }
    bench_result result;
    conv_status status = bench_run(context, config, &result, error);
    if (status == CONV_OK || status == CONV_ERROR_MISMATCH)
        bench_print(&bench->output, config, &result);
    if (status == CONV_OK || status == CONV_ERROR_ARGUMENT)
        return status;
    error_prefix(error, "%s in %s on %s", config->filter_name, type_name(config->shape.type),
                 device->backend);
    if (status == CONV_ERROR_UNSUPPORTED && (!bench->context.backend || bench->filter_count > 1))
        print_note("skipped %s", error->message);
    else
        report_failure(bench, status, error);
    return CONV_OK;
}

static conv_status run_device(bench_state *bench, const conv_device *device, conv_error *error) {
    conv_context_options options = bench->context;
    options.backend = device->backend;
    options.device = device->number;
    conv_context *context;
    conv_status status = conv_context_create(&options, &context, error);
    if (status != CONV_OK) {
        report_failure(bench, status, error);
        return CONV_OK;
    }
    bench_case config = bench->base;
    if (config.shape.width == 0)
        choose_size(device, bench->chains[0].size[AXIS_Z] > 1, &config.shape);
    bench->output.needs_heading = true;
    for (int i = 0; status == CONV_OK && i < bench->type_count * bench->filter_count; i++) {
        config.shape.type = bench->types[i / bench->filter_count];
        config.chain = &bench->chains[i % bench->filter_count];
        config.filter_name = bench->names[i % bench->filter_count];
        /* auto may take another device for each case. */
        bench->output.needs_heading |= strcmp(device->backend, "auto") == 0;
        status = run_case(bench, context, device, &config, error);
    }
    conv_context_destroy(context);
    return status;
}

static conv_status run_named_backend(bench_state *bench, conv_error *error) {
    const char *backend = bench->context.backend;
    conv_device named = {.backend = backend,
                         .number = bench->context.device,
                         .is_gpu = strcmp(backend, "cuda") == 0};
    device_list list = {.count = 0};
    if (strcmp(backend, "opencl") == 0 && bench->base.shape.width == 0)
        device_list_fill(&list);
    for (const conv_device *device = list.devices; device < list.devices + list.count; device++)
        if (strcmp(device->backend, backend) == 0 &&
            (named.number < 0 ? device->is_default : device->number == named.number))
            named.is_gpu = device->is_gpu;
    return run_device(bench, &named, error);
}

static conv_status run_every_device(bench_state *bench, conv_error *error) {
    device_list list;
    device_list_fill(&list);
    for (int i = 0; i < list.count; i++)
        if (list.devices[i].number >= 0)
            TRY(run_device(bench, &list.devices[i], error));
    return CONV_OK;
}

static conv_status run_all(const settings *request, bench_state *bench, conv_error *error) {
    TRY(load(request, bench, error));
    TRY(bench->context.backend ? run_named_backend(bench, error) : run_every_device(bench, error));
    if (bench->outcome == CONV_OK && bench->output.rows == 0)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "every case was skipped; try --algorithm auto");
    error->message[0] = '\0';
    return bench->outcome;
}

conv_status command_bench(const settings *request, conv_error *error) {
    bench_state bench;
    TRY(read_request(request, &bench, error));
    conv_status status = run_all(request, &bench, error);
    bench_print_end(&bench.output);
    for (int i = 0; i < bench.filter_count; i++)
        chain_release(&bench.chains[i]);
    formula_release(&bench.formula);
    return status;
}
