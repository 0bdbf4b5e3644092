/* test_conformance BACKEND [PROBLEMS [FIRST_SEED [VARIANT]]]
 *
 * Runs every variant that the back end registers on PROBLEMS random problems that it accepts, each
 * on several images and by several routes, and compares it with the reference.
 * CONV_TEST_MULTIPLIES limits the work for one image, for emulators. */
#include <inttypes.h>

#include "base/error.h"
#include "base/numbers.h"
#include "check.h"
#include "core/image.h"
#include "engine/plan.h"
#include "filter/filter.h"
#include "gpu/tuning.h"
#include "random.h"
#include "serial/reference.h"
#include "serial/verify.h"
#include "trial.h"

enum { DRAWS_PER_PROBLEM = 100, THREADS = 3 };

/* A spacious image may take more work than the rest. Past what can be checked whole, it is sampled.
 */
enum { USUAL_MULTIPLIES = 3000000, CHECKED_WHOLE_FACTOR = 8, SPACIOUS_FACTOR = 1000 };

/* A GPU transforms a whole batch of tiles for any image, so only its memory cap limits that work.
 */
enum { TRANSFORM_BYTES_PER_MULTIPLY = 256 };

typedef enum route {
    IN_MEMORY,
    STREAMED,
    FROM_CONTEXT_MEMORY,
    SPACIOUS,
    ON_DEVICE,
    ROUTE_COUNT
} route;

typedef struct attempt {
    conv_context *context;
    const variant *code;
    uint64_t seed;
    trial test;
    conv_plan *plan;
    route way;
    gpu *card; /* NULL for a back end that works in host memory */
    int64_t most_multiplies;
} attempt;

static void require(const attempt *run, bool condition, const char *complaint) {
    if (condition)
        return;
    char description[512];
    trial_describe(&run->test, description, sizeof description);
    CHECK_THAT(false, "variant %s, seed %" PRIu64 ", route %d: %s\n%s", run->code->name, run->seed,
               (int)run->way, complaint, description);
}

static conv_status read_rows(void *user, int64_t y, const conv_image *rows, conv_error *error) {
    (void)error;
    conv_image source = image_rows(&((trial *)user)->in.view, y, rows->height);
    image_copy(&source, rows);
    return CONV_OK;
}

static conv_status write_rows(void *user, int64_t y, const conv_image *rows, conv_error *error) {
    (void)error;
    conv_image target = image_rows(&((trial *)user)->out.view, y, rows->height);
    image_copy(rows, &target);
    return CONV_OK;
}

/* Under a cap of a few rows, so that the image goes in many bands. */
static conv_status run_streamed(attempt *run, conv_report *report, conv_error *error) {
    trial *test = &run->test;
    int64_t cap = run->context->memory;
    int64_t rows = 2 * test->filter->height + random_int(&test->random, 1, 40);
    run->context->memory =
        2 * rows * (image_row_bytes(&test->in.view) + image_row_bytes(&test->out.view));
    conv_status status = conv_run_rows(run->plan, &test->in.view, test->out_type, read_rows,
                                       write_rows, test, report, error);
    run->context->memory = cap;
    return status;
}

/* Half the time, as if a GPU had room for only a few rows. */
static conv_status run_in_small_bands(attempt *run, const conv_image *in, const conv_image *out,
                                      conv_report *report, conv_error *error) {
    if (!run->card || run->way == SPACIOUS || run->code->algorithm == CONV_ALGORITHM_FFT ||
        one_in(&run->test.random, 2))
        return conv_run(run->plan, in, out, report, error);
    int64_t cap = run->card->base.memory;
    int64_t rows = 2 * run->test.filter->height + random_int(&run->test.random, 1, 60);
    run->card->base.memory = 4 * rows * (in->stride + out->stride + KIB / 2);
    conv_status status = conv_run(run->plan, in, out, report, error);
    run->card->base.memory = cap;
    return status;
}

static conv_image move_to(void *block, const guarded_image *image) {
    memcpy(block, image->block, image->block_bytes);
    conv_image view = image->view;
    view.data = (char *)block + ((unsigned char *)view.data - image->block);
    return view;
}

