/* test_cuda_builds [LIBNVRTC]: every CUDA variant's kernels compile, for old and new GPUs, with
 * that NVRTC or the one that conv would find. Needs no GPU. */
#include "check.h"

#ifdef HAVE_CUDA

#include "base/error.h"
#include "base/numbers.h"
#include "cuda/backend.h"
#include "cuda/compiler.h"
#include "engine/job.h"
#include "fixtures.h"
#include "gpu/programs.h"
#include "gpu/session.h"
#include "gpu/tuning.h"
#include "graph/lower/lower.h"
#include "graph/program.h"
#include "trial/operands.h"
#include "trial/required.h"

enum { MOST_DRAWS = 1000, SOME_SAMPLES = 1000 };

static nvrtc compiler;

/* Stops a preparation at the point where it would need a device. */
static conv_status compile_only(gpu *gpu, const char *source, void **module, bytes *binary,
                                conv_error *failure) {
    (void)module;
    CHECK_OK(nvrtc_compile(&compiler, source, gpu->architecture, false, binary, &error));
    return FAIL(failure, CONV_ERROR_DEVICE, "compiled");
}

static bool build(gpu *gpu, const variant *variant, conv_type type, uint64_t seed) {
    trial_kind kind = {type, type, (int)(seed % 4) + 1, (conv_border)(seed % 5), false};
    trial trial;
    bool serves = trial_create(&trial, kind, variant, seed);
    if (serves) {
        operands operands = draw_operands(&trial, ORDINARY, SOME_SAMPLES);
        operands.memory = INT32_MAX;
        serves = !variant->refusal(&gpu->base, &trial.problem, &operands);
        kernel kernel = {.variant = variant, .problem = &trial.problem};
        if (serves) {
            kernel.layout = variant->estimate(&gpu->base, &trial.problem, &operands).layout;
            CHECK_FAILS(variant->prepare(&gpu->base, &kernel, &error), CONV_ERROR_DEVICE,
                        "compiled");
        }
    }
    trial_destroy(&trial);
    return serves;
}

/* The architectures take turns, as do the rarer types, so that each variant meets several without a
 * build for each. */
static void build_on_each_type(gpu *gpu, const variant *variant, uint64_t *seed) {
    static const int architectures[] = {90, 80, 75};
    int usable = COUNT_OF(architectures) - (variant->algorithm == CONV_ALGORITHM_TENSOR), turn = 0;
    for (conv_type type = 0; type < (conv_type)TYPE_COUNT; type++) {
        bool takes_turns = type_needs(type) & (WITH_SIGNED | WITH_HALVES);
        if (!(required_types(&cuda_backend, variant) & 1u << type) || (takes_turns && ++*seed % 3))
            continue;
        gpu->architecture = architectures[turn++ % usable];
        for (int draw = 0; !build(gpu, variant, type, ++*seed); draw++)
            CHECK_THAT(draw < MOST_DRAWS, "%s refuses every problem", variant->name);
    }
}

static void build_fused_program(gpu *gpu, const fused_program *program, const node *root) {
    fused_work work = {.sums = &program->sums};
    pointwise_begin(&work.pointwise, &program->code, root->extent);
    const cost cost = gpu_fuser.estimate(&gpu->base, &work, 0);
    void *prepared;
    CHECK(isfinite(cost.run_ms));
    CHECK_FAILS(gpu_fuser.prepare(&gpu->base, &program->code, &program->sums, cost.layout,
                                  &prepared, &error),
                CONV_ERROR_DEVICE, "compiled");
}

/* Of a formula in x and y. Returns the count of its fused launches. */
static int build_fused(gpu *gpu, const char *formula, conv_type type) {
    const conv_binding inputs[] = {{.name = "x"}, {.name = "y"}};
    const job_array samples = job_array_of(&(array){.type = type, .size = {4096, 512, 64, 1, 1}});
    conv_context *context = open_context("serial");
    conv_plan *plan;
    CHECK_OK(conv_plan_create_formula(context, formula, inputs, 2, NULL, NULL, &plan, &error));
    job job = {2, plan->result_count, .in = {samples, samples}};
    for (int k = 0; k < job.result_count; k++)
        job.out[k] = samples;
    const target target = {.order = {AXIS_X, AXIS_Y, AXIS_Z}, .weights = &plan->weights};
    graph fitted, lowered;
    CHECK(job_graph(plan, &job, &fitted, NULL, NULL) == CONV_OK);
    CHECK(lower_filters(&fitted, &target) == CONV_OK);
    CHECK(lower_to_launches(&fitted, &target, &lowered) == CONV_OK);
    int launches = 0;
    EACH_NODE (id, &lowered)
        if (program_has_sums(lowered.nodes[id].program)) {
            build_fused_program(gpu, lowered.nodes[id].program, &lowered.nodes[id]);
            launches++;
        }
    graph_release(&fitted);
    graph_release(&lowered);
    conv_plan_destroy(plan);
    conv_context_destroy(context);
    return launches;
}

int main(int argc, char **argv) {
    static const gpu_transforms transforms = {0};
    static const gpu_api api = {.compile = compile_only, .transforms = &transforms};
    driver.version = CUDA_VERSION;
    if (argc > 1 ? !nvrtc_load(argv[1], &compiler) : nvrtc_find(90, &compiler) != NULL) {
        CHECK_THAT(argc == 1, "%s does not load", argv[1]);
        puts("NVRTC is not installed");
        return EXIT_SKIPPED;
    }
    gpu gpu = {.base = {.memory = INT32_MAX, .largest_buffer = INT64_MAX},
               .api = &api,
               .vendor = "NVIDIA",
               .is_gpu = true,
               .has_doubles = true,
               .exact_arithmetic = true,
               .compute_units = 100,
               .megahertz = 1000,
               .most_threads = 1024,
               .local_bytes = 48 * KIB,
               .argument_bytes = 4 * KIB,
               .tensor_shared_bytes = 99 * KIB,
               .sessions = &(session_resources){.counters = NULL}};
    gpu.tuning = gpu_tuning_for(&gpu);
    gpu.rates = gpu_nominal_rates(&gpu);
    CHECK_OK(object_cache_start(&gpu, &error));
    CHECK_OK(programs_start(&gpu, &error));
    uint64_t seed = 0;
    for (const variant *const *variant = cuda_backend.variants; *variant; variant++)
        build_on_each_type(&gpu, *variant, &seed);
    /* With this much ahead, the program's own kernel is built, and then the interpreter. */
    pointwise_program copy = {2,
                              0,
                              {OP_LOAD, OP_STORE | 1 << FIELD_A * FIELD_BITS},
                              {UNSIGNED_TYPE + 1, FLOAT_TYPE + 4},
                              0};
    for (void *prepared; copy.is_precise < 2; copy.is_precise++)
        CHECK_FAILS(gpu_prepare_pointwise(&gpu.base, &copy, 1e15, &prepared, &error),
                    CONV_ERROR_DEVICE, "compiled");
    gpu.architecture = 90;
    CHECK(build_fused(&gpu, "hessian(x * y, 1)", CONV_F32) >= 1);
    gpu.architecture = 75;
    CHECK(build_fused(&gpu, "deviation(x, 9) > laplacian(y)", CONV_U8) == 1);
    programs_stop(&gpu);
    object_cache_stop(&gpu);
    printf("NVRTC %d.%d\n", compiler.major, compiler.minor);
    return EXIT_SUCCESS;
}

#else

int main(void) {
    puts("this build has no CUDA");
    return EXIT_SKIPPED;
}

#endif
