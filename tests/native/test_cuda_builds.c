/* Every CUDA variant's kernels compile, for old and new GPUs. Needs NVRTC, but no GPU. */
#include "check.h"

#ifdef HAVE_CUDA

#include "base/error.h"
#include "base/numbers.h"
#include "cuda/backend.h"
#include "cuda/compiler.h"
#include "engine/plan.h"
#include "fixtures.h"
#include "gpu/tuning.h"
#include "trial.h"

static int builds;

/* Stops a variant's preparation at the point where it would need a device. */
static conv_status compile_only(gpu *card, const char *source, void **module, bytes *binary,
                                conv_error *failure) {
    (void)module;
    CHECK_OK(cuda_compile(source, card->architecture, binary, &error));
    builds++;
    return FAIL(failure, CONV_ERROR_DEVICE, "compiled");
}

static bool build(gpu *card, conv_context *context, const variant *code, uint64_t seed) {
    trial test;
    trial_create(&test, seed, code->algorithm);
    trial_draw_images(&test, 1, false);
    conv_plan *plan;
    CHECK_OK(conv_plan_create(context, test.filter, &test.options, &plan, &error));
    problem task =
        problem_for(&plan->given, &plan->filter, &plan->options, &test.in.view, test.out_type);
    bool serves = !code->refusal(&card->base, &task, &(band){test.in.view, test.out.view, 0});
    void *prepared;
    if (serves)
        CHECK_FAILS(code->prepare(&card->base, &task, &prepared, &error), CONV_ERROR_DEVICE,
                    "compiled");
    conv_plan_destroy(plan);
    trial_destroy(&test);
    return serves;
}

int main(void) {
    static const int architectures[] = {75, 80, 90};
    static const gpu_api api = {.compile = compile_only};
    gpu card = {.base.memory = INT32_MAX,
                .api = &api,
                .vendor = "NVIDIA",
                .exact_arithmetic = true,
                .most_threads = 1024,
                .local_bytes = 48 * KIB,
                .constant_bytes = 64 * KIB,
                .largest_buffer = INT64_MAX,
                .tensor_shared_bytes = 99 * KIB,
                .lock = PTHREAD_MUTEX_INITIALIZER};
    card.tuning = gpu_tuning_for(&card);
    conv_context *context = open_context("serial");
    uint64_t seed = 1;
    for (const variant *const *code = cuda_backend.variants; *code; code++) {
        /* The FFT's kernels are among those that nvcc has built. */
        int first = (*code)->algorithm == CONV_ALGORITHM_FFT
                        ? COUNT_OF(architectures)
                        : (*code)->algorithm == CONV_ALGORITHM_TENSOR;
        for (int i = first; i < COUNT_OF(architectures); i++) {
            card.architecture = architectures[i];
            while (!build(&card, context, *code, seed))
                seed++;
            seed++;
        }
    }
    conv_context_destroy(context);
    CHECK(builds > 0);
    return EXIT_SUCCESS;
}

#else

int main(void) {
    puts("this build has no CUDA");
    return EXIT_SKIPPED;
}

#endif
