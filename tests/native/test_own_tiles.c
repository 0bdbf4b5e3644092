/* Where each CPU thread takes tiles of its own, the bytes and the report are those of one thread.
 */
#include "base/numbers.h"
#include "check.h"
#include "engine/schedule.h"
#include "random.h"

enum { WIDTH = 2100, HEIGHT = 601, SAMPLES = WIDTH * HEIGHT, THREADS = 3, MOST_LINKS = 2 };

typedef struct example {
    const char *filters[MOST_LINKS];
    bool has_holes;
    conv_border border;
    conv_verify verify;
    int64_t memory, region_side;
} example;

static const example examples[] = {
    {{"gaussian:1"}, .has_holes = true, .border = CONV_BORDER_WRAP},
    {{"box:3"}, .has_holes = true, .memory = MIB, .verify = CONV_VERIFY_SAMPLE},
    {{"box:3"}, .has_holes = true, .region_side = 500},
    {{"box:3", "sharpen"}, .border = CONV_BORDER_EDGE, .memory = 2 * MIB},
    {{"box:3", "sharpen"}, .memory = 2 * MIB, .verify = CONV_VERIFY_SAMPLE},
};

static conv_plan *plan_on(conv_context *context, const example *test) {
    conv_plan_options options = conv_plan_defaults();
    options.border = test->border;
    options.verify = test->verify;
    options.region_x = options.region_y = test->region_side / 10;
    options.region_width = options.region_height = test->region_side;
    options.scale = 2;
    options.reproducible = true;
    conv_filter *filters[MOST_LINKS] = {0};
    int links = 0;
    for (; links < MOST_LINKS && test->filters[links]; links++)
        CHECK_OK(conv_filter_parse(test->filters[links], &filters[links], &error));
    conv_plan *plan;
    CHECK_OK(conv_plan_create_chain(context, (const conv_filter *const *)filters, links, &options,
                                    &plan, &error));
    for (int link = 0; link < links; link++)
        conv_filter_destroy(filters[link]);
    return plan;
}

/* Returns the count of clamped samples. */
static int64_t run_on(int threads, const example *test, uint8_t *pixels, uint8_t *result) {
    conv_context_options limits = conv_context_defaults();
    limits.backend = "cpu";
    limits.threads = threads;
    limits.memory = test->memory;
    conv_context *context;
    CHECK_OK(conv_context_create(&limits, &context, &error));
    conv_plan *plan = plan_on(context, test);
    conv_array in = {.size = sizeof in,
                     .data = pixels,
                     .type = CONV_U8,
                     .has_nodata = test->has_holes,
                     .items = 1,
                     .depth = 1,
                     .height = HEIGHT,
                     .width = WIDTH,
                     .channels = 1};
    conv_array out = in;
    out.data = result;
    conv_report report;
    CHECK_OK(conv_run_array(plan, &in, &out, &report, &error));
    CHECK_THAT(plan->schedules->sessions == pool_threads(context->pool),
               "the threads share the tiles of example %d", (int)(test - examples));
    conv_plan_destroy(plan);
    conv_context_destroy(context);
    return report.clamped;
}

int main(void) {
    static uint8_t pixels[SAMPLES], alone[SAMPLES], together[SAMPLES];
    uint64_t random = 1;
    for (int k = 0; k < SAMPLES; k++)
        pixels[k] = (uint8_t)random_bits(&random);
    for (const example *test = examples; test < examples + COUNT_OF(examples); test++) {
        memset(together, 1, sizeof together);
        int64_t clamped = run_on(1, test, pixels, alone);
        CHECK(clamped > 0);
        CHECK(run_on(THREADS, test, pixels, together) == clamped);
        CHECK(memcmp(alone, together, SAMPLES) == 0);
    }
    return EXIT_SUCCESS;
}
