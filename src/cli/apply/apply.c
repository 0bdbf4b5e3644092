/* conv apply */
#include "base/error.h"
#include "cli/apply/batch.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "io/filter_file.h"

typedef struct apply_request {
    const char *filter;
    const settings *given;
    batch_options batch;
    bool skip_existing;
} apply_request;

static conv_status read_request(const settings *given, apply_request *request, conv_error *error) {
    *request = (apply_request){.filter = given->filters.names[0],
                               .given = given,
                               .batch = {.context = given->context,
                                         .plan = given->plan,
                                         .verbose = given->verbose,
                                         .job = {.wraps = given->plan.border == CONV_BORDER_WRAP,
                                                 .converts = given->type != TYPE_NOT_GIVEN,
                                                 .type = (conv_type)given->type,
                                                 .quality = given->quality}},
                               .skip_existing = given->skip_existing};
    request->batch.plan.verify = given->verify ? CONV_VERIFY_ALL : CONV_VERIFY_NONE;

    bool has_input = given->operand_count > 0 || given->list_file;
    const char *missing = !request->filter ? "a filter (-f)"
                          : !has_input     ? "an input"
                          : !given->output ? "an output (-o)"
                                           : NULL;
    if (missing)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "apply needs %s, as in: conv apply -f gaussian:2 photo.jpg -o soft.jpg",
                    missing);
    return check_device_choice(&given->context, error);
}

/* A job with no format yet takes its input's, which may be JPEG. */
static bool may_write_jpeg(const job_list *list) {
    for (int i = 0; i < list->count; i++)
        if (!list->jobs[i].format || list->jobs[i].format->has_quality)
            return true;
    return false;
}

static conv_status run_request(const apply_request *request, job_list *list, conv_error *error) {
    TRY(job_list_make(request->given, list, error));
    if (request->batch.job.quality && !may_write_jpeg(list))
        return FAIL(error, CONV_ERROR_ARGUMENT, "--quality is for JPEG, but no output is a JPEG");
    int skipped = request->skip_existing ? job_list_drop_finished(list) : 0;
    if (skipped > 0)
        print_note("skipping %d file%s whose output exists", skipped, skipped == 1 ? "" : "s");
    signals_protect_outputs();
    return batch_run(list, &request->batch, error);
}

conv_status command_apply(const settings *given, conv_error *error) {
    apply_request request;
    TRY(read_request(given, &request, error));
    conv_filter *filter;
    TRY(filter_load(request.filter, &filter, error));
    request.batch.filter = filter;
    job_list list;
    conv_status status = run_request(&request, &list, error);
    job_list_release(&list);
    conv_filter_destroy(filter);
    return status;
}
