/* test_failures BACKEND: makes each allocation and device call of a run fail in turn. The failure
 * must be reported or made up for, and the same plan must work afterwards. ASan finds the leaks. */
#include <math.h>
#include <stdatomic.h>

#include "base/error.h"
#include "check.h"
#include "engine/plan.h"
#include "fixtures.h"
#include "gpu/gpu.h"

enum { WIDTH = 24, HEIGHT = 40, PIXELS = WIDTH * HEIGHT, FEW_ROWS_BYTES = 24 << 10 };

static atomic_int calls_until_failure;
static const gpu_api *real;
static int live_blocks; /* on the device, pinned, or a plan of transforms */

static bool is_due(void) {
    return atomic_fetch_sub(&calls_until_failure, 1) == 1;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t step, size_t size),
    *__wrap_aligned_alloc(size_t step, size_t size);

void *__wrap_malloc(size_t size) {
    return is_due() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_due() ? NULL : __real_calloc(count, size);
}

void *__wrap_aligned_alloc(size_t step, size_t size) {
    return is_due() ? NULL : __real_aligned_alloc(step, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define OR_FAILURE(call) (is_due() ? FAIL(error, CONV_ERROR_DEVICE, "made to fail") : (call))

static conv_status allocate(gpu *gpu, size_t size, gpu_buffer *buffer, conv_error *error) {
    TRY(OR_FAILURE(real->allocate(gpu, size, buffer, error)));
    live_blocks++;
    return CONV_OK;
}

static conv_status pin(gpu *gpu, size_t size, void **data, conv_error *error) {
    TRY(OR_FAILURE(real->pin(gpu, size, data, error)));
    live_blocks++;
    return CONV_OK;
}

static void free_buffer(gpu *gpu, gpu_buffer buffer) {
    live_blocks--;
    real->free(gpu, buffer);
}

static void unpin(gpu *gpu, void *data) {
    live_blocks--;
    real->unpin(gpu, data);
}

static conv_status upload(gpu_queue *queue, const gpu_rows *rows, conv_error *error) {
    return OR_FAILURE(real->upload(queue, rows, error));
}

static conv_status download(gpu_queue *queue, const gpu_rows *rows, conv_error *error) {
    return OR_FAILURE(real->download(queue, rows, error));
}

static conv_status launch(gpu_queue *queue, void *function, gpu_grid grid,
                          const gpu_argument *arguments, int count, conv_error *error) {
    return OR_FAILURE(real->launch(queue, function, grid, arguments, count, error));
}

/* One call, as a driver's is: the allocations inside the FFT library are left to succeed. */
static conv_status plan_transforms(gpu *gpu, transform_size size, void **plan, conv_error *error) {
    TRY(OR_FAILURE(CONV_OK));
    int remaining = atomic_exchange(&calls_until_failure, 0);
    conv_status status = real->transforms->plan(gpu, size, plan, error);
    calls_until_failure = remaining;
    live_blocks += status == CONV_OK;
    return status;
}

static conv_status run_transforms(void *plan, gpu_queue *queue, gpu_buffer tiles, gpu_buffer work,
                                  bool inverse, conv_error *error) {
    return OR_FAILURE(real->transforms->run(plan, queue, tiles, work, inverse, error));
}

static void destroy_transforms(gpu *gpu, void *plan) {
    live_blocks--;
    real->transforms->destroy(gpu, plan);
}

static void make_unreliable(gpu *gpu) {
    static const gpu_transforms transforms = {
        .plan = plan_transforms, .run = run_transforms, .destroy = destroy_transforms};
    static gpu_api unreliable;
    real = gpu->api;
    unreliable = *real;
    unreliable.allocate = allocate;
    unreliable.free = free_buffer;
    unreliable.pin = pin;
    unreliable.unpin = unpin;
    unreliable.upload = upload;
    unreliable.download = download;
    unreliable.launch = launch;
    unreliable.transforms = real->transforms ? &transforms : NULL;
    gpu->api = &unreliable;
    live_blocks = 1; /* the counters that are never read */
}

static conv_status run_box(conv_plan *plan, conv_error *error) {
    static float ones[PIXELS], result[PIXELS];
    fill_floats(ones, PIXELS, 1);
    fill_floats(result, PIXELS, NAN);
    conv_image in = gray_floats(ones, WIDTH, HEIGHT), out = gray_floats(result, WIDTH, HEIGHT);
    TRY(conv_run(plan, &in, &out, NULL, error));
    CHECK(result[0] == 4 && result[PIXELS / 2 + 1] == 9 && result[PIXELS - 1] == 4);
    return CONV_OK;
}

/* Returns false when the run needs fewer calls than that, or the variant refuses. */
static bool fail_one_call(conv_context *context, const variant *code, int call) {
    conv_plan *plan = plan_for(context, "1 1 1; 1 1 1; 1 1 1", 1);
    plan->only_variant = code;
    conv_error cause = {{0}};
    calls_until_failure = call;
    conv_status status = run_box(plan, &cause);
    bool failed = atomic_exchange(&calls_until_failure, 0) <= 0;
    bool explained = strstr(cause.message, "made to fail") || status == CONV_ERROR_MEMORY;
    CHECK_THAT(status == CONV_OK || status == CONV_ERROR_UNSUPPORTED || (failed && explained),
               "variant %s, call %d: %s", code->name, call, cause.message);
    status = run_box(plan, &cause);
    CHECK_THAT(status == CONV_OK || status == CONV_ERROR_UNSUPPORTED, "%s", cause.message);
    conv_plan_destroy(plan);
    return failed && status == CONV_OK;
}

static void fail_while_opening(const char *name) {
    conv_context_options options = conv_context_defaults();
    options.backend = name;
    conv_status status = CONV_ERROR_MEMORY;
    for (int call = 1; status != CONV_OK; call++) {
        conv_context *context;
        calls_until_failure = call;
        status = conv_context_create(&options, &context, NULL);
        calls_until_failure = 0;
        CHECK(status == CONV_OK ? call > 1 : status == CONV_ERROR_MEMORY && !context);
        conv_context_destroy(context);
    }
}

int main(int argc, char **argv) {
    CHECK_THAT(argc == 2, "usage: test_failures BACKEND");
    fail_while_opening(argv[1]);
    conv_context *context = open_context(argv[1]);
    const backend *owner = context->named->backend;
    gpu *gpu = owner->memory ? (struct gpu *)context->named->device : NULL;
    if (gpu)
        make_unreliable(gpu);
    int failures = 0;
    for (const variant *const *code = owner->variants; *code; code++) {
        if (gpu)
            gpu->base.memory = (*code)->algorithm == CONV_ALGORITHM_FFT ? 1 << 20 : FEW_ROWS_BYTES;
        for (int call = 1; fail_one_call(context, *code, call); call++)
            failures++;
    }
    conv_context_destroy(context);
    CHECK(failures > 0 && live_blocks == 0);
    return EXIT_SUCCESS;
}
