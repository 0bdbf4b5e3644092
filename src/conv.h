/* conv: filter images and volumes, on a CPU or a GPU.
 *
 * Make a context (where to run), a filter (the weights) and a plan (the filter with its options),
 * then run the plan on any number of images. For a filter anchored at (ax, ay), on each channel:
 *
 *     out[y][x] = scale * SUM(w[j][i] * in[y + j - ay][x + i - ax]) + bias
 *
 * The library never prints and never exits. Any number of threads may use one context or plan at
 * once, but not while it is being destroyed. Every destroy function takes NULL. After fork(), the
 * child may go on using them on the CPU; a GPU that the parent had started is closed to it. */
#ifndef CONV_H
#define CONV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CONV_VERSION "1.2.0"
#ifndef CONV_API
#define CONV_API __attribute__((visibility("default")))
#endif

#define CONV_MAX_FILTER_SIDE 4097
#define CONV_MAX_LONG_SIDE (1 << 24) /* of a filter given in numbers, within CONV_MAX_WEIGHTS */
#define CONV_MAX_WEIGHTS (INT64_C(1) << 26) /* of a filter that is not given by its terms */
#define CONV_MAX_TERMS 4
#define CONV_MAX_CHAIN 16
#define CONV_MAX_REGIONS 4096
#define CONV_MAX_RANK 64
#define CONV_MAX_NAMES 64  /* that a formula leaves open */
#define CONV_MAX_INPUTS 32 /* the arrays among them */
#define CONV_MAX_RESULTS 64
#define CONV_MAX_IMAGE_SIDE (INT64_C(1) << 24)
#define CONV_MAX_SAMPLES (INT64_C(1) << 36)

/* ---- Errors ---- */

typedef enum conv_status {
    CONV_OK,
    CONV_ERROR_ARGUMENT,    /* the call itself is wrong */
    CONV_ERROR_UNSUPPORTED, /* the algorithm asked for cannot serve this filter or back end */
    CONV_ERROR_MEMORY,      /* an allocation failed, or the memory cap is too small */
    CONV_ERROR_DEVICE,      /* no such device, or its driver failed */
    CONV_ERROR_DATA,        /* rows could not be read or written */
    CONV_ERROR_MISMATCH,    /* verification found a wrong pixel */
    CONV_ERROR_SPACING      /* a length has a unit, and no spacing of that kind was given */
} conv_status;

/* Receives the cause when a call fails. Pass NULL to do without. */
typedef struct conv_error {
    char message[1024];
} conv_error;

/* ---- Images ---- */

typedef enum conv_type {
    CONV_U8,
    CONV_U16,
    CONV_F32,
    CONV_I16,
    CONV_U32,
    CONV_I32,
    CONV_F64,
    CONV_I8,
    CONV_U64,
    CONV_I64,
    CONV_F16, /* these two are computed in float32, and rounded when stored */
    CONV_BF16
} conv_type;

/* What the last channel is. Opaque is an integer type's largest value, or 1.0. */
typedef enum conv_alpha {
    CONV_ALPHA_NONE,
    CONV_ALPHA_STRAIGHT,
    CONV_ALPHA_PREMULTIPLIED,
    CONV_ALPHA_MASK /* 0 where the pixel is missing */
} conv_alpha;

typedef enum conv_memory { CONV_MEMORY_HOST, CONV_MEMORY_CUDA } conv_memory;

/* A view of interleaved samples that the caller owns, top row first. */
typedef struct conv_image {
    void *data; /* aligned to one sample */
    int64_t width, height;
    int64_t stride; /* bytes from one row to the next, in whole samples; 0 for packed rows */
    int channels;
    conv_type type;
    conv_alpha alpha;
    conv_memory memory;
} conv_image;

/* A view of a batch of volumes or pictures that the caller owns. A 2-D filter takes each page
 * alone. CUDA memory is filtered on the device that holds it. */
