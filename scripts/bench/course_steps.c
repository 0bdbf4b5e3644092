/* course_steps FILTER [race]: times the course's OpenCL call with each optimisation added in turn,
 * or with `race` only a plain solution and the hand-in, and prints JSON.
 *
 * It times as the course's harness does: ten calls from a cold start, the output cleared before
 * each, and the mean of the middle four. A figure is the median of nine processes, taken in turns.
 * Every result is compared with serialConv's. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "course/hostFE.h"
#include "course/hostFE_extras.h"
#include "course/opencl_setup.h"
#include "course/serialConv.h"
#include "io/filter_file.h"
#include "os/clock.h"
#include "os/embed.h"

extern const char plain_source[];
EMBED_FILE(plain_source, "scripts/bench/course_steps.cl");

enum { WIDTH = 600, HEIGHT = 400, PIXELS = WIDTH * HEIGHT, BYTES = PIXELS * sizeof(float) };
enum { MOST_TAPS = 1024, BURST = 200, CALLS = 10, PROCESSES = 9 };

typedef struct tap {
    cl_int dx, dy;
    cl_float weight;
} tap;

typedef struct experiment {
    const struct step *step;
    opencl_setup setup;
    float *weights, *input, *output;
    int side;
    cl_program program;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffers[3]; /* input, output, taps */
} experiment;

typedef struct step {
    const char *name;
    void (*call)(experiment *test);

    bool is_plain, has_fractions, is_pinned, races;
} step;

