#include "cli/usage/options.h"

#include "cli/usage/settings.h"
#include "cli/usage/values.h"
#include "core/types.h"
#include "io/codec.h"

#define FIELD(member) .field = offsetof(settings, member)
#define VALUE(called, parser, member) .value = (called), .parse = (parser), FIELD(member)
#define CHOICES(...) .choices = ((const choice[]){__VA_ARGS__, {0}})
#define OPTION(...) (&(const option_row){.name = __VA_ARGS__})

/* ---- In several groups. A macro leaves the default to each. ---- */

static const choice borders[] = {
    {"edge", CONV_BORDER_EDGE, "aa"},
    {"zero", CONV_BORDER_ZERO, "00"},
    {"symmetric", CONV_BORDER_SYMMETRIC, "ba"},
    {"reflect101", CONV_BORDER_REFLECT101, "cb"},
    {"wrap", CONV_BORDER_WRAP, "cd"},
    {"constant:V", CONV_BORDER_CONSTANT, "VV"},
    {0},
};
#define TYPE_CHOICE(id, c_type, name, ...) {name, id, NULL},
static const choice types[] = {{"same", TYPE_SAME, "the file's own"}, SAMPLE_TYPES(TYPE_CHOICE){0}};
static const choice backends[] = {
    {.name = "serial"}, {.name = "cpu"},  {.name = "opencl"},
    {.name = "cuda"},   {.name = "auto"}, {0},
};

#define FILTER                                                                                     \
    "filter", .letter = 'f', VALUE("FILTER", parse_filter, filters), .offers = OFFER_FILTERS
#define BORDER                                                                                     \
    "border", VALUE("MODE", parse_border, plan), .choices = borders,                               \
                                                 .help = "what lies left of a row abcd"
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
static const option_row anchor_option = {
    "anchor", VALUE("X,Y[,Z]", parse_anchor, plan),
    .absent = "the centre, or a measured PSF's peak in deconvolve",
    .help = "the weight over the output pixel, counted from 0"};

static const option_row formula_option = {
    "formula", .letter = 'e', VALUE("FORMULA", parse_text, formula),
    .help = "in place of -f: filters and arithmetic on the input x, such as 'x / gaussian(x, 50)'"};
static const option_row step_option = {
    "step", VALUE("X[,Y[,Z]]", parse_step, plan.step),
    .help = "compute and keep only every Nth result; one number means x and y"};
static const option_row spacing_option = {
    "spacing", VALUE("X,Y[,Z]", parse_text, spacing), .absent = "what each file declares",
    .help = "between samples, such as 65nm,65nm,0.2um, for lengths with units"};

static const option_row nodata_option = {
    "nodata", VALUE("VALUE", parse_nodata, nodata), .absent = "what the file declares",
    .help = "the number that marks a missing sample, nan, or none"};
static const option_row axes_option = {"axes", VALUE("AXES", parse_text, axes),
                                       .absent = "a last axis of up to 4 is channels",
                                       .help = "of a .npy input, such as ZYX or YXC"};
static const option_row memory_option = {
    "memory", VALUE("SIZE", parse_bytes, context.memory), .absent = "half of RAM",
    .help = "the most that the process may take beyond its own 16 MB, such as 64M"};

/* ---- The groups ---- */