typedef struct conv_array {
    size_t size; /* sizeof(conv_array), which lets later versions add fields */
    void *data;  /* the first sample, aligned to its type */
    conv_type type;
    conv_alpha alpha;
    conv_memory memory;
    bool has_nodata; /* samples equal to `nodata`, and NaNs, are missing */
    double nodata;
    int64_t items, depth, height, width, channels; /* each at least 1 */
    /* Bytes, in whole samples, of either sign. All 0 means packed in this order. */
    int64_t item_stride, page_stride, row_stride, pixel_stride, channel_stride;
} conv_array;

/* ---- Back ends and devices ---- */

/* The library's version, which may be later than the header's. */
CONV_API const char *conv_version(void);

/* The back ends compiled in, separated by spaces. Touches no driver. */
CONV_API const char *conv_backends(void);

typedef struct conv_device {
    const char *backend;
    int number;      /* within its back end; -1 when the back end has no device */
    bool is_gpu;     /* false for a CPU behind OpenCL */
    bool is_default; /* the one its back end takes when none is named */
    int64_t memory;  /* bytes */
    char name[256];  /* when number is -1: why there is none, and what to try */
    int64_t reserved[8];
} conv_device;

/* Fills up to `capacity` entries, at least one per back end, and returns how many there are. */
CONV_API int conv_list_devices(conv_device *devices, int capacity);

/* ---- Contexts ---- */

typedef struct conv_context conv_context;

/* Start from conv_context_defaults(). `size` lets later versions add fields. */
typedef struct conv_context_options {
    size_t size;
    const char *backend; /* "serial", "cpu", "opencl", "cuda"; NULL or "auto" chooses per image */
    int device;          /* a number from conv_list_devices(), with a named back end; or -1 */
    int threads;         /* at most this many; 0 for every core the process may use */
    int64_t memory;      /* bytes of working memory per run, host and device; 0 for half of RAM */
} conv_context_options;

static inline conv_context_options conv_context_defaults(void) {
    conv_context_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.device = -1;
    return options;
}

/* The same as a function, for other languages. `size` is that of the caller's struct. */
CONV_API void conv_context_options_init(conv_context_options *options, size_t size);

/* A named back end is opened here and never falls back. `options` may be NULL. */
CONV_API conv_status conv_context_create(const conv_context_options *options,
                                         conv_context **context, conv_error *error);

/* Destroy the context's plans first. Frees what conv_alloc() still holds. */
CONV_API void conv_context_destroy(conv_context *context);

/* Its cap on working memory, in bytes. */
CONV_API int64_t conv_context_memory(const conv_context *context);

/* Host memory that the context's named back end reads and writes fastest: pinned, for a GPU. */
CONV_API conv_status conv_alloc(conv_context *context, size_t bytes, void **data,
                                conv_error *error);
CONV_API void conv_free(conv_context *context, void *data);

/* ---- Filters ---- */

typedef struct conv_filter conv_filter;

/* Copies width * height finite weights, row by row. */
CONV_API conv_status conv_filter_create(int width, int height, const float *weights,
                                        conv_filter **filter, conv_error *error);

/* Copies a host array of finite weights with one channel. With a depth it is a 3-D filter. With
 * several items it is a bank, which has one filter for each item of the arrays that it runs on. */
CONV_API conv_status conv_filter_from_array(const conv_array *weights, conv_filter **filter,
                                            conv_error *error);

/* The sum of `count` terms, or with `magnitude` the hypot of their results. Each is the product of
 * a line along x, one along y and one along z; `lines` has width + height + depth numbers a term.
 */
CONV_API conv_status conv_filter_from_terms(int width, int height, int depth, int count,
                                            const double *lines, bool magnitude,
                                            conv_filter **filter, conv_error *error);

/* Writes the 2 * radius + 1 weights of a Gaussian or its derivative, which are SciPy's. */
CONV_API conv_status conv_gaussian_line(double sigma, int order, int64_t radius, double *weights,
                                        conv_error *error);

typedef enum conv_unit { CONV_UNIT_NONE, CONV_UNIT_METRE, CONV_UNIT_DEGREE } conv_unit;

