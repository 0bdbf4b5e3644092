/* course_steps FILTER: times the course's OpenCL call with each optimisation added in turn, and
 * prints JSON. Every step's result is compared with serialConv's. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/numbers.h"
#include "base/timing.h"
#include "course/hostFE.h"
#include "course/hostFE_extras.h"
#include "course/kernel_source.h"
#include "course/opencl_setup.h"
#include "course/serialConv.h"
#include "filter/filter.h"
#include "io/filter_file.h"

extern const char plain_source[];
EMBED_FILE(plain_source, "scripts/bench/course_steps.cl");

enum { WIDTH = 600, HEIGHT = 400, PIXELS = WIDTH * HEIGHT, MOST_TAPS = 1024, BURST = 200 };

typedef struct tap {
    cl_int dx, dy;
    cl_float weight;
} tap;

typedef struct kernel_step {
    const char *name, *source, *options;
    bool skips_zeros;
    int columns, rows; /* of a work-item */
} kernel_step;

static const kernel_step kernel_steps[] = {
    {"one pixel for each work-item", plain_source, "-DWEIGHTS=__global", false, 1, 1},
    {"weights in constant memory", plain_source, "-DWEIGHTS=__constant", false, 1, 1},
    {"zero weights dropped", plain_source, "-DWEIGHTS=__constant", true, 1, 1},
    {"float4, two rows, unchecked interior", course_kernel_source, "", true, 4, 2},
};

typedef struct experiment {
    opencl_setup setup;
    conv_filter *filter;
    const kernel_step *step;
    cl_program program;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffers[3]; /* input, output, taps */
    float *input, *output;
} experiment;

static float ordinary_input[PIXELS], ordinary_output[PIXELS], expected[PIXELS];

static void require(bool condition, const char *complaint) {
    if (!condition) {
        fprintf(stderr, "course_steps: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static void create_objects(experiment *test) {
    tap taps[MOST_TAPS];
    int side = test->filter->width, count = 0, reach = 0;
    for (int k = 0; k < side * side; k++)
        if (test->filter->weights[k] != 0 || !test->step->skips_zeros) {
            tap next = {k % side - side / 2, k / side - side / 2, test->filter->weights[k]};
            reach = (int)max64(reach, max64(abs(next.dx), abs(next.dy)));
            taps[count++] = next;
        }
    cl_context context = test->setup.context;
    test->queue = clCreateCommandQueue(context, test->setup.device, 0, NULL);
    test->kernel = clCreateKernel(test->program, "convolution", NULL);
    test->buffers[0] = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof expected, NULL, NULL);
    test->buffers[1] = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof expected, NULL, NULL);
    test->buffers[2] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof taps, taps, NULL);
    cl_int numbers[] = {count, reach, WIDTH, HEIGHT, 0, HEIGHT, 0};
    for (cl_uint i = 0; i < 3; i++)
        clSetKernelArg(test->kernel, i, sizeof(cl_mem), &test->buffers[i]);
    for (cl_uint i = 0; i < COUNT_OF(numbers); i++)
        clSetKernelArg(test->kernel, 3 + i, sizeof(cl_int), &numbers[i]);
}

static void release_objects(experiment *test) {
    for (int i = 0; i < 3; i++)
        clReleaseMemObject(test->buffers[i]);
    clReleaseKernel(test->kernel);
    clReleaseCommandQueue(test->queue);
}

static void launch(const experiment *test) {
    size_t group[] = {32, 4};
    size_t items[] = {(size_t)round_up(WIDTH / test->step->columns, 32),
                      (size_t)(HEIGHT / test->step->rows)};
    clEnqueueNDRangeKernel(test->queue, test->kernel, 2, NULL, items, group, 0, NULL, NULL);
}

static void launch_burst(experiment *test) {
    for (int i = 0; i < BURST; i++)
        launch(test);
    clFinish(test->queue);
}

