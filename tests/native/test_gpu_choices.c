/* test_gpu_choices BACKEND, with an empty cache: how a GPU's kernels come to be chosen. */
#include "base/numbers.h"
#include "check.h"
#include "engine/context.h"
#include "engine/plan.h"
#include "fixtures.h"
#include "gpu/measure.h"
#include "random.h"

/* Under a filter of this side, a transform is many times as fast as any direct sum. */
enum { LARGE_SIDE = 95 };

static conv_image in, out;

static gpu *gpu_of(const conv_context *context) {
    return (gpu *)context->named->device;
}

static bool runs_on(conv_plan *plan, const char *kernel) {
    conv_report report;
    CHECK_OK(conv_run(plan, &in, &out, &report, &error));
    return strcmp(report.kernel, kernel) == 0;
}

static void test_rates(conv_context *context) {
    gpu *gpu = gpu_of(context);
    const int64_t memory = gpu->base.memory;
    gpu->base.memory = gpu->is_gpu ? memory : 16 * MIB;
    gpu_rates rates;
    bool is_steady;
    gpu_enter(gpu);
    CHECK_OK(measure_rates(gpu, &rates, &is_steady, &error));
    gpu_leave(gpu);
    gpu->base.memory = memory;
    CHECK(rates.bytes > 0 && rates.floats > 0 && rates.doubles > 0 && rates.products > 0);
    printf("%s: %.1f TFLOP/s%s; a byte costs %.1f multiply-adds, a double %.1f, a product %.0f\n",
           gpu->base.name, 2e-9 * rates.floats, is_steady ? "" : " (unsteady)",
           rates.floats / rates.bytes, rates.floats / rates.doubles, rates.floats / rates.products);
}

/* ---- A build that takes as long as the test likes ---- */

static const gpu_api *real;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static conv_status compile_behind_gate(gpu *gpu, const char *source, void **module, bytes *binary,
                                       conv_error *error) {
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return real->compile(gpu, source, module, binary, error);
}

static void test_running_during_a_build(conv_context *context) {
    conv_plan *once = plan_for(context, "disk:4", 1),
              *often = plan_for(context, "disk:4", INT32_MAX - 1);
    CHECK(runs_on(once, "rolled"));
    static gpu_api gated;
    gated = *(real = gpu_of(context)->api);
    gated.compile = compile_behind_gate;
    gpu_of(context)->api = &gated;
    pthread_mutex_lock(&gate);
    CHECK(runs_on(often, "rolled") && runs_on(often, "rolled"));
    pthread_mutex_unlock(&gate);
    background_task_wait(&often->review);
    CHECK(!runs_on(often, "rolled"));
    conv_plan_destroy(once);
    conv_plan_destroy(often);
}

/* ---- Prices that are wrong on purpose ---- */

static conv_plan *plan_large_filter(conv_context *context) {
    static float weights[LARGE_SIDE * LARGE_SIDE];
    uint64_t random = 1;
    for (int k = 0; k < COUNT_OF(weights); k++)
        weights[k] = (float)random_double(&random, 0, 1);
    conv_filter *filter;
    CHECK_OK(conv_filter_create(LARGE_SIDE, LARGE_SIDE, weights, &filter, &error));
    conv_plan_options options = conv_plan_defaults();
    options.expected_runs = INT32_MAX;
    conv_plan *plan;
    CHECK_OK(conv_plan_create(context, filter, &options, &plan, &error));
    conv_filter_destroy(filter);
    return plan;
}

/* Takes arithmetic to be ever cheaper, until a direct sum wins. Returns those rates. */
static gpu_rates test_a_race_corrects_them(conv_context *context) {
    conv_plan *plan = plan_large_filter(context);
    while (runs_on(plan, "transform")) {
        conv_plan_destroy(plan);
        gpu_of(context)->rates.floats *= 2;
        plan = plan_large_filter(context);
    }
    /* A busy machine may spoil a race, and each doubling of the runs brings another. */
    for (plan->runs = 1 << 24; plan->runs < 1 << 30 && !runs_on(plan, "transform"); plan->runs *= 2)
        background_task_wait(&plan->review);
    CHECK(runs_on(plan, "transform"));
    conv_plan_destroy(plan);
    return gpu_of(context)->rates;
}

static void test_the_winner_is_remembered(const char *backend, gpu_rates wrong) {
    conv_context *context = open_context(backend);
    gpu_of(context)->rates = wrong;
    conv_plan *plan = plan_large_filter(context);
    CHECK(runs_on(plan, "transform"));
    conv_plan_destroy(plan);
    conv_context_destroy(context);
}

int main(int argc, char **argv) {
    CHECK_THAT(argc == 2, "see the top of " __FILE__);
    conv_context *context = open_context(argv[1]);
    if (gpu_of(context)->why_no_compiler || !gpu_of(context)->api->transforms) {
        puts("there is no compiler, or no library of transforms");
        return EXIT_SKIPPED;
    }
    const int side = gpu_of(context)->is_gpu ? 2048 : 160;
    float *pixels = malloc(2 * sizeof(float) * side * side);
    CHECK(pixels);
    fill_floats(pixels, side * side, 1);
    in = gray_floats(pixels, side, side);
    out = gray_floats(pixels + (ptrdiff_t)side * side, side, side);
    test_rates(context);
    test_running_during_a_build(context);
    gpu_rates wrong = test_a_race_corrects_them(context);
    conv_context_destroy(context);
    test_the_winner_is_remembered(argv[1], wrong);
    free(pixels);
    return EXIT_SUCCESS;
}
