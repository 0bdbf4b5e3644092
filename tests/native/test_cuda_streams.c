/* Images in CUDA memory, on the caller's own streams and in the caller's graphs. */
#include "check.h"

#ifdef HAVE_CUDA

#include <math.h>

#include "cuda/libraries.h"
#include "engine/plan.h"
#include "fixtures.h"

enum { SIDE = 1024, PIXELS = SIDE * SIDE, STREAMS = 2, ROUNDS = 4, REACH = ROUNDS * 80 };

#define GRAPH_FUNCTIONS(X)                                                                         \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamEndCapture)                                                                          \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphLaunch)                                                                               \
    X(cuGraphExecDestroy)                                                                          \
    X(cuGraphDestroy)

static struct { GRAPH_FUNCTIONS(FUNCTION_MEMBER) } graphs;

#define CHECK_CUDA(call) CHECK_OK(cuda_check(call, #call, &error))

/* Each result feeds the next run. */
typedef struct chain {
    CUstream stream;
    conv_image images[2];
} chain;

static float host[PIXELS];

static CUdeviceptr address(const void *data) {
    return (CUdeviceptr)(uintptr_t)data;
}

static void move(const chain *work, void *to, const void *from) {
    CHECK_CUDA(driver.cuMemcpyAsync(address(to), address(from), sizeof host, work->stream));
    CHECK_CUDA(driver.cuStreamSynchronize(work->stream));
}

static void set_level(const chain *work, float level) {
    fill_floats(host, PIXELS, level);
    move(work, work->images[0].data, host);
}

static void check_level(const chain *work, float expected) {
    move(work, host, work->images[0].data);
    for (int y = REACH; y < SIDE - REACH; y++)
        for (int x = REACH; x < SIDE - REACH; x++)
            CHECK(fabsf(host[y * SIDE + x] - expected) <= ROUNDS * 2e-5F * expected);
}

static chain start_chain(void) {
    chain work;
    CHECK_CUDA(driver.cuStreamCreateWithPriority(&work.stream, CU_STREAM_NON_BLOCKING, 0));
    for (int i = 0; i < 2; i++) {
        work.images[i] = gray_floats(NULL, SIDE, SIDE);
        work.images[i].memory = CONV_MEMORY_CUDA;
        CHECK_CUDA(driver.cuMemAlloc((CUdeviceptr *)&work.images[i].data, sizeof host));
    }
    return work;
}

static conv_status queue_round(conv_plan *plan, const chain *work, int round, conv_error *error) {
    return conv_run_on_stream(plan, &work->images[round % 2], &work->images[1 - round % 2],
                              work->stream, error);
}

/* Two streams share one plan, and with it any scratch memory. */
static void run_side_by_side(conv_plan *plan, const chain chains[STREAMS], float gain) {
    for (int s = 0; s < STREAMS; s++)
        set_level(&chains[s], (float)s + 1);
    for (int round = 0; round < ROUNDS; round++)
        for (int s = 0; s < STREAMS; s++)
            CHECK_OK(queue_round(plan, &chains[s], round, &error));
    for (int s = 0; s < STREAMS; s++)
        check_level(&chains[s], ((float)s + 1) * powf(gain, ROUNDS));
}

static CUgraphExec capture(conv_plan *plan, const chain *work) {
    CUgraph graph;
    CUgraphExec replay;
    CHECK_CUDA(graphs.cuStreamBeginCapture(work->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int round = 0; round < ROUNDS; round++)
        CHECK_OK(queue_round(plan, work, round, &error));
    CHECK_CUDA(graphs.cuStreamEndCapture(work->stream, &graph));
    CHECK_CUDA(graphs.cuGraphInstantiateWithFlags(&replay, graph, 0));
    CHECK_CUDA(graphs.cuGraphDestroy(graph));
    return replay;
}

/* The first call of a plan is captured, and the graph outlives the plan while another one runs. */
static void run_in_graph(conv_context *context, const variant *code, const char *filter,
                         const chain chains[STREAMS], float gain) {
    conv_plan *plan = plan_for(context, filter, 1), *other = plan_for(context, "disk:20", 1);
    plan->only_variant = code;
    CUgraphExec replay = capture(plan, chains);
    conv_plan_destroy(plan);
    for (int level = 1; level <= 2; level++) {
        set_level(chains, (float)level);
        CHECK_OK(queue_round(other, &chains[1], 0, &error));
        CHECK_CUDA(graphs.cuGraphLaunch(replay, chains->stream));
        check_level(chains, (float)level * powf(gain, ROUNDS));
    }
    CHECK_CUDA(graphs.cuGraphExecDestroy(replay));
    conv_plan_destroy(other);
}

/* Returns whether the variant takes the filter. */
static bool try_variant(conv_context *context, const variant *code, const char *filter, float gain,
                        const chain chains[STREAMS]) {
    conv_plan *plan = plan_for(context, filter, 1);
    plan->only_variant = code;
    bool serves = queue_round(plan, chains, 0, NULL) != CONV_ERROR_UNSUPPORTED;
    if (serves) {
        run_side_by_side(plan, chains, gain);
        run_in_graph(context, code, filter, chains, gain);
    }
    conv_plan_destroy(plan);
    return serves;
}

static void wrong_images_are_refused(conv_context *context, const chain *work) {
    conv_plan *plan = plan_for(context, "box:3", 1);
    conv_image in = work->images[0], out = work->images[1];
    CHECK_FAILS(conv_run_on_stream(plan, &in, &in, NULL, &error), CONV_ERROR_ARGUMENT, "overlap");
    out.data = host;
    CHECK_FAILS(conv_run_on_stream(plan, &in, &out, NULL, &error), CONV_ERROR_ARGUMENT,
                "did not allocate");
    conv_plan_destroy(plan);
}

int main(void) {
    static const char *const names[] = {GRAPH_FUNCTIONS(FUNCTION_NAME) NULL};
    conv_context *context = open_context("cuda");
    CUcontext primary;
    CHECK(library_bind(library_open(CUDA_DRIVER), names, &graphs));
    CHECK_CUDA(driver.cuDevicePrimaryCtxRetain(&primary, 0));
    CHECK_CUDA(driver.cuCtxPushCurrent(primary));
    const chain chains[STREAMS] = {start_chain(), start_chain()};
    wrong_images_are_refused(context, chains);
    for (const variant *const *code = context->named->backend->variants; *code; code++) {
        bool served = try_variant(context, *code, "1 1 1; 1 1 1; 1 1 1", 9, chains) ||
                      try_variant(context, *code, "gaussian:20", 1, chains);
        printf("%s: %s\n", (*code)->name, served ? "passed" : "takes no such floats");
    }
    conv_context_destroy(context);
    return EXIT_SUCCESS;
}

#else

int main(void) {
    puts("this build has no CUDA");
    return EXIT_SKIPPED;
}

#endif
