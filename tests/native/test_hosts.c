/* test_hosts BACKEND: the library among other people's processes, threads and loops. */
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "check.h"
#include "engine/plan.h"
#include "fixtures.h"

enum { SIDE = 600, PIXELS = SIDE * SIDE, THREADS = 4, SECONDS_FOR_A_CHILD = 60 };

static float flat[PIXELS], result[PIXELS];

static conv_status blur(conv_plan *plan, int side, conv_report *report, conv_error *error) {
    conv_image in = gray_floats(flat, side, side), out = gray_floats(result, side, side);
    fill_floats(flat, side * side, 10);
    fill_floats(result, side * side, NAN);
    TRY(conv_run(plan, &in, &out, report, error));
    CHECK(fabsf(result[side * (side / 2) + side / 2] - 10) < 1e-3F);
    return CONV_OK;
}

static void a_child_goes_on_or_says_why_not(const char *name, bool runs_first) {
    conv_context_options options = conv_context_defaults();
    options.backend = name;
    options.threads = THREADS;
    conv_context *context;
    CHECK_OK(conv_context_create(&options, &context, &error));
    conv_plan *plan = plan_for(context, "gaussian:1", 1);
    CHECK_OK(blur(plan, SIDE, NULL, &error));
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_FOR_A_CHILD);
        if (runs_first && context->named->backend->memory)
            CHECK_FAILS(blur(plan, SIDE, NULL, &error), CONV_ERROR_DEVICE, "fork");
        else if (runs_first)
            CHECK_OK(blur(plan, SIDE, NULL, &error));
        conv_plan_destroy(plan);
        conv_context_destroy(context);
        _exit(EXIT_SUCCESS);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_OK(blur(plan, SIDE, NULL, &error));
    conv_plan_destroy(plan);
    conv_context_destroy(context);
}

/* ---- A back end whose first variant is broken, or is quick but slow to prepare ---- */

static backend altered;
static variant extra;
static pthread_t caller;
static atomic_int preparations, preparations_by_the_caller;
static conv_status outcome;

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    (void)device, (void)problem, (void)operands;
    return (cost){.setup_ms = outcome == CONV_OK ? 1000 : 0};
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    const variant *real = backend_at(SERIAL_BACKEND)->variants[0];
    preparations_by_the_caller += pthread_equal(pthread_self(), caller) != 0;
    preparations++;
    if (outcome != CONV_OK)
        return FAIL(error, outcome, "the toolkit is newer than the driver");
    return real->prepare ? real->prepare(device, kernel, error) : CONV_OK;
}

static conv_context *context_with_extra_variant(conv_status preparing) {
    static const variant *variants[3];
    conv_context *context = open_context("serial");
    altered = *context->named->backend;
    extra = *altered.variants[0];
    extra.name = "extra";
    extra.estimate = estimate;
    extra.prepare = prepare;
    variants[0] = &extra;
    variants[1] = altered.variants[0];
    altered.variants = variants;
    context->named->backend = &altered;
    caller = pthread_self();
    preparations = preparations_by_the_caller = 0;
    outcome = preparing;
    return context;
}

static void a_kernel_that_fails_to_prepare_is_passed_over(void) {
    conv_context *context = context_with_extra_variant(CONV_ERROR_DEVICE);
    conv_plan *plan = plan_for(context, "disk:2", 1);
    conv_report report;
    for (int run = 0; run < 2; run++)
        CHECK_OK(blur(plan, SIDE / 4, &report, &error));
    CHECK(preparations == 1 && strstr(report.kernel, "newer than the driver"));
    conv_plan_destroy(plan);
    conv_context_destroy(context);
}

static void a_loop_never_waits_for_a_faster_kernel(void) {
    enum { MOST_RUNS = 100000 };
    conv_context *context = context_with_extra_variant(CONV_OK);
    conv_plan *plan = plan_for(context, "disk:2", 1);
    conv_report report = {.kernel = ""};
    int runs = 0;
    for (; strcmp(report.kernel, "extra") != 0; runs++) {
        CHECK(runs < MOST_RUNS);
        CHECK_OK(blur(plan, SIDE / 4, &report, &error));
    }
    CHECK(runs > 1 && preparations == 1 && preparations_by_the_caller == 0);
    conv_plan_destroy(plan);
    plan = plan_for(context, "disk:2", MOST_RUNS);
    CHECK_OK(blur(plan, SIDE / 4, &report, &error));
    CHECK(strcmp(report.kernel, "extra") == 0 && preparations_by_the_caller == 1);
    conv_plan_destroy(plan);
    conv_context_destroy(context);
}

static void a_plan_remembers_several_shapes(const char *name) {
    conv_context *context = open_context(name);
    conv_plan *plan = plan_for(context, "gaussian:1", 1000);
    const void *first = NULL;
    for (int run = 0; run < 3; run++) {
        CHECK_OK(blur(plan, run == 1 ? SIDE / 10 : SIDE / 20, NULL, &error));
        first = run ? first : plan->schedules;
    }
    CHECK(plan->schedules == first);
    conv_plan_destroy(plan);
    conv_context_destroy(context);
}

int main(int argc, char **argv) {
    CHECK_THAT(argc == 2, "usage: test_hosts BACKEND");
    a_child_goes_on_or_says_why_not(argv[1], true);
    a_child_goes_on_or_says_why_not(argv[1], false);
    a_plan_remembers_several_shapes(argv[1]);
    if (strcmp(argv[1], "serial") == 0) {
        a_kernel_that_fails_to_prepare_is_passed_over();
        a_loop_never_waits_for_a_faster_kernel();
    }
    return EXIT_SUCCESS;
}
