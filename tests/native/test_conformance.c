/* Runs each variant of a back end directly, on each type that it accepts, and judges the results.
 *
 *     test_conformance BACKEND [OPTION...]
 *       --variant NAME, --type NAME   only that one
 *       --cases N      for each variant and type; each is one kernel, launched several times.
 *                      Any 20 in a row meet every border with every count of channels, and any 60
 *                      meet each of those with every output type.
 *       --first N      the number of the first case; a number always stands for the same problem
 *       --work TAPS    spent on judging one launch, which also limits its size
 *       --rough N      every Nth case asks only for the bound by the largest sample
 *       --shard I/N    every Nth case, from the Ith
 *       --card N       with the code and the limits of an NVIDIA card of compute capability N / 10
 *       --sabotage FAULT   see trial/sabotage.c
 */
#include <getopt.h>

#include "base/error.h"
#include "base/numbers.h"
#include "check.h"
#include "engine/backends.h"
#include "gpu/tuning.h"
#include "random.h"
#include "trial/judge.h"
#include "trial/launch.h"
#include "trial/required.h"
#include "trial/sabotage.h"

enum { DRAWS_PER_CASE = 600, THREADS = 3, BORDERS = CONV_BORDER_WRAP + 1, MOST_CHANNELS = 4 };

/* A kernel is this many times as fast as the judge, and a sample takes as long to draw as so many
 * taps to judge. */
enum { KERNEL_SPEED = 30, TAPS_PER_DRAWN_SAMPLE = 8 };

#define AMPLE_MEMORY (64 * MIB)
#define LEAST_MEMORY (4 * KIB)

typedef struct campaign {
    test_device target;
    const char *variant_name, *type_name, *fault;
    long cases, first, most_taps, rough_period, shard, shards, card;
    long visited, passed, failed;
} campaign;

typedef enum outcome { PASSED, FAILED, REFUSED } outcome;

static const char *refusal_of(const campaign *campaign, const kernel *kernel,
                              const operands *operands) {
    return kernel->variant->refusal
               ? kernel->variant->refusal(campaign->target.device, kernel->problem, operands)
               : NULL;
}

/* The least power of two that the variant accepts. */
static int64_t least_memory(const campaign *campaign, const kernel *kernel, operands operands) {
    do
        operands.memory /= 2;
    while (operands.memory >= LEAST_MEMORY && !refusal_of(campaign, kernel, &operands));
    return 2 * operands.memory;
}

static operands draw_shape(const campaign *campaign, trial *trial, size_class size,
                           int64_t memory) {
    int64_t judged = campaign->most_taps / judge_cost(trial);
    int64_t most = min64(judged * KERNEL_SPEED, campaign->most_taps / TAPS_PER_DRAWN_SAMPLE);
    bool is_large = size == LARGE || (!trial->problem.reproducible && one_in(&trial->random, 4));
    operands shape = draw_operands(trial, size, is_large ? most : judged);
    shape.memory = memory;
    return shape;
}

static conv_status run_launch(const campaign *campaign, trial *trial, const kernel *kernel,
                              operands shape, bool aligned, conv_error *error) {
    filled_operands filled = fill_operands(trial, shape, aligned);
    int64_t clamped;
    conv_status status = CONV_OK;
    if (!refusal_of(campaign, kernel, &filled.operands)) {
        status = launch_kernel(&campaign->target, kernel, &filled, &trial->random, &clamped, error);
        if (status == CONV_OK)
            status = judge_output(trial, &filled, clamped, campaign->most_taps, error);
    }
    if (status != CONV_OK)
        trial_print(trial, &filled.operands);
    release_operands(&filled);
    return status;
}

/* One kernel serves operands of each size, whichever it was priced for. Leaves the reason for a
 * refusal in `error` too. */