/* From one sample to the next along x, y and z. Both are 0 for an axis where that is not known. */
typedef struct conv_spacing {
    double step[3];
    conv_unit unit[3];
} conv_spacing;

/* Reads "X,Y[,Z]" with units, such as "65nm,65nm,0.2um". One length stands for x and y. */
CONV_API conv_status conv_spacing_parse(const char *text, conv_spacing *spacing, conv_error *error);

/* A named filter such as "gaussian:2", or rows such as "1 2 1; 2 4 2; 1 2 1". Opens no file. */
CONV_API conv_status conv_filter_parse(const char *description, conv_filter **filter,
                                       conv_error *error);

/* The same for `length` bytes, which with `is_file` are rows as a text file holds them. Lengths
 * with units, as in "gaussian:0.3um", go by `spacing`, which may be NULL. Unless `memory` is 0,
 * weights that would take more bytes are refused before they are made. */
CONV_API conv_status conv_filter_from_text(const char *text, size_t length, bool is_file,
                                           const conv_spacing *spacing, int64_t memory,
                                           conv_filter **filter, conv_error *error);

typedef struct conv_filter_name {
    const char *name, *summary;
    const char *parameters;      /* such as "LENGTH,ANGLE", or "" */
    const char *long_parameters; /* their longest form, or NULL where there is no choice */
} conv_filter_name;

/* The named filters, counted from 0. NULL after the last. */
CONV_API const conv_filter_name *conv_filter_name_at(int index);

/* Of a bank, the sum and the taps are the first filter's. */
typedef struct conv_filter_info {
    int width, height, depth;
    int rank;               /* 3 if it has a depth or its name gave one, and otherwise 2 */
    int64_t bytes;          /* that its weights take, with a plan's copy of them */
    int64_t taps;           /* weights that are not 0 */
    int64_t separable_taps; /* the same for passes along each axis, were it separable */
    double sum;
    const char *note; /* on what was probably meant otherwise, or NULL; lasts as the filter does */
    bool is_magnitude;
    bool is_positive;  /* no weight is negative, and it is no magnitude */
    bool sums_to_zero; /* as a derivative does, to within 0.1% of its weights; of a bank, any one */
    int results;       /* for each channel: over 1 for eigenvalues */
    bool is_formula;   /* with no weights; its sum is what it makes of a flat 1 */
    int64_t reserved[7];
} conv_filter_info;

CONV_API void conv_filter_describe(const conv_filter *filter, conv_filter_info *info);

/* Sets the extents of `weights`, whose `size` is set: a bank's filters are items, and a magnitude's
 * terms are channels. Unless its data is NULL, writes the weights there as packed doubles. */
CONV_API conv_status conv_filter_draw(const conv_filter *filter, conv_array *weights,
                                      conv_error *error);

/* The first page of the same, as floats, valid until the filter is destroyed. NULL when out of
 * memory. */
CONV_API const float *conv_filter_weights(const conv_filter *filter, int *width, int *height);

CONV_API void conv_filter_destroy(conv_filter *filter);

/* ---- Plans ---- */

typedef struct conv_plan conv_plan;

/* What lies left of a row abcd. Each repeats as far as the filter reaches. */
typedef enum conv_border {
    CONV_BORDER_EDGE,                       /* aa[abcd] */
    CONV_BORDER_ZERO,                       /* 00[abcd] */
    CONV_BORDER_SYMMETRIC,                  /* ba[abcd] */
    CONV_BORDER_REFLECT101,                 /* cb[abcd] */
    CONV_BORDER_WRAP,                       /* cd[abcd] */
    CONV_BORDER_CONSTANT = CONV_BORDER_ZERO /* the plan's border_value, which is 0 by default */
} conv_border;

/* The output's size along each axis, as in scipy.signal. */
typedef enum conv_mode {
    CONV_MODE_SAME,
    CONV_MODE_VALID, /* less by the filter's side - 1, so that no border is used */
    CONV_MODE_FULL   /* more by as much */
} conv_mode;

