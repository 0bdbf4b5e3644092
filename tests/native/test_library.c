/* test_library BACKEND: what conv.h promises beyond the pixels' values. */
#include <locale.h>
#include <pthread.h>

#include "check.h"
#include "engine/plan.h"
#include "fixtures.h"

enum { SIDE = 16, PIXELS = SIDE * SIDE, RUNS = 1000 };

typedef struct worker {
    conv_plan *plan;
    float expected;
    pthread_t thread;
} worker;

static void *run_many_times(void *argument) {
    const worker *self = argument;
    float flat[PIXELS], result[PIXELS];
    fill_floats(flat, PIXELS, 10);
    conv_image in = gray_floats(flat, SIDE, SIDE), out = gray_floats(result, SIDE, SIDE);
    for (int run = 0; run < RUNS; run++) {
        fill_floats(result, PIXELS, 0);
        CHECK_OK(conv_run(self->plan, &in, &out, NULL, &error));
        for (int i = 0; i < PIXELS; i++)
            CHECK(result[i] == self->expected);
    }
    return NULL;
}

static void threads_keep_their_own_weights(conv_context *context) {
    conv_plan *twice = plan_for(context, "0 2 0", 1), *five_times = plan_for(context, "0 5 0", 1);
    worker workers[] = {{.plan = twice, .expected = 20},
                        {.plan = five_times, .expected = 50},
                        {.plan = twice, .expected = 20}};
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, run_many_times, &workers[i]) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i].thread, NULL);
    conv_plan_destroy(twice);
    conv_plan_destroy(five_times);
}

/* The caller supplies a locale with a decimal comma through the environment. */
static void every_variant_ignores_the_locale(conv_context *context) {
    CHECK(setlocale(LC_ALL, ""));
    CHECK(!getenv("LOCPATH") || strcmp(localeconv()->decimal_point, ",") == 0);
    for (const variant *const *code = context->named->backend->variants; *code; code++) {
        conv_plan *plan = plan_for(context, ".25 .5 .25", 1);
        plan->only_variant = *code;
        uint8_t pixels[] = {100, 200}, result[2];
        conv_image in = {.data = pixels, .width = 2, .height = 1, .channels = 1}, out = in;
        out.data = result;
        conv_status status = conv_run(plan, &in, &out, NULL, NULL);
        CHECK_THAT(status == CONV_ERROR_UNSUPPORTED ||
                       (status == CONV_OK && result[0] == 100 && result[1] == 125),
                   "variant %s", (*code)->name);
        conv_plan_destroy(plan);
    }
    setlocale(LC_ALL, "C");
}

static void images_may_overlap(conv_context *context) {
    conv_plan *plan = plan_for(context, "1 1 1", 1);
    float pixels[] = {1, 2, 3, 4, 0};
    conv_image in = gray_floats(pixels, 4, 1), shifted = gray_floats(pixels + 1, 4, 1);
    CHECK_OK(conv_run(plan, &in, &in, NULL, &error));
    CHECK(pixels[0] == 3 && pixels[1] == 6 && pixels[2] == 9 && pixels[3] == 7);
    CHECK_OK(conv_run(plan, &in, &shifted, NULL, &error));
    CHECK(pixels[1] == 9 && pixels[2] == 18 && pixels[3] == 22 && pixels[4] == 16);
    conv_plan_destroy(plan);
}

static void wrong_calls_are_explained(conv_context *context) {
    conv_plan *plan = plan_for(context, "1 1 1", 1);
    float pixels[PIXELS] = {0}, result[PIXELS];
    conv_image in = gray_floats(pixels, SIDE, SIDE), out = gray_floats(result, SIDE, SIDE - 1);
    CHECK_FAILS(conv_run(plan, &in, &out, NULL, &error), CONV_ERROR_ARGUMENT, "differ in size");
    CHECK_FAILS(conv_run(plan, &in, NULL, NULL, &error), CONV_ERROR_ARGUMENT, "NULL");
    out.height = SIDE;
    out.stride = SIDE;
    CHECK_FAILS(conv_run(plan, &in, &out, NULL, &error), CONV_ERROR_ARGUMENT, "stride");
    out.stride = 0;
    CHECK_FAILS(conv_run_on_stream(plan, &in, &out, NULL, &error), CONV_ERROR_ARGUMENT,
                "CUDA memory");
    in.memory = out.memory = CONV_MEMORY_CUDA;
    CHECK_FAILS(conv_run(plan, &in, &out, NULL, &error), CONV_ERROR_ARGUMENT, "CUDA memory");
    conv_plan_destroy(plan);
}

