/* Runs each variant of a back end directly, on each type that it accepts, and judges the results.
 *
 *     test_conformance BACKEND [OPTION...]
 *       --variant NAME, --type NAME   only that one
 *       --cases N      for each variant and type; each is one kernel, run on several bands.
 *                      Any 20 in a row meet every border with every count of channels, and any 60
 *                      meet each of those with every output type.
 *       --first N      the number of the first case; a number always stands for the same problem
 *       --work TAPS    spent on judging one band, which also limits its size
 *       --shard I/N    every Nth case, from the Ith
 *       --sabotage FAULT   see trial/sabotage.c
 */
#include <getopt.h>

#include "base/error.h"
#include "base/numbers.h"
#include "check.h"
#include "engine/backends.h"
#include "gpu/tuning.h"
#include "random.h"
#include "trial/duties.h"
#include "trial/judge.h"
#include "trial/launch.h"
#include "trial/sabotage.h"

enum { DRAWS_PER_CASE = 300, THREADS = 3, BORDERS = CONV_BORDER_WRAP + 1, MOST_CHANNELS = 4 };

/* A kernel is this many times as fast as the judge, and a sample takes as long to draw as so many
 * taps to judge. */
enum { KERNEL_SPEED = 30, TAPS_PER_DRAWN_SAMPLE = 8 };

#define AMPLE_MEMORY (64 * MIB)
#define LEAST_MEMORY (4 * KIB)

typedef struct campaign {
    bench place;
    const char *variant_name, *type_name, *fault;
    long cases, first, most_taps, shard, shards;
    long dealt, passed, failed;
} campaign;

typedef enum outcome { PASSED, FAILED, REFUSED } outcome;

static const char *refusal_of(const campaign *all, const kernel *kernel, const operands *operands) {
    return kernel->variant->refusal
               ? kernel->variant->refusal(all->place.device, kernel->problem, operands)
               : NULL;
}

/* The least power of two that the variant accepts. */
static int64_t least_memory(const campaign *all, const kernel *kernel, operands operands) {
    do
        operands.memory /= 2;
    while (operands.memory >= LEAST_MEMORY && !refusal_of(all, kernel, &operands));
    return 2 * operands.memory;
}

static operands draw_shape(const campaign *all, trial *test, band_size size, int64_t memory) {
    int64_t judged = all->most_taps / judge_cost(test);
    int64_t most = min64(judged * KERNEL_SPEED, all->most_taps / TAPS_PER_DRAWN_SAMPLE);
    bool is_large = size == SPACIOUS || (!test->problem.reproducible && one_in(&test->random, 4));
    operands shape = band_draw_shape(test, size, is_large ? most : judged);
    shape.memory = memory;
    return shape;
}

static conv_status run_band(const campaign *all, trial *test, const kernel *kernel, operands shape,
                            bool aligned, conv_error *error) {
    trial_band filled = band_fill(test, shape, aligned);
    int64_t clamped;
    conv_status status = CONV_OK;
    if (!refusal_of(all, kernel, &filled.operands)) {
        status = launch_band(&all->place, kernel, &filled, &test->random, &clamped, error);
        if (status == CONV_OK)
            status = judge_band(test, &filled, clamped, all->most_taps, error);
    }
    if (status != CONV_OK)
        trial_print(test, &filled.operands);
    band_release(&filled);
    return status;
}

/* One kernel serves a band of each size, whichever it was priced for. Leaves the reason for a
 * refusal in `error` too. */
static outcome run_trial(const campaign *all, trial *test, const variant *chosen,
                         conv_error *error) {
    device *device = all->place.device;
    kernel kernel = {.variant = chosen, .problem = &test->problem};
    band_size priced = one_in(&test->random, 2) ? SPACIOUS : ORDINARY;
    operands shape = draw_shape(all, test, priced, AMPLE_MEMORY);
    const char *refusal = refusal_of(all, &kernel, &shape);
    if (refusal) {
        if (!duty_is_excused(error->message))
            error_format(error, "%s", refusal);
        return REFUSED;
    }
    if (one_in(&test->random, 4))
        shape.memory = least_memory(all, &kernel, shape);
    cost price = chosen->estimate(device, kernel.problem, &shape);
    CHECK_THAT(price.run_ms >= 0 && price.setup_ms >= 0, "%s: a wrong estimate", chosen->name);
    kernel.layout = price.layout;
    if (chosen->prepare && chosen->prepare(device, &kernel, error) != CONV_OK) {
        trial_print(test, &shape);
        return FAILED;
    }
    conv_status status = CONV_OK;
    for (band_size size = 0; size < BAND_SIZES && status == CONV_OK; size++)
        status = run_band(all, test, &kernel,
                          size == priced ? shape : draw_shape(all, test, size, shape.memory),
                          size == SPACIOUS || one_in(&test->random, 3), error);
    if (chosen->release)
        chosen->release(device, kernel.prepared);
    return status == CONV_OK ? PASSED : FAILED;
}

/* Whatever the device, half the cases use NVIDIA's launch shapes and half its own. */
static void choose_tuning(const bench *place, uint64_t seed) {
    gpu *gpu = (struct gpu *)place->device;
    if (place->owner->memory)
        gpu->tuning = gpu_tuning_for(one_in(&seed, 2) ? &(struct gpu){.vendor = "NVIDIA"} : gpu);
}