static void round_trip(experiment *test) {
    clEnqueueWriteBuffer(test->queue, test->buffers[0], CL_FALSE, 0, sizeof expected, test->input,
                         0, NULL, NULL);
    launch(test);
    clEnqueueReadBuffer(test->queue, test->buffers[1], CL_TRUE, 0, sizeof expected, test->output, 0,
                        NULL, NULL);
}

static void round_trip_from_nothing(experiment *test) {
    create_objects(test);
    round_trip(test);
    release_objects(test);
}

static void call_host_fe(experiment *test) {
    opencl_setup *setup = &test->setup;
    hostFE(test->filter->width, test->filter->weights, HEIGHT, WIDTH, test->input, test->output,
           &setup->device, &setup->context, &setup->program);
}

typedef struct timed {
    void (*work)(experiment *test);
    experiment *test;
} timed;

static conv_status time_once(void *argument, double *ms, conv_error *error) {
    (void)error;
    const timed *job = argument;
    double start = clock_ms();
    job->work(job->test);
    *ms = clock_ms() - start;
    return CONV_OK;
}

static double median_ms(void (*work)(experiment *), experiment *test) {
    double ms;
    timing_median(time_once, &(timed){work, test}, &ms, NULL);
    return ms;
}

static void print_step(const char *name, void (*call)(experiment *), experiment *test,
                       double kernel_ms) {
    static const char *separator = "";
    memset(test->output, 0, sizeof expected);
    double total_ms = median_ms(call, test);
    for (int i = 0; i < PIXELS; i++)
        require(test->output[i] == expected[i], "a pixel is wrong");
    printf("%s{\"name\": \"%s\", \"total_ms\": %g, \"kernel_ms\": %g}", separator, name, total_ms,
           kernel_ms);
    separator = ", ";
}

/* Returns the kernel's time. */
static double try_kernel(experiment *test, const kernel_step *step) {
    const char *source = step->source;
    test->step = step;
    test->program = clCreateProgramWithSource(test->setup.context, 1, &source, NULL, NULL);
    require(clBuildProgram(test->program, 0, NULL, step->options, NULL, NULL) == CL_SUCCESS,
            "a kernel does not build");
    create_objects(test);
    round_trip(test);
    double kernel_ms = median_ms(launch_burst, test) / BURST;
    if (step == kernel_steps) {
        experiment fresh = *test;
        print_step(step->name, round_trip_from_nothing, &fresh, kernel_ms);
    }
    print_step(step == kernel_steps ? "device objects kept" : step->name, round_trip, test,
               kernel_ms);
    release_objects(test);
    clReleaseProgram(test->program);
    return kernel_ms;
}

int main(int argc, char **argv) {
    experiment test = {.input = ordinary_input, .output = ordinary_output};
    conv_error error;
    require(argc == 2, "usage: course_steps FILTER");
    require(filter_load(argv[1], &test.filter, &error) == CONV_OK, error.message);
    int side = test.filter->width;
    require(side == test.filter->height && side * side <= MOST_TAPS,
            "the filter must be a small square");
    require(opencl_setup_open(-1, &test.setup, &error) == CONV_OK, error.message);
    for (int i = 0; i < PIXELS; i++)
        test.input[i] = (float)(i * 31 % 251);
    serialConv(side, test.filter->weights, HEIGHT, WIDTH, test.input, expected);

    printf("{\"steps\": [");
    double kernel_ms = 0;
    for (int i = 0; i < COUNT_OF(kernel_steps); i++)
        kernel_ms = try_kernel(&test, &kernel_steps[i]);
    print_step("staged through pinned memory in two strips", call_host_fe, &test, kernel_ms);
    test.input = host_fe_allocate_image(PIXELS, test.setup.device, test.setup.context);
    test.output = host_fe_allocate_image(PIXELS, test.setup.device, test.setup.context);
    require(test.input && test.output, "out of pinned memory");
    memcpy(test.input, ordinary_input, sizeof ordinary_input);
    print_step("images in pinned memory", call_host_fe, &test, kernel_ms);
    printf("]}\n");
    return EXIT_SUCCESS;
}