static void options_carry_their_size(void) {
    conv_context_options options = conv_context_defaults();
    conv_context *context;
    options.size += sizeof(int64_t);
    CHECK_FAILS(conv_context_create(&options, &context, &error), CONV_ERROR_ARGUMENT,
                "later conv.h");
    options.size = 0;
    CHECK_FAILS(conv_context_create(&options, &context, &error), CONV_ERROR_ARGUMENT, "defaults");
}

static void a_small_job_opens_no_gpu(void) {
    conv_context *context = open_context("auto");
    conv_plan *plan = plan_for(context, "gaussian:2", 1);
    float pixels[PIXELS] = {0}, result[PIXELS];
    conv_image in = gray_floats(pixels, SIDE, SIDE), out = gray_floats(result, SIDE, SIDE);
    conv_report report;
    CHECK_OK(conv_run(plan, &in, &out, &report, &error));
    CHECK(strcmp(report.backend, "cpu") == 0);
    for (const device_handle *handle = context->devices; handle; handle = handle->next)
        CHECK(!handle->backend->memory);
    conv_plan_destroy(plan);
    conv_context_destroy(context);
}

static void terms_of_one_tap_each_hide_clear_colour(conv_context *context) {
    const double left_and_right[] = {0.5, 0, 1, 1, 0, 0.5, 1, 1};
    conv_filter *filter;
    conv_plan *plan;
    CHECK_OK(conv_filter_from_terms(2, 1, 1, 2, left_and_right, false, &filter, &error));
    CHECK_OK(conv_plan_create(context, filter, NULL, &plan, &error));
    uint8_t clear_then_opaque[] = {200, 0, 40, 254}, result[4];
    conv_image in = {.data = clear_then_opaque,
                     .width = 2,
                     .height = 1,
                     .channels = 2,
                     .type = CONV_U8,
                     .alpha = CONV_ALPHA_STRAIGHT},
               out = in;
    out.data = result;
    CHECK_OK(conv_run(plan, &in, &out, NULL, &error));
    CHECK(result[2] == 40 && result[3] == 127);
    conv_plan_destroy(plan);
    conv_filter_destroy(filter);
}

static void a_region_cannot_drop_alpha(conv_context *context) {
    conv_plan_options options = conv_plan_defaults();
    options.region_width = options.region_height = 1;
    conv_plan *plan;
    CHECK_OK(conv_plan_create_formula(context, "2 * x", &(conv_binding){.name = "x"}, 1, NULL,
                                      &options, &plan, &error));
    uint8_t pixels[] = {10, 255, 20, 128}, result[4] = {0};
    const conv_array in = {.size = sizeof in,
                           .data = pixels,
                           .type = CONV_U8,
                           .alpha = CONV_ALPHA_STRAIGHT,
                           .items = 1,
                           .depth = 1,
                           .height = 1,
                           .width = 2,
                           .channels = 2};
    conv_array out = in;
    out.data = result;
    CHECK_OK(conv_run_array(plan, &in, &out, NULL, &error));
    CHECK(result[0] == 20 && result[1] == 255 && result[2] == 20 && result[3] == 128);
    out.alpha = CONV_ALPHA_NONE;
    out.channels = 1;
    CHECK_FAILS(conv_run_array(plan, &in, &out, NULL, &error), CONV_ERROR_ARGUMENT,
                "kind of alpha");
    conv_plan_destroy(plan);
}

int main(int argc, char **argv) {
    CHECK_THAT(argc == 2, "usage: test_library BACKEND");
    options_carry_their_size();
    a_small_job_opens_no_gpu();
    conv_context *context = open_context(argv[1]);
    threads_keep_their_own_weights(context);
    every_variant_ignores_the_locale(context);
    images_may_overlap(context);
    terms_of_one_tap_each_hide_clear_colour(context);
    a_region_cannot_drop_alpha(context);
    wrong_calls_are_explained(context);
    conv_context_destroy(context);
    return EXIT_SUCCESS;
}