/* What becomes of missing samples, which never enter a sum. */
typedef enum conv_missing {
    CONV_MISSING_AUTO,  /* KEEP for a filter made of blurs, and SPREAD for any other */
    CONV_MISSING_KEEP,  /* a blur divides by the weight of its valid taps; holes stay */
    CONV_MISSING_FILL,  /* the same, and a hole with any valid tap gets a value */
    CONV_MISSING_SPREAD /* a pixel with a tap on a missing sample is missing */
} conv_missing;

typedef enum conv_algorithm {
    CONV_ALGORITHM_AUTO,
    CONV_ALGORITHM_DIRECT,
    CONV_ALGORITHM_SEPARABLE,
    CONV_ALGORITHM_FFT,
    CONV_ALGORITHM_TENSOR
} conv_algorithm;

/* Which pixels of a host image each run checks against the float64 reference. */
typedef enum conv_verify {
    CONV_VERIFY_NONE,
    CONV_VERIFY_SAMPLE, /* the corners, and random pixels along every edge and inside */
    CONV_VERIFY_ALL
} conv_verify;

typedef struct conv_progress {
    double done;   /* the share of the call, from 0 to 1 */
    int iteration; /* of a deconvolution, that has just ended in a volume or tile; otherwise 0 */
    double fit;    /* then, if it was asked for: the mean I-divergence of its blur from the image */
} conv_progress;

/* Called on the caller's thread, about 20 times a second and after each iteration of a
 * deconvolution; so never in a short run, nor on a stream. Any status but CONV_OK ends the call. */
typedef conv_status conv_progress_fn(void *user, const conv_progress *progress, conv_error *error);

/* Receives a line of text for people. */
typedef void conv_log_fn(void *user, const char *line);

/* A rectangle of each page. It may overhang the image, but must meet it. */
typedef struct conv_region {
    int64_t x, y, width, height;
} conv_region;

/* Start from conv_plan_defaults(). `size` lets later versions add fields. */
typedef struct conv_plan_options {
    size_t size;
    double scale, bias;
    conv_border border;
    conv_algorithm algorithm;
    conv_verify verify;
    int anchor_x, anchor_y; /* in the filter as written; -1 for the centre, side / 2 */
    bool flip;              /* true convolution instead of correlation */
    bool normalize;         /* also divide scale by the sum of the weights */
    bool absolute;          /* |scale * sum| + bias */
    bool reproducible;      /* the same bytes on every back end and machine */
    int64_t expected_runs;  /* a hint: many runs repay starting a GPU and compiling a kernel */
    double border_value;    /* for CONV_BORDER_CONSTANT */
    /* Unless the width is 0, only these pixels of each page change. */
    int64_t region_x, region_y, region_width, region_height;
    int anchor_z;
    conv_mode mode;
    conv_missing missing;
    bool linear; /* decode sRGB, filter, encode; for u8 and u16 input */
    char unused[3];
    const conv_region *regions; /* further regions, which the plan copies; they may overlap */
    int64_t region_count;
    conv_progress_fn *progress; /* or NULL */
    conv_log_fn *log; /* or NULL; is shown the graph after each pass, for each new shape */
    void *user;       /* for those two */
    int64_t step[3];  /* along x, y and z: keep every Nth result, from the first; 0 is as 1 */
    /* As bits, the filters of a chain that give only their size. Each run takes their weights as
     * further inputs, which conv_run_nd() reads where they lie. */
    uint64_t learned_filters;
} conv_plan_options;

static inline conv_plan_options conv_plan_defaults(void) {
    conv_plan_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.scale = 1;
    options.anchor_x = options.anchor_y = options.anchor_z = -1;
    options.expected_runs = 1;
    return options;
}

CONV_API void conv_plan_options_init(conv_plan_options *options, size_t size);

/* Copies the filter. One plan serves images of any size and type. `options` may be NULL. */
CONV_API conv_status conv_plan_create(conv_context *context, const conv_filter *filter,
                                      const conv_plan_options *options, conv_plan **plan,
                                      conv_error *error);

