/* A program written for release 1.0. The conv.h beside it is that release's, and never changes.
 *
 * It calls every function and uses every struct, and prints a `label: result` line for each. A
 * result that starts with `within E:` is a list of numbers, each at most E from the true value. */
#include "conv.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 37, HEIGHT = 23, PADDING = 3, ROOM = (WIDTH * 4 + PADDING) * HEIGHT, GUARD = 0x5a };

/* A later library must neither read nor write past the struct that this header declares. */
#define GUARDED(type, name)                                                                        \
    struct {                                                                                       \
        type value;                                                                                \
        unsigned char guard[256];                                                                  \
    }(name);                                                                                       \
    memset(&(name), GUARD, sizeof(name))
#define CHECK_GUARD(name) check_guard(#name, (name).guard, sizeof(name).guard)
#define REQUIRE(call) require(#call, call)

static const float whole[] = {1, -2, 0, 3, 2, 5, -1, 0, 0, 1, 4, -3};
static const int sample_bytes[] = {[CONV_U8] = 1, [CONV_U16] = 2, [CONV_F32] = 4};
static conv_error error;
static conv_context *context;

static void require(const char *call, conv_status status) {
    if (status == CONV_OK)
        return;
    fprintf(stderr, "%s: %s\n", call, error.message);
    exit(EXIT_FAILURE);
}

static void check_guard(const char *name, const unsigned char *guard, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (guard[i] != GUARD) {
            fprintf(stderr, "the library wrote past %s\n", name);
            exit(EXIT_FAILURE);
        }
}

static conv_image new_image(conv_type type, int channels, conv_alpha alpha) {
    conv_image image = {.width = WIDTH, .height = HEIGHT, .channels = channels, .type = type};
    image.alpha = alpha;
    image.stride = (int64_t)(WIDTH * channels + PADDING) * sample_bytes[type];
    REQUIRE(conv_alloc(context, ROOM * sizeof(float), &image.data, &error));
    uint32_t state = 1;
    for (int i = 0; i < ROOM; i++) {
        state = state * 1664525 + 1013904223;
        if (type == CONV_U8)
            ((uint8_t *)image.data)[i] = (uint8_t)(state >> 24);
        else if (type == CONV_U16)
            ((uint16_t *)image.data)[i] = (uint16_t)(state >> 16);
        else
            ((float *)image.data)[i] = (float)(state >> 12) / 4096;
    }
    return image;
}

/* FNV-1a, of the padding too, which no run may touch. */
static void print_digest(const conv_image *image) {
    uint32_t digest = 2166136261;
    for (int64_t i = 0; i < image->stride * image->height; i++)
        digest = (digest ^ ((const uint8_t *)image->data)[i]) * 16777619;
    printf("%08x\n", digest);
}

/* NULL describes the whole weights above. */
static conv_plan *new_plan(const char *description, conv_plan_options wanted) {
    GUARDED(conv_plan_options, options);
    options.value = wanted;
    conv_filter *filter;
    REQUIRE(description ? conv_filter_parse(description, &filter, &error)
                        : conv_filter_create(4, 3, whole, &filter, &error));
    conv_plan *plan;
    REQUIRE(conv_plan_create(context, filter, &options.value, &plan, &error));
    conv_filter_destroy(filter);
    return plan;
}

static void print_run(conv_plan *plan, conv_image in, conv_type type) {
    conv_image out = new_image(type, in.channels, in.alpha);
    GUARDED(conv_report, report);
    REQUIRE(conv_run(plan, &in, &out, &report.value, &error));
    CHECK_GUARD(report);
    printf("%lld clamped, ", (long long)report.value.clamped);
    print_digest(&out);
    conv_free(context, in.data);
    conv_free(context, out.data);
    conv_plan_destroy(plan);
}

static void list_devices(void) {
    GUARDED(conv_device, first);
    conv_device devices[64];
    int count = conv_list_devices(&first.value, 1);
    CHECK_GUARD(first);
    printf("same count: %d\n", conv_list_devices(devices, 64) == count);
    for (int i = 0; i < count && i < 64; i++)
        if (strcmp(devices[i].backend, "serial") == 0)
            printf("serial device: %d %d %d %d %s\n", devices[i].number, devices[i].is_gpu,
                   devices[i].is_default, devices[i].memory > 0, devices[i].name);
}

static void print_weights(const char *description) {
    conv_filter *filter;
    int width, height;
    REQUIRE(conv_filter_parse(description, &filter, &error));
    const float *weights = conv_filter_weights(filter, &width, &height);
    printf("weights of %s: %dx%d", description, width, height);
    for (int i = 0; i < width * height; i++)
        printf(" %.9g", weights[i]);
    putchar('\n');
    conv_filter_destroy(filter);
}

static void run_whole_weights(void) {
    for (conv_border border = CONV_BORDER_EDGE; border <= CONV_BORDER_WRAP; border++) {
        conv_plan_options options = conv_plan_defaults();
        options.border = border;
        options.flip = border % 2;
        options.absolute = border == CONV_BORDER_WRAP;
        options.anchor_x = (int)border - 1;
        options.anchor_y = (int)border % 3;
        options.scale = 0.125;
        options.bias = 3;
        options.verify = (conv_verify)(border % 3);
        options.expected_runs = 10;
        printf("whole weights, border %d: ", border);
        print_run(new_plan(NULL, options), new_image(CONV_U8, 1 + border % 4, CONV_ALPHA_NONE),
                  (conv_type)(border % 3));
    }
}