static outcome run_trial(const campaign *campaign, trial *trial, const variant *variant,
                         conv_error *error) {
    device *device = campaign->target.device;
    kernel kernel = {.variant = variant, .problem = &trial->problem};
    size_class priced = one_in(&trial->random, 2)   ? LARGE
                        : one_in(&trial->random, 3) ? TINY
                                                    : ORDINARY;
    operands shape = draw_shape(campaign, trial, priced, AMPLE_MEMORY);
    const char *refusal = refusal_of(campaign, &kernel, &shape);
    if (refusal) {
        if (!refusal_is_excused(error->message))
            error_format(error, "%s", refusal);
        return REFUSED;
    }
    if (one_in(&trial->random, 4))
        shape.memory = least_memory(campaign, &kernel, shape);
    cost estimate = variant->estimate(device, kernel.problem, &shape);
    CHECK_THAT(estimate.run_ms >= 0 && estimate.setup_ms >= 0, "%s: a wrong estimate",
               variant->name);
    kernel.layout = estimate.layout;
    if (variant->prepare && variant->prepare(device, &kernel, error) != CONV_OK) {
        trial_print(trial, &shape);
        return FAILED;
    }
    conv_status status = CONV_OK;
    for (size_class size = 0; size < SIZE_CLASSES && status == CONV_OK; size++)
        status =
            run_launch(campaign, trial, &kernel,
                       size == priced ? shape : draw_shape(campaign, trial, size, shape.memory),
                       size == LARGE || one_in(&trial->random, 3), error);
    if (variant->release)
        variant->release(device, kernel.prepared);
    return status == CONV_OK ? PASSED : FAILED;
}

/* Whatever the device, half the cases use NVIDIA's launch shapes and half its own. */
static void choose_tuning(const test_device *target, uint64_t seed) {
    gpu *gpu = (struct gpu *)target->device;
    if (target->backend->memory)
        gpu->tuning = gpu_tuning_for(one_in(&seed, 2) ? &(struct gpu){.vendor = "NVIDIA"} : gpu);
}

/* Any other vendor's device takes only the limits. */
static void act_as_older_card(gpu *gpu, int architecture) {
    gpu->architecture = (int)min64(gpu->architecture, architecture);
    gpu->local_bytes = min64(gpu->local_bytes, 48 * KIB);
    gpu->tensor_shared_bytes = architecture < 80 ? 0 : min64(gpu->tensor_shared_bytes, 99 * KIB);
    gpu->built_in_binary = NULL;
    snprintf(gpu->compiler, sizeof gpu->compiler, "as for compute capability %d", architecture);
}

/* A direct kernel may sum a whole tile, however small the output. */
static bool is_affordable(const campaign *campaign, const trial *trial) {
    return trial->algorithm != CONV_ALGORITHM_DIRECT ||
           judge_cost(trial) <= campaign->most_taps / 20;
}

/* The periods of 3, 4, 5 and 7 have no common factor, so the cases meet every combination. */
static outcome run_case(const campaign *campaign, const variant *variant, conv_type type,
                        long number, conv_error *error) {
    static const conv_type narrow[] = {CONV_U8, CONV_U16, CONV_F32};
    long turn = number + type;
    trial_kind kind = {type, type == CONV_F64 ? type : narrow[turn % COUNT_OF(narrow)],
                       (int)(turn % MOST_CHANNELS) + 1, (conv_border)(turn % BORDERS),
                       (number + 1) % campaign->rough_period == 0};
    static const conv_type of_16_bits[] = {CONV_U16, CONV_I16, CONV_F16, CONV_BF16};
    conv_type other = of_16_bits[turn / COUNT_OF(narrow) % (variant->serves & WITH_HALVES ? 4 : 2)];
    if (kind.out_type == CONV_U16 && variant->serves & type_needs(other))
        kind.out_type = other;
    if (gives_only_short_integers(variant) && kind.out_type != CONV_U8)
        kind.out_type = CONV_I16;
    uint64_t seeds = (uint64_t)number * C_TYPE_COUNT + type;
    choose_tuning(&campaign->target, seeds);
    outcome result = REFUSED;
    for (int draw = 0; draw < DRAWS_PER_CASE && result == REFUSED; draw++) {
        trial trial;
        if (trial_create(&trial, kind, variant, random_bits(&seeds)) &&
            is_affordable(campaign, &trial))
            result = run_trial(campaign, &trial, variant, error);
        trial_destroy(&trial);
    }
    return result;
}