const option_row *const sum_options[] = {
    OPTION(FILTER, .repeats = true,
           .help = "a name from `conv filters`, rows such as \"1 2 1; 2 4 2; 1 2 1\", a "
                   "text file, a gray image or stack, or N for filterN.csv; several make a chain"),
    &formula_option,
    OPTION("with", VALUE("NAME=VALUE", parse_binding, bindings), .repeats = true,
           .help = "what a name in the formula stands for: an image file, a number, or a FILTER "
                   "for correlate() and convolve()"),
    OPTION(BORDER, .initial = "edge"),
    OPTION("flip", FIELD(plan.flip), .help = "true convolution instead of correlation"),
    &anchor_option,
    &spacing_option,
    &normalize,
    OPTION("scale", VALUE("S", parse_number, plan.scale),
           .given_field = offsetof(settings, scale_was_given),
           .help = "multiply the sum by S, such as 0.5 or 1/16"),
    OPTION("abs", FIELD(plan.absolute), .help = "take the absolute value, before the bias"),
    OPTION("bias", VALUE("B", parse_number, plan.bias), .help = "add B, in the image's own units"),
    OPTION("mode", VALUE("SIZE", parse_mode, plan.mode),
           CHOICES({"same", CONV_MODE_SAME, NULL},
                   {"valid", CONV_MODE_VALID, "where the filter fits"},
                   {"full", CONV_MODE_FULL, "wherever it touches"}),
           .initial = "same", .help = "the output's size"),
    &step_option,
    OPTION("region", VALUE("X,Y,W,H", parse_region, plan), .repeats = true,
           .help = "change only these pixels, which see their real neighbours; may be given many "
                   "times, and may overhang the image"),
    OPTION("linear", FIELD(plan.linear), .help = "filter sRGB in linear light"),
    OPTION("alpha", VALUE("USE", parse_choice, alpha),
           CHOICES({"auto", ALPHA_AS_DECLARED, "as the file says"},
                   {"ignore", ALPHA_IGNORED, "one more band"}),
           .initial = "auto", .help = "what the last channel is"),
    OPTION("graph", FIELD(shows_graph), .help = "print the engine's graph after each pass"),
    NULL,
};

const option_row *const deconvolve_options[] = {
    OPTION("psf", VALUE("FILTER", parse_filter, filters), .offers = OFFER_FILTERS, .repeats = true,
           .help = "the blur to undo: an image or stack of a point of light, or any other filter; "
                   "once, or once for each channel"),
    OPTION("psf-as-is", FIELD(psf_as_is),
           .help = "do not take a pedestal off a measured PSF, clip it or centre it"),
    OPTION("iterations", VALUE("auto|N", parse_count_or_auto, iterations), .low = 1,
           .high = 1000000, .initial = "auto",
           .help = "more sharpen more, and in the end raise the noise; auto finds the count from "
                   "each volume's samples, and prints it"),
    OPTION("method", VALUE("NAME", parse_choice, method),
           CHOICES({"accelerated", CONV_METHOD_ACCELERATED, "with momentum"},
                   {"plain", CONV_METHOD_PLAIN, NULL}),
           .initial = "accelerated", .help = "the form of Richardson-Lucy"),
    OPTION("background", VALUE("B", parse_another_number, backgrounds), .absent = "0",
           .repeats = true,
           .help = "the light in every pixel that came from no object, such as a camera's offset; "
                   "once, or once for each channel"),
    &anchor_option,
    &spacing_option,
    NULL,
};

const option_row *const missing_data_options[] = {
    &nodata_option,
    OPTION("missing", VALUE("RULE", parse_choice, plan.missing),
           CHOICES({"keep", CONV_MISSING_KEEP, "holes stay"},
                   {"fill", CONV_MISSING_FILL, "they get values"},
                   {"spread", CONV_MISSING_SPREAD, "they grow"}),
           .absent = "keep for blurs and deconvolve, otherwise spread",
           .help = "what becomes of holes"),
    NULL,
};