static void run_reproducibly(const char *description) {
    for (conv_type type = CONV_U8; type <= CONV_F32; type++) {
        conv_plan_options options = conv_plan_defaults();
        options.reproducible = true;
        options.normalize = !description;
        conv_alpha alpha = (conv_alpha)((type + 1) % 3);
        printf("reproducible %s, type %d: ", description ? description : "normalized", type);
        print_run(new_plan(description, options), new_image(type, 4, alpha), type);
    }
}

/* The samples are below 256 and the weights sum to 1. */
static void run_algorithm(conv_algorithm algorithm) {
    conv_plan_options options = conv_plan_defaults();
    options.algorithm = algorithm;
    conv_plan *plan = new_plan("gaussian:1.5", options);
    conv_image image = new_image(CONV_F32, 1, CONV_ALPHA_NONE);
    image.stride = 0;
    conv_report report;
    REQUIRE(conv_run(plan, &image, &image, &report, &error));
    if (algorithm != CONV_ALGORITHM_AUTO)
        printf("name of algorithm %d: %s\n", algorithm, report.algorithm);
    printf("in place, algorithm %d: within %g:", algorithm, 2e-5 * 256);
    for (int i = 0; i < WIDTH * HEIGHT; i += 50)
        printf(" %.4f", ((const float *)image.data)[i]);
    putchar('\n');
    conv_plan_destroy(plan);
}

static conv_status move_rows(const conv_image *image, int64_t y, const conv_image *rows, bool out) {
    size_t bytes = (size_t)(rows->width * rows->channels * sample_bytes[rows->type]);
    for (int64_t j = 0; j < rows->height; j++) {
        char *ours = (char *)image->data + (y + j) * image->stride;
        char *theirs = (char *)rows->data + j * (rows->stride ? rows->stride : (int64_t)bytes);
        memcpy(out ? ours : theirs, out ? theirs : ours, bytes);
    }
    return CONV_OK;
}

static conv_status read_rows(void *images, int64_t y, const conv_image *rows, conv_error *why) {
    (void)why;
    return move_rows(images, y, rows, false);
}

static conv_status write_rows(void *images, int64_t y, const conv_image *rows, conv_error *why) {
    (void)why;
    return move_rows((conv_image *)images + 1, y, rows, true);
}

static conv_status refuse_rows(void *images, int64_t y, const conv_image *rows, conv_error *why) {
    (void)images, (void)y, (void)rows;
    snprintf(why->message, sizeof why->message, "the disk is full");
    return CONV_ERROR_DATA;
}

static void stream(conv_plan *plan, conv_image *images) {
    GUARDED(conv_report, report);
    REQUIRE(conv_run_rows(plan, images, CONV_U16, read_rows, write_rows, images, &report.value,
                          &error));
    CHECK_GUARD(report);
    printf("rows: ");
    print_digest(&images[1]);
    conv_status status =
        conv_run_rows(plan, images, CONV_U16, read_rows, refuse_rows, images, NULL, &error);
    printf("refused rows: %d %s\n", status, error.message);
}

static void measure(conv_plan *plan, const conv_image *images) {
    GUARDED(conv_timings, timings);
    conv_report report;
    REQUIRE(conv_measure(plan, &images[0], &images[1], &timings.value, &report, &error));
    CHECK_GUARD(timings);
    const double figures[] = {timings.value.kernel_ms, timings.value.total_ms,
                              timings.value.copy_ms, timings.value.peak_gflops};
    printf("measured: %d %d", strstr(conv_backends(), report.backend) != NULL, *report.device != 0);
    for (int i = 0; i < 4; i++)
        printf(" %d", figures[i] > 0 && figures[i] < 1e9);
    putchar('\n');
}

static void make_mistakes(conv_plan *plan, const conv_image *images) {
    conv_filter *filter = NULL;
    printf("unknown filter: %d\n", conv_filter_parse("no-such-filter", &filter, NULL));
    printf("NaN weight: %d\n", conv_filter_create(1, 1, (float[]){NAN}, &filter, NULL));
    printf("stream of host images: %d\n",
           conv_run_on_stream(plan, &images[0], &images[1], NULL, &error));
    conv_image narrow = images[1];
    narrow.width--;
    printf("unequal sizes: %d\n", conv_run(plan, &images[0], &narrow, NULL, NULL));
    conv_plan_destroy(NULL);
    conv_filter_destroy(NULL);
    conv_context_destroy(NULL);
}

int main(int argc, char **argv) {
    printf("version: %.2s\nback ends: %.17s\n", conv_version(), conv_backends());
    list_devices();
    GUARDED(conv_context_options, options);
    options.value = conv_context_defaults();
    options.value.backend = argc > 1 ? argv[1] : NULL;
    options.value.threads = 2;
    options.value.memory = 1 << 28;
    REQUIRE(conv_context_create(&options.value, &context, &error));

    const char *const filters[] = {"gaussian:0.5", "unsharp:0.5,0.8", "log:0.5", "box:4",
                                   "disk:2",       "motion:4,30",     "sobel-x", "0.1 0.7; -1/3 2"};
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++) {
        print_weights(filters[i]);
        run_reproducibly(filters[i]);
    }
    run_reproducibly(NULL);
    run_whole_weights();
    for (int algorithm = CONV_ALGORITHM_AUTO; algorithm <= CONV_ALGORITHM_SEPARABLE; algorithm++)
        run_algorithm((conv_algorithm)algorithm);

    conv_plan *plan = new_plan(NULL, conv_plan_defaults());
    conv_image images[] = {new_image(CONV_U8, 3, CONV_ALPHA_NONE),
                           new_image(CONV_U16, 3, CONV_ALPHA_NONE)};
    stream(plan, images);
    measure(plan, images);
    make_mistakes(plan, images);
    conv_plan_destroy(plan);
    conv_context_destroy(context);
    return EXIT_SUCCESS;
}