/* A direct kernel may sum a whole tile, however small the band. */
static bool is_affordable(const campaign *all, const trial *test) {
    return test->algorithm != CONV_ALGORITHM_DIRECT || judge_cost(test) <= all->most_taps / 20;
}

/* The periods of 3, 4 and 5 have no common factor, so the cases meet every combination. */
static outcome run_case(const campaign *all, const variant *code, conv_type type, long number,
                        conv_error *error) {
    static const conv_type narrow[] = {CONV_U8, CONV_U16, CONV_F32};
    long turn = number + type;
    trial_kind kind = {type, type == CONV_F64 ? type : narrow[turn % COUNT_OF(narrow)],
                       (int)(turn % MOST_CHANNELS) + 1, (conv_border)(turn % BORDERS)};
    if (code->serves & WITH_SIGNED && kind.out_type == CONV_U16 && turn / COUNT_OF(narrow) % 2)
        kind.out_type = CONV_I16;
    uint64_t seeds = (uint64_t)number * TYPE_COUNT + type;
    choose_tuning(&all->place, seeds);
    outcome result = REFUSED;
    for (int draw = 0; draw < DRAWS_PER_CASE && result == REFUSED; draw++) {
        trial test;
        if (trial_create(&test, kind, code, random_bits(&seeds)) && is_affordable(all, &test))
            result = run_trial(all, &test, code, error);
        trial_destroy(&test);
    }
    return result;
}

static void run_type(campaign *all, const variant *code, conv_type type) {
    bool is_duty = duty_types(all->place.owner, code) & 1u << type;
    long passed = 0;
    for (long number = all->first; number < all->first + all->cases; number++) {
        if (all->dealt++ % all->shards != all->shard)
            continue;
        conv_error error = {"it is offered nothing"};
        outcome result = run_case(all, code, type, number, &error);
        passed += result == PASSED;
        if (result == REFUSED && is_duty && duty_is_excused(error.message)) {
            printf("skipped: %s on %s: %s\n", code->name, type_name(type), error.message);
        } else if (result == FAILED || (result == REFUSED && is_duty)) {
            all->failed++;
            printf("FAILED: %s --variant '%s' --type %s --first %ld --cases 1 --work %ld\n  %s%s\n",
                   all->place.owner->name, code->name, type_name(type), number, all->most_taps,
                   result == REFUSED ? "it refuses every problem: " : "", error.message);
        }
        if (result == REFUSED) {
            all->dealt += all->first + all->cases - number - 1;
            break;
        }
    }
    if (passed)
        printf("%s on %s: %ld passed\n", code->name, type_name(type), passed);
    all->passed += passed;
}

static void run_variant(campaign *all, const variant *code) {
    static const conv_type types[] = {CONV_U8, CONV_U16, CONV_I16, CONV_F32, CONV_F64};
    if (!duty_types(all->place.owner, code)) {
        printf("FAILED: trial/duties.c does not name the variant '%s'\n", code->name);
        all->failed++;
    }
    for (int i = 0; i < COUNT_OF(types); i++)
        if (!all->type_name || strcmp(all->type_name, type_name(types[i])) == 0)
            run_type(all, code, types[i]);
}

static void read_options(int argc, char **argv, campaign *all) {
    static const struct option options[] = {{"variant", 1, NULL, 'v'},  {"type", 1, NULL, 't'},
                                            {"cases", 1, NULL, 'c'},    {"first", 1, NULL, 'f'},
                                            {"work", 1, NULL, 'w'},     {"shard", 1, NULL, 's'},
                                            {"sabotage", 1, NULL, 'b'}, {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        CHECK(letter != '?');
        char *rest;
        long number = strtol(optarg, &rest, 10);
        all->variant_name = letter == 'v' ? optarg : all->variant_name;
        all->type_name = letter == 't' ? optarg : all->type_name;
        all->fault = letter == 'b' ? optarg : all->fault;
        all->cases = letter == 'c' ? number : all->cases;
        all->first = letter == 'f' ? number : all->first;
        all->most_taps = letter == 'w' ? number : all->most_taps;
        if (letter == 's') {
            all->shard = number;
            all->shards = *rest == '/' ? strtol(rest + 1, NULL, 10) : 0;
        }
    }
    CHECK_THAT(optind == argc - 1 && all->shard < all->shards, "see the top of " __FILE__);
}

int main(int argc, char **argv) {
    campaign all = {.cases = 20, .most_taps = 400000, .shards = 1};
    read_options(argc, argv, &all);
    setvbuf(stdout, NULL, _IOLBF, 0);
    int index;
    CHECK_OK(backend_find(argv[optind], &index, &error));
    CHECK(index != ANY_BACKEND);
    const backend *owner = all.fault ? sabotage(backend_at(index), all.fault) : backend_at(index);
    thread_pool *pool = pool_create(THREADS);
    all.place.owner = owner;
    CHECK_OK(owner->open(DEFAULT_DEVICE, pool, &all.place.device, &error));
    if (duty_left_out(owner)) {
        printf("FAILED: the variant '%s' is left out\n", duty_left_out(owner));
        all.failed++;
    }
    for (const variant *const *code = owner->variants; *code; code++)
        if (!all.variant_name || strcmp(all.variant_name, (*code)->name) == 0)
            run_variant(&all, *code);
    owner->close(all.place.device);
    pool_destroy(pool);
    printf("%ld passed, %ld failed\n", all.passed, all.failed);
    return all.failed ? EXIT_FAILURE : all.passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}