static void run_type(campaign *campaign, const variant *variant, conv_type type) {
    bool is_required = required_types(campaign->target.backend, variant) & 1u << type;
    long passed = 0;
    for (long number = campaign->first; number < campaign->first + campaign->cases; number++) {
        if (campaign->visited++ % campaign->shards != campaign->shard)
            continue;
        conv_error error = {"it is offered nothing"};
        outcome result = run_case(campaign, variant, type, number, &error);
        passed += result == PASSED;
        if (result == REFUSED && is_required && refusal_is_excused(error.message)) {
            printf("skipped: %s on %s: %s\n", variant->name, type_name(type), error.message);
        } else if (result == FAILED || (result == REFUSED && is_required)) {
            campaign->failed++;
            printf("FAILED: %s --variant '%s' --type %s --first %ld --cases 1 --work %ld "
                   "--rough %ld\n  %s%s\n",
                   campaign->target.backend->name, variant->name, type_name(type), number,
                   campaign->most_taps, campaign->rough_period,
                   result == REFUSED ? "it refuses every problem: " : "", error.message);
        }
        if (result == REFUSED) {
            campaign->visited += campaign->first + campaign->cases - number - 1;
            break;
        }
    }
    if (passed)
        printf("%s on %s: %ld passed\n", variant->name, type_name(type), passed);
    campaign->passed += passed;
}

static void run_variant(campaign *campaign, const variant *variant) {
    static const conv_type types[] = {CONV_U8,  CONV_U16, CONV_I16, CONV_F32,
                                      CONV_F64, CONV_F16, CONV_BF16};
    if (!required_types(campaign->target.backend, variant)) {
        printf("FAILED: trial/required.c does not name the variant '%s'\n", variant->name);
        campaign->failed++;
    }
    for (int i = 0; i < COUNT_OF(types); i++)
        if (!campaign->type_name || strcmp(campaign->type_name, type_name(types[i])) == 0)
            run_type(campaign, variant, types[i]);
}

static void read_options(int argc, char **argv, campaign *campaign) {
    static const struct option options[] = {{"variant", 1, NULL, 'v'},  {"type", 1, NULL, 't'},
                                            {"cases", 1, NULL, 'c'},    {"first", 1, NULL, 'f'},
                                            {"work", 1, NULL, 'w'},     {"shard", 1, NULL, 's'},
                                            {"sabotage", 1, NULL, 'b'}, {"rough", 1, NULL, 'r'},
                                            {"card", 1, NULL, 'a'},     {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        CHECK(letter != '?');
        char *rest;
        long number = strtol(optarg, &rest, 10);
        campaign->variant_name = letter == 'v' ? optarg : campaign->variant_name;
        campaign->type_name = letter == 't' ? optarg : campaign->type_name;
        campaign->fault = letter == 'b' ? optarg : campaign->fault;
        campaign->cases = letter == 'c' ? number : campaign->cases;
        campaign->first = letter == 'f' ? number : campaign->first;
        campaign->most_taps = letter == 'w' ? number : campaign->most_taps;
        campaign->rough_period = letter == 'r' ? number : campaign->rough_period;
        campaign->card = letter == 'a' ? number : campaign->card;
        if (letter == 's') {
            campaign->shard = number;
            campaign->shards = *rest == '/' ? strtol(rest + 1, NULL, 10) : 0;
        }
    }
    CHECK_THAT(optind == argc - 1 && campaign->shard < campaign->shards &&
                   campaign->rough_period > 0,
               "see the top of " __FILE__);
}

int main(int argc, char **argv) {
    campaign campaign = {.cases = 20, .most_taps = 400000, .rough_period = 7, .shards = 1};
    read_options(argc, argv, &campaign);
    setvbuf(stdout, NULL, _IOLBF, 0);
    int index;
    CHECK_OK(backend_find(argv[optind], &index, &error));
    CHECK(index != ANY_BACKEND);
    const backend *backend =
        campaign.fault ? sabotage(backend_at(index), campaign.fault) : backend_at(index);
    thread_pool *pool = pool_create(THREADS);
    campaign.target.backend = backend;
    CHECK_OK(backend->open(DEFAULT_DEVICE, pool, &campaign.target.device, &error));
    if (campaign.card && backend->memory)
        act_as_older_card((gpu *)campaign.target.device, (int)campaign.card);
    if (missing_variant(backend)) {
        printf("FAILED: the variant '%s' is left out\n", missing_variant(backend));
        campaign.failed++;
    }
    for (const variant *const *variant = backend->variants; *variant; variant++)
        if (!campaign.variant_name || strcmp(campaign.variant_name, (*variant)->name) == 0)
            run_variant(&campaign, *variant);
    backend->close(campaign.target.device);
    pool_destroy(pool);
    printf("%ld passed, %ld failed\n", campaign.passed, campaign.failed);
    return campaign.failed ? EXIT_FAILURE : campaign.passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}
