/* The program that a solution is linked with. It measures, and leaves judging to the scripts.
 *
 *     harness DEVICE describe     describes the device
 *     harness DEVICE build        also builds kernel.cl
 *     harness DEVICE mark FILTER  also times hostFE() and serialConv() on noise, and compares them
 *     harness DEVICE run          instead times hostFE() on job.bin, and writes result.bin
 *
 * Its findings go to report.txt as `key value` lines, and what hostFE() prints to printed.txt. */
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "helper.h"
#include "hostFE.h"
#include "serialConv.h"
#include "timing.h"

enum { WIDTH = 600, HEIGHT = 400, PIXELS = WIDTH * HEIGHT };

typedef struct job {
    int filter_width, height, width;
    float *filter, *input, *output;
} job;

/* A hand-in may keep pointers to any of these until the program ends. */
static cl_device_id device;
static cl_context context;
static cl_program program;
static job theirs, ours;

static FILE *report;

static void require(bool succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static void call_hand_in(void *argument) {
    const job *work = argument;
    hostFE(work->filter_width, work->filter, work->height, work->width, work->input, work->output,
           &device, &context, &program);
}

static void call_serial(void *argument) {
    const job *work = argument;
    serialConv(work->filter_width, work->filter, work->height, work->width, work->input,
               work->output);
}

static void report_time(const char *key, void (*call)(void *), job *work) {
    size_t pixels = (size_t)work->height * work->width;
    fprintf(report, "%s %.9g\n", key, course_milliseconds(call, work, work->output, pixels));
}

/* No pixel is black, so a tap that is lost at the border always shows. */
static void fill_with_noise(float *image, unsigned seed) {
    for (int i = 0; i < PIXELS; i++)
        image[i] = (float)(1 + rand_r(&seed) % 255);
}

static job noise_job(const char *filter_path) {
    job work = {.height = HEIGHT, .width = WIDTH};
    work.filter = readFilter(filter_path, &work.filter_width);
    work.input = hw6_allocate(PIXELS, sizeof(float));
    work.output = hw6_allocate(PIXELS, sizeof(float));
    fill_with_noise(work.input, 1);
    return work;
}

static int count_differences(const float *a, const float *b, int count) {
    int differences = 0;
    for (int i = 0; i < count; i++)
        differences += a[i] != b[i];
    return differences;
}

/* Whole-number weights and pixels sum exactly in any order, so there is no tolerance. */
static void report_wrong_pixels(void) {
    int wrong = 0, farthest_from_edge = 0;
    for (int i = 0; i < PIXELS; i++) {
        if (theirs.output[i] == ours.output[i])
            continue;
        int x = i % WIDTH, y = i / WIDTH;
        if (wrong++ == 0)
            fprintf(report, "first_wrong (%d, %d) is %.9g and should be %.9g\n", x, y,
                    theirs.output[i], ours.output[i]);
        int across = x < WIDTH / 2 ? x : WIDTH - 1 - x;
        int down = y < HEIGHT / 2 ? y : HEIGHT - 1 - y;
        int from_edge = across < down ? across : down;
        if (from_edge > farthest_from_edge)
            farthest_from_edge = from_edge;
    }
    fprintf(report, "wrong %d\nfarthest_from_edge %d\n", wrong, farthest_from_edge);
}

static void report_changed_arguments(void) {
    int taps = ours.filter_width * ours.filter_width;
    fprintf(report, "changed %d\n",
            count_differences(theirs.input, ours.input, PIXELS) +
                count_differences(theirs.filter, ours.filter, taps));
}

static void report_second_image(void) {
    fill_with_noise(ours.input, 2);
    fill_with_noise(theirs.input, 2);
    call_serial(&ours);
    call_hand_in(&theirs);
    fprintf(report, "wrong_in_second_image %d\n",
            count_differences(theirs.output, ours.output, PIXELS));
}

static void mark(const char *filter_path) {
    theirs = noise_job(filter_path);
    ours = noise_job(filter_path);
    report_time("ms", call_hand_in, &theirs);
    report_time("serial_ms", call_serial, &ours);
    report_wrong_pixels();
    report_changed_arguments();
    report_second_image();
}

static void *read_array(FILE *file, size_t count, size_t size) {
    void *values = hw6_allocate(count, size);
    require(fread(values, size, count, file) == count, "job.bin");
    return values;
}

/* job.bin holds the filter's width and the image's height and width, the weights, and the pixels.
 */
static void run(void) {
    int sizes[3];
    FILE *file = fopen("job.bin", "rb");
    require(file && fread(sizes, sizeof sizes, 1, file) == 1, "job.bin");
    theirs = (job){.filter_width = sizes[0], .height = sizes[1], .width = sizes[2]};
    size_t pixels = (size_t)theirs.height * theirs.width;
    theirs.filter = read_array(file, (size_t)sizes[0] * sizes[0], sizeof(float));
    theirs.input = read_array(file, pixels, sizeof(float));
    theirs.output = hw6_allocate(pixels, sizeof(float));
    fclose(file);
    report_time("ms", call_hand_in, &theirs);
    file = fopen("result.bin", "wb");
    require(file && fwrite(theirs.output, sizeof(float), pixels, file) == pixels &&
                fclose(file) == 0,
            "result.bin");
}

/* Starts only now, so that a driver's chatter at start-up is not held against the hand-in. */
static void capture_printing(void) {
    require(freopen("printed.txt", "w", stdout), "printed.txt");
    require(dup2(fileno(stdout), STDERR_FILENO) >= 0, "dup2");
    setvbuf(stdout, NULL, _IONBF, 0);
}

int main(int argc, char **argv) {
    report = fopen("report.txt", "w");
    require(report && argc >= 3, "report.txt");
    const char *task = argv[2];
    hw6_choose_device((int)strtol(argv[1], NULL, 10), report);
    if (strcmp(task, "describe") != 0)
        initCL(&device, &context, &program);
    capture_printing();
    if (strcmp(task, "mark") == 0)
        mark(argv[3]);
    if (strcmp(task, "run") == 0)
        run();
    fputs("finished\n", report);
    require(fclose(report) == 0, "report.txt");
    return EXIT_SUCCESS;
}