static conv_status run_from_context_memory(attempt *run, conv_report *report, conv_error *failure) {
    trial *test = &run->test;
    void *in_block, *out_block;
    CHECK_OK(conv_alloc(run->context, test->in.block_bytes, &in_block, &error));
    CHECK_OK(conv_alloc(run->context, test->out.block_bytes, &out_block, &error));
    conv_image in = move_to(in_block, &test->in), out = move_to(out_block, &test->out);
    conv_status status = run_in_small_bands(run, &in, &out, report, failure);
    require(run, memcmp(in_block, test->in.block, test->in.block_bytes) == 0, "the input changed");
    memcpy(test->out.block, out_block, test->out.block_bytes);
    conv_free(run->context, in_block);
    conv_free(run->context, out_block);
    return status;
}

static conv_image send_to_device(gpu *card, const guarded_image *image, gpu_buffer *block) {
    CHECK_OK(gpu_table(card, image->block, image->block_bytes, block, &error));
    conv_image view = image->view;
    view.data = (char *)*block + ((unsigned char *)view.data - image->block);
    view.memory = CONV_MEMORY_CUDA;
    return view;
}

/* A plan verifies only host images, so this route calls the check itself. */
static conv_status run_on_device(attempt *run, conv_report *report, conv_error *failure) {
    trial *test = &run->test;
    gpu *card = run->card;
    conv_plan *plan = run->plan;
    gpu_buffer in_block, out_block;
    gpu_lock(card);
    conv_image in = send_to_device(card, &test->in, &in_block);
    conv_image out = send_to_device(card, &test->out, &out_block);
    gpu_unlock(card);
    plan->options.verify = CONV_VERIFY_NONE;
    conv_status status = conv_run(plan, &in, &out, report, failure);

    conv_image whole = gpu_byte_row(test->out.block, test->out.block_bytes);
    gpu_lock(card);
    CHECK_OK(card->api->download(card->lanes[0].queue, (gpu_rows){out_block, 0, whole.stride},
                                 &whole, &error));
    gpu_free(card, &in_block);
    gpu_free(card, &out_block);
    gpu_unlock(card);
    TRY(status);
    verdict result = {0};
    problem task = problem_for(&plan->given, &plan->filter, &plan->options, &in, out.type);
    verify_band(&task, &(band){test->in.view, test->out.view, 0}, 0, CONV_VERIFY_ALL,
                run->code->algorithm, run->context->pool, &result);
    return verdict_status(&result, failure);
}

static conv_status run_by_route(attempt *run, conv_report *report, conv_error *error) {
    switch (run->way) {
    case STREAMED:
        return run_streamed(run, report, error);
    case FROM_CONTEXT_MEMORY:
        return run_from_context_memory(run, report, error);
    case ON_DEVICE:
        return run_on_device(run, report, error);
    default:
        return run_in_small_bands(run, &run->test.in.view, &run->test.out.view, report, error);
    }
}

static int64_t count_at_limits(const conv_image *image) {
    int64_t count = 0;
    for (int64_t y = 0; y < image->height; y++)
        for (int64_t s = 0; s < image_row_samples(image); s++) {
            float value = sample_load(image_row(image, y), image->type, s);
            count += value == 0 || value == type_full_scale(image->type);
        }
    return count;
}

/* The plan has already held each sample to the error bound. This adds what that cannot see. */
static void compare_with_reference(const attempt *run, const conv_report *report) {
    const conv_plan *plan = run->plan;
    const conv_image *out = &run->test.out.view;
    band rows = {run->test.in.view, *out, 0};
    CHECK_OK(image_allocate(&rows.out, &error));
    problem task = problem_for(&plan->given, &plan->filter, &plan->options, &rows.in, out->type);
    int64_t clamped = reference_filter(&task, &rows);
    bool same = true;
    for (int64_t y = 0; y < out->height; y++)
        same = same &&
               !memcmp(image_row(out, y), image_row(&rows.out, y), (size_t)image_row_bytes(out));
    free(rows.out.data);
    require(run, same || !task.reproducible, "the bytes differ from the reference's");
    require(run, clamped == 0 || task.may_clamp, "clamping was wrongly ruled out");
    /* A sum within the bound of a limit may fall on either side of it. */
    bool exact = task.reproducible ||
                 (task.filter->whole && task.in_type == CONV_U8 && task.scale == 1 &&
                  task.alpha != ALPHA_WEIGHTED && run->code->algorithm != CONV_ALGORITHM_FFT);
    bool plausible = report->clamped <= (out->type == CONV_F32 ? 0 : count_at_limits(out)) &&
                     (task.in_type != CONV_U8 || report->clamped >= clamped / 2 - 4);
    require(run, exact ? report->clamped == clamped : plausible, "wrong count of clamped samples");
}