/* Runs the filters in order, through floats, and rounds once. The scale, `absolute` and the bias
 * apply at the end, and the border, mode, flip and normalisation to each filter. */
CONV_API conv_status conv_plan_create_chain(conv_context *context,
                                            const conv_filter *const *filters, int count,
                                            const conv_plan_options *options, conv_plan **plan,
                                            conv_error *error);

/* Changes an input's width, height, depth and channels into its output's. Unless NULL, `origin`
 * receives the x, y and z of the input that the output's first sample lies over. */
CONV_API conv_status conv_plan_output(const conv_plan *plan, conv_array *shape, int64_t origin[3],
                                      conv_error *error);

/* How far the inputs of one output lie before and after that place, along x, y and z. */
CONV_API conv_status conv_plan_reach(const conv_plan *plan, int64_t before[3], int64_t after[3],
                                     conv_error *error);

CONV_API void conv_plan_destroy(conv_plan *plan);

/* ---- Formulas ---- */

typedef enum conv_role {
    CONV_ROLE_VALUE,  /* an array or a number */
    CONV_ROLE_NUMBER, /* only a number, since a filter's size depends on it */
    CONV_ROLE_WEIGHTS /* of correlate() or convolve() */
} conv_role;

typedef struct conv_formula_info {
    int results;
    int rank;     /* 3 if a named filter has a number for z, and otherwise 2 */
    bool is_mean; /* of all of its results */
    int name_count;
    struct conv_formula_name {
        char name[64];
        conv_role role;
    } names[CONV_MAX_NAMES]; /* that it leaves open, in the order of their first use */
    int64_t reserved[8];
} conv_formula_info;

/* Reads a formula such as "x / gaussian(x, 50)". The message for a mistake ends in two more lines:
 * that part of the text, and a caret under it. */
CONV_API conv_status conv_formula_describe(const char *text, conv_formula_info *info,
                                           conv_error *error);

/* What a name stands for: these weights, or this number, or else the next input of each run. */
typedef struct conv_binding {
    const char *name;
    const conv_filter *weights;
    bool is_number;
    double number;
    int sides[3]; /* of an input that serves as weights; 0 along an axis that it lacks */
} conv_binding;

/* The options apply as to a chain. Bindings that the formula does not use do no harm, and `spacing`
 * may be NULL. On success the error's message is a filter's note, or empty.
 *
 * Inputs are repeated along any axis where they are one long. In a conv_array, several results lie
 * side by side for each channel, and alpha comes last. A mean is CONV_F64 and has no alpha; it is
 * taken along each axis where its array is one long, and leaves missing samples out. */
CONV_API conv_status conv_plan_create_formula(conv_context *context, const char *text,
                                              const conv_binding *bindings, int count,
                                              const conv_spacing *spacing,
                                              const conv_plan_options *options, conv_plan **plan,
                                              conv_error *error);

/* ---- Gradients ---- */

/* A plan for conv_run_nd(). It takes the inputs of `forward` and then a loss's gradient for each of
 * its results, and gives the gradients of the `wanted` inputs, as bits. These must have one shape:
 * their inputs' along the filtered axes, and the results' along the others, so the caller sums
 * where an input was repeated. Destroy it before `forward`. */
CONV_API conv_status conv_plan_create_gradient(const conv_plan *forward, uint64_t wanted,
                                               conv_plan **plan, conv_error *error);

/* ---- Running ---- */

/* What a run did. The strings last as long as the context. */
typedef struct conv_report {
    const char *backend, *device;
    const char *algorithm; /* "direct", "separable", "fft" or "tensor" */
    const char *kernel;    /* the back end's own name for the code that ran; for people only */
    double setup_ms;       /* starting a driver, compiling */
    double read_ms, filter_ms, write_ms; /* these overlap in conv_run_rows() */
    int64_t clamped;                     /* colour samples outside an integer output's range */
    double largest_error; /* among the verified samples, from the reference in the output's type */
    /* Of a deconvolution: */
    int64_t negatives;  /* stray samples, too far below the others to be lifted with them */
    int64_t iterations; /* the most that any volume took */
    double light_lost;  /* the share of the result's light that an integer output clamped away */
    int64_t reserved[5];
} conv_report;