const option_row *const file_options[] = {
    OPTION("input", .letter = 'i', VALUE("IMAGE", refuse_input, input)),
    OPTION("output", .letter = 'o', VALUE("OUTPUT", parse_text, output), .offers = OFFER_FILES,
           .help = "a file, which may be the input; - for standard output; or FOLDER/"),
    OPTION("type", VALUE("TYPE", parse_choice, type), .choices = types,
           .absent = "the input's, but f32 for signed and wide integers, and for edges, "
                     "formulas and deconvolve where the format holds it",
           .help = "the output's samples"),
    OPTION("format", VALUE("EXTENSION", parse_text, format), .offers = OFFER_FORMATS,
           .absent = "by the output's name, else the input's",
           .help = "the output's format, one of those in `conv --version`"),
    OPTION("quality", VALUE("N", parse_whole_number, quality), .low = 1, .high = 100,
           .absent = "that of an input in the same format, otherwise 95",
           .help = "of JPEG and lossy WebP output"),
    OPTION("compression", VALUE("EFFORT", parse_choice, effort),
           CHOICES({"none", EFFORT_NONE, NULL}, {"fast", EFFORT_FAST, NULL},
                   {"best", EFFORT_BEST, NULL}),
           .absent = "fast, but an uncompressed TIFF stays so", .help = "of PNG and TIFF output"),
    OPTION("strip", FIELD(strip),
           .help = "keep only the colour profile, axes, calibration and nodata; coordinates go"),
    &axes_option,
    OPTION("image", VALUE("NAME|NUMBER", parse_text, image), .absent = "all",
           .help = "the one image of a FITS file to filter, such as SCI, SCI,2 or 3; the others "
                   "are copied"),
    OPTION("recursive", .letter = 'r', FIELD(recursive),
           .help = "take subfolders too, and mirror them in the output folder"),
    OPTION("files-from", VALUE("LIST", parse_text, list_file), .offers = OFFER_FILES,
           .help = "read the inputs' names from a file, one a line; - for standard input"),
    OPTION("skip-existing", FIELD(skip_existing),
           .help = "leave out inputs whose output exists, to resume a batch; one in place resumes "
                   "by itself"),
    NULL,
};

const option_row *const running_options[] = {
    OPTION(BACKEND, .initial = "auto"),
    &device,
    &algorithm,
    &threads,
    &memory_option,
    OPTION("reproducible", FIELD(plan.reproducible),
           .help = "the same pixels, bit for bit, on every back end and machine"),
    OPTION("verify", FIELD(verify),
           .help = "check every pixel against the reference; exit 3 on a miss"),
    OPTION("verbose", .letter = 'v', FIELD(verbose),
           .help = "show back end, device, algorithm, times and pixels clamped"),
    NULL,
};

const option_row *const compare_options[] = {
    OPTION("range", VALUE("R", parse_number, range),
           .given_field = offsetof(settings, range_was_given),
           .absent = "255 or 65535 for such samples, 1 for values in 0..1, otherwise A's span",
           .help = "from black to white, for PSNR and SSIM"),
    &nodata_option,
    &axes_option,
    OPTION(BACKEND, .initial = "auto"),
    &device,
    &threads,
    &memory_option,
    OPTION("json", FIELD(json), .help = "print a JSON object with the keys largest, psnr and ssim"),
    NULL,
};

const option_row *const bench_options[] = {
    OPTION(FILTER, .repeats = true, .absent = "a short standard set",
           .help = "as for `conv apply`"),
    &formula_option,
    &step_option,
    OPTION(BACKEND, .absent = "every device"),
    &device,
    OPTION("size", VALUE("WxH[xD]", parse_size, size),
           .absent = "8192x8192 on a GPU, 4096x4096 on cpu, otherwise less",
           .help = "of the image"),
    OPTION("type", VALUE("TYPE", parse_choice, type), .choices = types + 1,
           .absent = "f32, and u8 too in the standard set", .help = "its samples"),
    OPTION("channels", VALUE("N", parse_whole_number, channels), .low = 1, .high = 4,
           .initial = "1", .help = "samples in a pixel"),
    OPTION("batch", VALUE("N", parse_whole_number, items), .low = 1, .high = 1 << 24,
           .initial = "1", .help = "images in one call"),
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
    OPTION("solution", VALUE("FOLDER", parse_text, solution), .offers = OFFER_FILES,
           .help = "build and run that folder's hostFE.c and kernel.cl, or with -b cuda hostFE.cu"),
    OPTION("version", FIELD(version),
           .help = "print the version, and the back ends and formats compiled in"),
    NULL,
};

const option_row *const filters_options[] = {
    OPTION(FILTER, .repeats = true, .help = "in place of FILTER; several are printed in turn"),
    OPTION("output", .letter = 'o', VALUE("IMAGE", parse_text, output), .offers = OFFER_FILES,
           .help = "write it as a .tif, .fits or .npy of floats instead, with its spacing"),
    &spacing_option,
    NULL,
};

const char *border_name(conv_border border) {
    const choice *named = borders;
    while (named->value != (int)border)
        named++;
    return named->name;
}
