/* conv apply */
#include "base/error.h"
#include "cli/apply/batch.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "cli/values.h"
#include "io/filter_file.h"

static const char help[] =
    "Usage: conv apply -f FILTER [options] INPUT... -o OUTPUT\n"
    "\n"
    "Filters images: out = scale * sum(weight * pixel) + bias, on each channel.\n"
    "An INPUT is a BMP, PNM, PFM, PNG, JPEG or TIFF file, a folder, or - for standard input.\n"
    "\n"
    "Filter:\n"
    "  -f, --filter FILTER    a name from `conv filters`, rows such as \"1 2 1; 2 4 2; 1 2 1\",\n"
    "                         a text file, a gray image, or N for filterN.csv\n"
    "      --border MODE      what lies left of a row abcd: edge aa (default), zero 00,\n"
    "                         symmetric ba, reflect101 cb, or wrap cd\n"
    "      --flip             true convolution instead of correlation\n"
    "      --anchor X,Y       the weight over the output pixel, from 0,0 (default: the centre)\n"
    "      --normalize        divide by the sum of the weights\n"
    "      --scale S          multiply the sum by S, such as 0.5 or 1/16\n"
    "      --abs              take the absolute value, before the bias\n"
    "      --bias B           add B, in the image's own units\n"
    "\n"
    "Files:\n"
    "  -o, --output OUTPUT    a file, which may be the input; - for standard output; or FOLDER/\n"
    "      --type TYPE        u8, u16 or f32 (default: the input's); values are not rescaled\n"
    "      --format EXTENSION bmp, pgm, ppm, pnm, pfm, png, jpg or tif (default: by the output's\n"
    "                         name, else the input's format)\n"
    "      --quality N        of JPEG output, 1 to 100 (default: 95)\n"
    "      --files-from LIST  read the inputs' names from a file, one a line; - for standard "
    "input\n"
    "      --skip-existing    leave out inputs whose output exists, to resume a batch\n"
    "\n"
    "Running:\n"
    "  -b, --backend NAME     auto (default), serial, cpu, opencl or cuda\n"
    "  -d, --device N         a number from `conv devices`, with -b\n"
    "      --algorithm NAME   auto (default), direct, separable, fft or tensor\n"
    "      --threads N        use at most N threads\n"
    "      --memory SIZE      cap working memory, such as 64M (default: half of RAM)\n"
    "      --reproducible     the same pixels, bit for bit, on every back end and machine\n"
    "      --verify           check every pixel against the reference; exit 3 on a miss\n"
    "  -v, --verbose          show back end, device, algorithm, times and pixels clamped\n"
    "  -h, --help             show this help\n"
    "\n"
    "Examples:\n"
    "  conv apply -f gaussian:2 photo.jpg -o soft.jpg\n"
    "  conv apply -f sobel-x --abs scan.png -o edges.png\n"
    "  conv apply -f \"1 2 1; 2 4 2; 1 2 1\" --normalize photo.png -o photo.png\n"
    "  conv apply -f unsharp:1.5,0.8 photos/ -o sharp/\n"
    "  conv apply -f psf.tif --flip --normalize --type f32 stack.tif -o blurred.tif\n";

typedef struct apply_request {
    const char *filter;
    job_request files;
    batch_options batch;
    bool skip_existing;
} apply_request;

static conv_status parse_format(const char *text, void *target, conv_error *error) {
    const image_format *format = *(const image_format **)target = format_by_extension(text);
    if (!format)
        return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a format that conv writes (%s)", text,
                    format_list_built().text);
    return format_check_built(format, error);
}

static conv_status parse_quality(const char *text, void *target, conv_error *error) {
    return parse_whole_number(text, 1, 100, target, error);
}

/* The course run has -i, so its users try it here. */
static conv_status refuse_input_option(const char *text, void *target, conv_error *error) {
    (void)target;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "apply takes inputs as they are: leave out the option before '%s'", text);
}

static conv_status read_request(int argc, char **argv, apply_request *request, conv_error *error) {
    batch_options *batch = &request->batch;
    conv_plan_options *plan = &batch->plan;
    bool verify = false;
    option_row options[] = {
        {'f', "filter", parse_text, &request->filter, false},
        {0, "border", parse_border, &plan->border, false},
        {0, "flip", NULL, &plan->flip, false},
        {0, "anchor", parse_anchor, plan, false},
        {0, "normalize", NULL, &plan->normalize, false},
        {0, "scale", parse_number, &plan->scale, false},
        {0, "abs", NULL, &plan->absolute, false},
        {0, "bias", parse_number, &plan->bias, false},
        {'i', "input", refuse_input_option, NULL, false},
        {'o', "output", parse_text, &request->files.output, false},
        {0, "type", parse_type, &batch->job.type, false},
        {0, "format", parse_format, &request->files.format, false},
        {0, "quality", parse_quality, &batch->job.quality, false},
        {0, "files-from", parse_text, &request->files.list_file, false},
        {0, "skip-existing", NULL, &request->skip_existing, false},
        {'b', "backend", parse_backend, &batch->context.backend, false},
        {'d', "device", parse_index, &batch->context.device, false},
        {0, "algorithm", parse_algorithm, &plan->algorithm, false},
        {0, "threads", parse_count, &batch->context.threads, false},
        {0, "memory", parse_bytes, &batch->context.memory, false},
        {0, "reproducible", NULL, &plan->reproducible, false},
        {0, "verify", NULL, &verify, false},
        {'v', "verbose", NULL, &batch->verbose, false},
        {0},
    };
    TRY(options_parse(argc, argv, options, help, &request->files.input_count, error));
    request->files.inputs = argv + 1;
    plan->verify = verify ? CONV_VERIFY_ALL : CONV_VERIFY_NONE;
    batch->job.converts = option_given(options, "type");
    batch->job.wraps = plan->border == CONV_BORDER_WRAP;

    bool has_input = request->files.input_count > 0 || request->files.list_file;
    const char *missing = !request->filter         ? "a filter (-f)"
                          : !has_input             ? "an input"
                          : !request->files.output ? "an output (-o)"
                                                   : NULL;
    if (missing)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "apply needs %s, as in: conv apply -f gaussian:2 photo.jpg -o soft.jpg",
                    missing);
    return check_device_choice(&batch->context, error);
}

/* A job with no format yet takes its input's, which may be JPEG. */
static bool may_write_jpeg(const job_list *list) {
    for (int i = 0; i < list->count; i++)
        if (!list->jobs[i].format || list->jobs[i].format->has_quality)
            return true;
    return false;
}

static conv_status run_request(const apply_request *request, job_list *list, conv_error *error) {
    TRY(job_list_make(&request->files, list, error));
    if (request->batch.job.quality && !may_write_jpeg(list))
        return FAIL(error, CONV_ERROR_ARGUMENT, "--quality is for JPEG, but no output is a JPEG");
    int skipped = request->skip_existing ? job_list_drop_finished(list) : 0;
    if (skipped > 0)
        print_note("skipping %d file%s whose output exists", skipped, skipped == 1 ? "" : "s");
    signals_protect_outputs();
    return batch_run(list, &request->batch, error);
}

conv_status command_apply(int argc, char **argv, conv_error *error) {
    apply_request request = {
        .batch = {.context = conv_context_defaults(), .plan = conv_plan_defaults()}};
    TRY(read_request(argc, argv, &request, error));
    conv_filter *filter;
    TRY(filter_load(request.filter, &filter, error));
    request.batch.filter = filter;
    job_list list;
    conv_status status = run_request(&request, &list, error);
    job_list_release(&list);
    conv_filter_destroy(filter);
    return status;
}