static void require(bool condition, const char *complaint) {
    if (!condition) {
        fprintf(stderr, "course_steps: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static void create_objects(experiment *test, bool wraps_images) {
    static tap taps[MOST_TAPS];
    int side = test->side, count = 0, reach = 0;
    for (int k = 0; k < side * side; k++)
        if (test->weights[k] != 0 || test->step->is_plain) {
            tap next = {k % side - side / 2, k / side - side / 2, test->weights[k]};
            reach = (int)max64(reach, max64(abs(next.dx), abs(next.dy)));
            taps[count++] = next;
        }
    cl_context context = test->setup.context;
    cl_mem_flags wraps = wraps_images ? CL_MEM_USE_HOST_PTR : 0;
    test->queue = clCreateCommandQueue(context, test->setup.device, 0, NULL);
    test->kernel = clCreateKernel(test->program, "convolution", NULL);
    test->buffers[0] =
        clCreateBuffer(context, CL_MEM_READ_ONLY | wraps, BYTES, wraps ? test->input : NULL, NULL);
    test->buffers[1] = clCreateBuffer(context, CL_MEM_WRITE_ONLY | wraps, BYTES,
                                      wraps ? test->output : NULL, NULL);
    test->buffers[2] = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR,
                                      (size_t)max64(count, 1) * sizeof(tap), taps, NULL);
    cl_int numbers[] = {count, reach, WIDTH, HEIGHT, 0, HEIGHT, 0, 0};
    for (cl_uint i = 0; i < 3; i++)
        clSetKernelArg(test->kernel, i, sizeof(cl_mem), &test->buffers[i]);
    for (cl_uint i = 0; i < COUNT_OF(numbers); i++)
        clSetKernelArg(test->kernel, 3 + i, sizeof(cl_int), &numbers[i]);
}

static void launch(const experiment *test) {
    bool is_plain = test->step->is_plain;
    size_t group[] = {32, 4};
    size_t items[] = {(size_t)round_up(is_plain ? WIDTH : WIDTH / 4, 32),
                      is_plain ? HEIGHT : HEIGHT / 2};
    clEnqueueNDRangeKernel(test->queue, test->kernel, 2, NULL, items, group, 0, NULL, NULL);
}

/* It keeps nothing and frees nothing, which is the fastest of the plain ways. */
static void call_plainly(experiment *test) {
    create_objects(test, true);
    launch(test);
    clEnqueueMapBuffer(test->queue, test->buffers[1], CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL,
                       NULL);
}

static void call_with_kept_objects(experiment *test) {
    if (!test->queue)
        create_objects(test, false);
    clEnqueueWriteBuffer(test->queue, test->buffers[0], CL_FALSE, 0, BYTES, test->input, 0, NULL,
                         NULL);
    launch(test);
    clEnqueueReadBuffer(test->queue, test->buffers[1], CL_TRUE, 0, BYTES, test->output, 0, NULL,
                        NULL);
}

static void call_host_fe(experiment *test) {
    opencl_setup *setup = &test->setup;
    hostFE(test->side, test->weights, HEIGHT, WIDTH, test->input, test->output, &setup->device,
           &setup->context, &test->program);
}

static const step steps[] = {
    {"a plain solution", call_plainly, .is_plain = true, .races = true},
    {"objects kept, plain transfers", .call = call_with_kept_objects},
    {"floats through pinned memory, in two strips", call_host_fe, .has_fractions = true},
    {"bytes there and shorts back: the hand-in", call_host_fe, .races = true},
    {"images in pinned memory: ./conv -f N", call_host_fe, .is_pinned = true},
};

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void set_up(experiment *test) {
    conv_error error;
    const step *own = test->step;
    require(opencl_setup_open(-1, &test->setup, &error) == CONV_OK, error.message);
    test->program = test->setup.program;
    if (own->is_plain) {
        const char *source = plain_source;
        test->program = clCreateProgramWithSource(test->setup.context, 1, &source, NULL, NULL);
        require(clBuildProgram(test->program, 0, NULL, "", NULL, NULL) == 0,
                "the plain kernel does not build");
    }
    float **images[] = {&test->input, &test->output};
    for (int i = 0; i < 2; i++) {
        *images[i] = own->is_pinned
                         ? host_fe_allocate_image(PIXELS, test->setup.device, test->setup.context)
                         : malloc(BYTES);
        require(*images[i], "out of memory");
    }
    for (int i = 0; i < PIXELS; i++)
        test->input[i] = (float)(i * 31 % 251) + (own->has_fractions ? 0.5f : 0);
}

static double time_calls(experiment *test) {
    static float expected[PIXELS];
    double ms[CALLS];
    for (int call = 0; call < CALLS; call++) {
        memset(test->output, 0, BYTES);
        double start = clock_ms();
        test->step->call(test);
        ms[call] = clock_ms() - start;
    }
    serialConv(test->side, test->weights, HEIGHT, WIDTH, test->input, expected);
    for (int i = 0; i < PIXELS; i++)
        require(test->output[i] == expected[i], "a pixel is wrong");
    qsort(ms, CALLS, sizeof *ms, ascending);
    return (ms[3] + ms[4] + ms[5] + ms[6]) / 4;
}

static double time_kernel(experiment *test) {
    test->queue = NULL;
    call_with_kept_objects(test);
    double start = clock_ms();
    for (int i = 0; i < BURST; i++)
        launch(test);
    clFinish(test->queue);
    return (clock_ms() - start) / BURST;
}

typedef struct figures {
    double total_ms[PROCESSES], kernel_ms[PROCESSES];
} figures;

static void time_in_new_process(experiment test, figures *shared, int turn) {
    int status = 1;
    if (fork() == 0) {
        set_up(&test);
        shared->total_ms[turn] = time_calls(&test);
        shared->kernel_ms[turn] = time_kernel(&test);
        _exit(EXIT_SUCCESS);
    }
    require(wait(&status) > 0 && status == 0, "a process failed");
}

static double median(double ms[PROCESSES]) {
    qsort(ms, PROCESSES, sizeof *ms, ascending);
    return ms[PROCESSES / 2];
}

int main(int argc, char **argv) {
    experiment test = {0};
    conv_filter *filter;
    conv_error error;
    int height;
    require(argc == 2 || argc == 3, "usage: course_steps FILTER [race]");
    require(filter_load(argv[1], &filter, &error) == CONV_OK, error.message);
    test.weights = (float *)conv_filter_weights(filter, &test.side, &height);
    require(test.side == height && height * height <= MOST_TAPS,
            "the filter must be a small square");
    figures *times = mmap(NULL, COUNT_OF(steps) * sizeof *times, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(times != MAP_FAILED, "out of memory");
    for (int turn = 0; turn < PROCESSES; turn++)
        for (test.step = steps; test.step < steps + COUNT_OF(steps); test.step++)
            if (argc == 2 || test.step->races)
                time_in_new_process(test, &times[test.step - steps], turn);
    printf("{\"steps\": [");
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (argc == 2 || steps[i].races)
            printf("%s{\"name\": \"%s\", \"total_ms\": %g, \"kernel_ms\": %g}", i ? ", " : "",
                   steps[i].name, median(times[i].total_ms), median(times[i].kernel_ms));
    printf("]}\n");
    return EXIT_SUCCESS;
}
