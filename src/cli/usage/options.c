#include "cli/usage/options.h"

#include "cli/usage/settings.h"
#include "cli/usage/values.h"

#define FIELD(member) .field = offsetof(settings, member)
#define VALUE(called, parser, member) .value = (called), .parse = (parser), FIELD(member)
#define CHOICES(...) .choices = ((const choice[]){__VA_ARGS__, {0}})
#define OPTION(...) (&(const option_row){.name = __VA_ARGS__})

/* ---- In several groups. A macro leaves the default to each. ---- */

static const choice borders[] = {
    {"edge", CONV_BORDER_EDGE, "aa"},           {"zero", CONV_BORDER_ZERO, "00"},
    {"symmetric", CONV_BORDER_SYMMETRIC, "ba"}, {"reflect101", CONV_BORDER_REFLECT101, "cb"},
    {"wrap", CONV_BORDER_WRAP, "cd"},           {0},
};
static const choice types[] = {
    {"u8", CONV_U8, NULL},
    {"u16", CONV_U16, NULL},
    {"f32", CONV_F32, NULL},
    {0},
};
static const choice backends[] = {
    {.name = "serial"}, {.name = "cpu"},  {.name = "opencl"},
    {.name = "cuda"},   {.name = "auto"}, {0},
};

#define FILTER                                                                                     \
    "filter", .letter = 'f', VALUE("FILTER", parse_filter, filters), .offers = OFFER_FILTERS
#define BORDER                                                                                     \
    "border", VALUE("MODE", parse_border, plan), .choices = borders,                               \
                                                 .help = "what lies left of a row abcd"
#define TYPE "type", VALUE("TYPE", parse_choice, type), .choices = types
#define BACKEND                                                                                    \
    "backend", .letter = 'b', VALUE("NAME", parse_choice_name, context.backend),                   \
               .choices = backends, .help = "where to run"

static const option_row normalize = {"normalize", FIELD(plan.normalize),
                                     .help = "divide by the sum of the weights"};
static const option_row device = {"device", .letter = 'd',
                                  VALUE("N", parse_whole_number, context.device),
                                  .help = "that back end's device, as `conv devices` numbers them"};
static const option_row algorithm = {
    "algorithm", VALUE("NAME", parse_choice, plan.algorithm),
    CHOICES({"auto", CONV_ALGORITHM_AUTO, NULL}, {"direct", CONV_ALGORITHM_DIRECT, NULL},
            {"separable", CONV_ALGORITHM_SEPARABLE, NULL}, {"fft", CONV_ALGORITHM_FFT, NULL},
            {"tensor", CONV_ALGORITHM_TENSOR, NULL}),
    .initial = "auto", .help = "how to compute it"};
static const option_row threads = {"threads", VALUE("N", parse_whole_number, context.threads),
                                   .low = 1, .help = "use at most N threads"};

/* ---- The groups ---- */

const option_row *const sum_options[] = {
    OPTION(FILTER, .help = "a name from `conv filters`, rows such as \"1 2 1; 2 4 2; 1 2 1\", a "
                           "text file, a gray image, or N for filterN.csv"),
    OPTION(BORDER, .initial = "edge"),
    OPTION("flip", FIELD(plan.flip), .help = "true convolution instead of correlation"),
    OPTION("anchor", VALUE("X,Y", parse_anchor, plan), .absent = "the centre",
           .help = "the weight over the output pixel, counted from 0"),
    &normalize,
    OPTION("scale", VALUE("S", parse_number, plan.scale),
           .help = "multiply the sum by S, such as 0.5 or 1/16"),
    OPTION("abs", FIELD(plan.absolute), .help = "take the absolute value, before the bias"),
    OPTION("bias", VALUE("B", parse_number, plan.bias), .help = "add B, in the image's own units"),
    NULL,
};

const option_row *const file_options[] = {
    OPTION("input", .letter = 'i', VALUE("IMAGE", refuse_input, input)),
    OPTION("output", .letter = 'o', VALUE("OUTPUT", parse_text, output), .offers = OFFER_FILES,
           .help = "a file, which may be the input; - for standard output; or FOLDER/"),
    OPTION(TYPE, .absent = "the input's", .help = "the output's samples, which are not rescaled"),
    OPTION("format", VALUE("EXTENSION", parse_text, format), .offers = OFFER_FORMATS,
           .absent = "by the output's name, else the input's",
           .help = "the output's format, one of those in `conv --version`"),
    OPTION("quality", VALUE("N", parse_whole_number, quality), .low = 1, .high = 100,
           .absent = "95", .help = "of JPEG output"),
    OPTION("recursive", .letter = 'r', FIELD(recursive),
           .help = "take subfolders too, and mirror them in the output folder"),
    OPTION("files-from", VALUE("LIST", parse_text, list_file), .offers = OFFER_FILES,
           .help = "read the inputs' names from a file, one a line; - for standard input"),
    OPTION("skip-existing", FIELD(skip_existing),
           .help = "leave out inputs whose output exists, to resume a batch"),
    NULL,
};

const option_row *const running_options[] = {
    OPTION(BACKEND, .initial = "auto"),
    &device,
    &algorithm,
    &threads,
    OPTION("memory", VALUE("SIZE", parse_bytes, context.memory), .absent = "half of RAM",
           .help = "cap working memory, such as 64M"),
    OPTION("reproducible", FIELD(plan.reproducible),
           .help = "the same pixels, bit for bit, on every back end and machine"),
    OPTION("verify", FIELD(verify),
           .help = "check every pixel against the reference; exit 3 on a miss"),
    OPTION("verbose", .letter = 'v', FIELD(verbose),
           .help = "show back end, device, algorithm, times and pixels clamped"),
    NULL,
};

const option_row *const bench_options[] = {
    OPTION(FILTER, .absent = "a short standard set", .help = "as for `conv apply`"),
    OPTION(BACKEND, .absent = "every device"),
    &device,
    OPTION("size", VALUE("WxH", parse_size, size),
           .absent = "8192x8192 on a GPU, 4096x4096 on cpu, otherwise less",
           .help = "of the image"),
    OPTION(TYPE, .absent = "f32, and u8 too in the standard set", .help = "its samples"),
    OPTION("channels", VALUE("N", parse_whole_number, channels), .low = 1, .high = 4,
           .initial = "1", .help = "samples in a pixel"),
    OPTION(BORDER, .initial = "zero"),
    &normalize,
    &algorithm,
    &threads,
    OPTION("pageable", FIELD(pageable),
           .help = "keep the images in ordinary memory instead of pinned memory"),
    OPTION("json", FIELD(json), .help = "print a JSON array"),
    NULL,
};

const option_row *const course_options[] = {
    OPTION(FILTER, .absent = "1", .help = "a square filter: N for filterN.csv, a name or a file"),
    OPTION("input", .letter = 'i', VALUE("IMAGE", parse_text, input), .offers = OFFER_FILES,
           .absent = "input.bmp, from the working directory or else bundled",
           .help = "the image, which becomes gray"),
    OPTION(BACKEND, .absent = "opencl"),
    &device,
    OPTION("version", FIELD(version),
           .help = "print the version, and the back ends and formats compiled in"),
    NULL,
};

const char *border_name(conv_border border) {
    const choice *named = borders;
    while (named->value != (int)border)
        named++;
    return named->name;
}
