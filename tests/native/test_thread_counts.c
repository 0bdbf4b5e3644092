/* How a kernel shares whole rows among threads changes none of its bytes. The kernel is named here,
 * since the planner may choose another for another count of threads. */
#include "base/numbers.h"
#include "check.h"
#include "cpu/variants/variants.h"
#include "engine/schedule.h"
#include "fixtures.h"
#include "random.h"

enum { WIDTH = 900, HEIGHT = 700, SAMPLES = WIDTH * HEIGHT };

typedef struct example {
    const variant *kernel;
    const char *filter; /* that it can take in only one way */
} example;

static const example examples[] = {{&direct_variant, "disk:5"},
                                   {&ordered_variant, "disk:5"},
                                   {&separable_variant, "gaussian:1.5"},
                                   {&blocks_variant, "gaussian:1.5"}};
static const int thread_counts[] = {2, 7, 16, 64};

static void filter_on(int threads, const example *test, float *pixels, void *result) {
    conv_context_options limits = conv_context_defaults();
    limits.backend = "cpu";
    limits.threads = threads;
    conv_context *context;
    CHECK_OK(conv_context_create(&limits, &context, &error));
    conv_plan *plan = plan_for(context, test->filter, 1);
    plan->only_variant = test->kernel;
    conv_image in = gray_floats(pixels, WIDTH, HEIGHT), out = gray_floats(result, WIDTH, HEIGHT);
    CHECK_OK(conv_run(plan, &in, &out, NULL, &error));
    conv_plan_destroy(plan);
    conv_context_destroy(context);
}

int main(void) {
    static float pixels[SAMPLES];
    static uint32_t alone[SAMPLES], together[SAMPLES];
    uint64_t random = 1;
    for (int k = 0; k < SAMPLES; k++)
        pixels[k] = (float)(random_bits(&random) % 100000) / 7;
    for (const example *test = examples; test < examples + COUNT_OF(examples); test++) {
        filter_on(1, test, pixels, alone);
        for (int k = 0; k < COUNT_OF(thread_counts); k++) {
            memset(together, 0, sizeof together);
            filter_on(thread_counts[k], test, pixels, together);
            CHECK_THAT(memcmp(alone, together, sizeof alone) == 0, "%s differs on %d threads",
                       test->kernel->name, thread_counts[k]);
        }
    }
    return EXIT_SUCCESS;
}