/* Returns false when the variant refuses. */
static bool run_image(attempt *run) {
    trial *test = &run->test;
    bool is_quick = run->card && run->card->is_gpu;
    int64_t factor = run->way != SPACIOUS ? 1 : is_quick ? SPACIOUS_FACTOR : CHECKED_WHOLE_FACTOR;
    trial_draw_images(test, factor * run->most_multiplies, run->way == SPACIOUS);
    trial_poison_output(test);
    int64_t multiplies = image_row_samples(&test->in.view) * test->in.view.height *
                         test->filter->width * test->filter->height;
    bool check_whole = multiplies <= CHECKED_WHOLE_FACTOR * run->most_multiplies;
    run->plan->options.verify = check_whole ? CONV_VERIFY_ALL : CONV_VERIFY_SAMPLE;
    conv_report report;
    conv_error error;
    conv_status status = run_by_route(run, &report, &error);
    if (status == CONV_ERROR_UNSUPPORTED)
        return false;
    require(run, status == CONV_OK, error.message);
    require(run, trial_guards_are_intact(&test->out), "it wrote outside the output");
    if (check_whole)
        compare_with_reference(run, &report);
    return true;
}

static bool run_problem(conv_context *context, const variant *code, uint64_t seed) {
    const backend *owner = backend_at(context->named_backend);
    const char *limit = getenv("CONV_TEST_MULTIPLIES");
    attempt run = {.context = context,
                   .code = code,
                   .seed = seed,
                   .card =
                       owner->transfer_ms ? (gpu *)context->devices[context->named_backend] : NULL,
                   .most_multiplies = limit ? strtol(limit, NULL, 10) : USUAL_MULTIPLIES};
    /* Whatever the device, half the problems use NVIDIA's launch shapes and half its own. */
    if (run.card)
        run.card->tuning = gpu_tuning_for(seed % 2 ? &(gpu){.vendor = "NVIDIA"} : run.card);
    int64_t cap = run.card ? run.card->base.memory : 0;
    if (run.card && code->algorithm == CONV_ALGORITHM_FFT)
        run.card->base.memory = min64(cap, TRANSFORM_BYTES_PER_MULTIPLY * run.most_multiplies);
    trial_create(&run.test, seed, code->algorithm);
    CHECK_OK(conv_plan_create(context, run.test.filter, &run.test.options, &run.plan, &error));
    run.plan->only_variant = code;
    bool served = run_image(&run);
    for (run.way++; served && run.way < (owner->enqueue ? ROUTE_COUNT : ON_DEVICE); run.way++)
        run_image(&run);
    conv_plan_destroy(run.plan);
    trial_destroy(&run.test);
    if (run.card)
        run.card->base.memory = cap;
    return served;
}

int main(int argc, char **argv) {
    CHECK_THAT(argc >= 2, "usage: test_conformance BACKEND [PROBLEMS [FIRST_SEED [VARIANT]]]");
    long problems = argc > 2 ? strtol(argv[2], NULL, 10) : 20;
    uint64_t first_seed = argc > 3 ? strtoull(argv[3], NULL, 10) : 1;
    conv_context_options options = conv_context_defaults();
    options.backend = argv[1];
    options.threads = THREADS;
    conv_context *context;
    CHECK_OK(conv_context_create(&options, &context, &error));

    long total = 0;
    for (const variant *const *code = backend_at(context->named_backend)->variants; *code; code++) {
        if (argc > 4 && strcmp(argv[4], (*code)->name) != 0)
            continue;
        long served = 0;
        for (long draw = 0; served < problems && draw < problems * DRAWS_PER_PROBLEM; draw++)
            served += run_problem(context, *code, first_seed + (uint64_t)draw);
        printf("%s %s: %ld problems%s\n", argv[1], (*code)->name, served,
               served ? "" : " (skipped: it refuses everything here)");
        fflush(stdout);
        total += served;
    }
    conv_context_destroy(context);
    return total > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}