/* Filters `in` into `out`, which has the size that the mode gives, the same channels, alpha and
 * kind of memory, and any type. Host images may overlap. `report` may be NULL. */
CONV_API conv_status conv_run(conv_plan *plan, const conv_image *in, const conv_image *out,
                              conv_report *report, conv_error *error);

/* Queues the work for two CONV_MEMORY_CUDA images on a cudaStream_t and does not wait for it. */
CONV_API conv_status conv_run_on_stream(conv_plan *plan, const conv_image *in,
                                        const conv_image *out, void *stream, conv_error *error);

/* The same two for arrays. Where the input has missing samples, the output needs a nodata value, a
 * mask or a float type, which takes NaN. */
CONV_API conv_status conv_run_array(conv_plan *plan, const conv_array *in, const conv_array *out,
                                    conv_report *report, conv_error *error);
CONV_API conv_status conv_run_array_on_stream(conv_plan *plan, const conv_array *in,
                                              const conv_array *out, void *stream,
                                              conv_error *error);

/* One array of a conv_layout. */
typedef struct conv_samples {
    conv_type type;
    bool has_nodata; /* as in a conv_array */
    double nodata;
    const int64_t *shape;   /* each at least 1, and of any length */
    const int64_t *strides; /* bytes, of either sign; an input's may be 0 */
} conv_samples;

/* How inputs and results with any number of axes lie in memory, and which axes are filtered. Each
 * result is an array of its own, and all have one shape. Means are one long on filtered axes. */
typedef struct conv_layout {
    size_t size; /* sizeof(conv_layout) */
    const conv_samples *in, *out;
    int in_count, out_count;
    /* NULL, or for each axis the members of a bank from one place along it to the next. */
    const int64_t *bank_strides;
    int rank;
    int axes[3];      /* that are the filter's x, y and z; -1 for one that the arrays lack */
    int channel_axis; /* that ends in alpha or a mask; not used without one */
    conv_alpha alpha; /* of each array that is as long there as the first input */
    conv_memory memory;
} conv_layout;

/* The same two for such arrays, given their first samples. They must not overlap. */
CONV_API conv_status conv_run_nd(conv_plan *plan, const conv_layout *layout, const void *const *in,
                                 void *const *out, conv_report *report, conv_error *error);
CONV_API conv_status conv_run_nd_on_stream(conv_plan *plan, const conv_layout *layout,
                                           const void *const *in, void *const *out, void *stream,
                                           conv_error *error);

/* Reads or writes `rows->height` rows, the first of which is image row `y`. `error` is never NULL.
 * Any status but CONV_OK ends the run. */
typedef conv_status conv_rows_fn(void *user, int64_t y, const conv_image *rows, conv_error *error);

/* Filters an image that need not fit in memory. `shape` describes the input; its data, stride and
 * memory are not used. Each row is read once and written once, top to bottom, except that
 * CONV_BORDER_WRAP may also read the last rows first and the first rows last. The callbacks may
 * run on other threads, and a read may overlap a write. */
CONV_API conv_status conv_run_rows(conv_plan *plan, const conv_image *shape, conv_type out_type,
                                   conv_rows_fn *read, conv_rows_fn *write, void *user,
                                   conv_report *report, conv_error *error);

/* A conv_rows_fn for page `z` of an item. */
typedef conv_status conv_pages_fn(void *user, int64_t item, int64_t z, int64_t y,
                                  const conv_image *rows, conv_error *error);

/* The same for arrays, whose data, strides and memory are not used. Rows are written in order: page
 * 0 of every item, then page 1. A 2-D filter reads in that order too. A 3-D filter may read any
 * rows of any page, more than once. */
CONV_API conv_status conv_run_pages(conv_plan *plan, const conv_array *in, const conv_array *out,
                                    conv_pages_fn *read, conv_pages_fn *write, void *user,
                                    conv_report *report, conv_error *error);

/* One input of a formula. If `read` is NULL, the array lies in host memory. */
typedef struct conv_source {
    conv_array array;
    conv_pages_fn *read;
    void *user;
} conv_source;

/* The same for several inputs. One that is repeated over items or pages is read again for each.
 * Rows and pages that a step passes over are not read. Means are written last. */
CONV_API conv_status conv_run_sources(conv_plan *plan, const conv_source *in, int count,
                                      const conv_array *out, conv_pages_fn *write, void *user,
                                      conv_report *report, conv_error *error);

/* ---- Deconvolving ---- */

typedef enum conv_method { CONV_METHOD_ACCELERATED, CONV_METHOD_PLAIN } conv_method;

/* Start from conv_deconvolve_options_init(). The members that a plan has mean the same here. */
typedef struct conv_deconvolve_options {
    size_t size;
    double background; /* light that is in every pixel and came from no object */
    int iterations;    /* 0 to find each volume's count from its samples, up to 200 */
    conv_method method;
    int anchor_x, anchor_y, anchor_z;
    conv_missing missing; /* holes stay or are filled; they cannot spread */
    conv_algorithm algorithm;
    conv_verify verify; /* of every convolution */
    bool reproducible;
    bool measures_fit;          /* at the cost of one more convolution an iteration */
    conv_progress_fn *progress; /* or NULL */
    void *user;
    int64_t memory_held; /* bytes of the context's cap that the caller needs for itself */
    conv_log_fn *note;   /* or NULL; is told what was done to a measured PSF */
    /* NULL, unless the input is a block of a larger volume, whose levels it must share: then that
     * volume's lowest and highest sample, and a lattice of its samples with NaN for missing ones.
     * The lattice is centred, with the least step along all axes that leaves CONV_LATTICE_SAMPLES.
     */
    const double *whole;
    int64_t whole_count;
    bool psf_as_is; /* do not take a pedestal off it, clip it or centre it */
} conv_deconvolve_options;

#define CONV_LATTICE_SAMPLES 65536

CONV_API void conv_deconvolve_options_init(conv_deconvolve_options *options, size_t size);

/* The checks of conv_deconvolve() that need no image. */
CONV_API conv_status conv_deconvolve_check(const conv_filter *psf,
                                           const conv_deconvolve_options *options,
                                           conv_error *error);

/* Richardson-Lucy, on two arrays of one size that do not overlap. Each channel of each item is a
 * volume and is done alone. A bank has a PSF for each channel, or else for each item. Samples that
 * are not finite are missing. Work that does not fit the memory cap lies in a temporary file.
 * CUDA memory must be ready, and is when the call returns. `options` and `report` may be NULL, and
 * so may `out`, to learn only the report's count of iterations. */
CONV_API conv_status conv_deconvolve(conv_context *context, const conv_filter *psf,
                                     const conv_deconvolve_options *options, const conv_array *in,
                                     const conv_array *out, conv_report *report, conv_error *error);

/* ---- Measuring ---- */

/* Medians after a warm-up. */
typedef struct conv_timings {
    double kernel_ms;   /* every pass, with the images already on the device */
    double total_ms;    /* conv_run(), host to host */
    double copy_ms;     /* a plain copy of the input on the device */
    double peak_gflops; /* the device's measured float32 rate */
    int64_t reserved[8];
} conv_timings;

/* Times the plan on two host images that do not overlap. Verification is not part of any time.
 * The report names the algorithm behind kernel_ms. */
CONV_API conv_status conv_measure(conv_plan *plan, const conv_image *in, const conv_image *out,
                                  conv_timings *timings, conv_report *report, conv_error *error);
CONV_API conv_status conv_measure_array(conv_plan *plan, const conv_array *in,
                                        const conv_array *out, conv_timings *timings,
                                        conv_report *report, conv_error *error);

#ifdef __cplusplus
}
#endif

#endif
