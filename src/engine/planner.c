#include "engine/planner.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/numbers.h"

/* A GPU's speed is unknown until its driver has started, so the gain in sight must be clear. */
#define START_MARGIN 1.25

enum { ALIGNMENT_THAT_MATTERS = 16 };

typedef struct slot {
    enum { UNPREPARED, PREPARED, UNAVAILABLE } state;
    void *prepared;
} slot;

/* What the plan has learnt of one combination of types, channels and alpha. */
typedef struct format {
    struct format *next;
    problem task;
    conv_alpha alpha;
    slot slots[MAX_BACKENDS][MAX_VARIANTS];
    int64_t runs;
    band last_images; /* `last_choice` serves images like these until run `review_at` */
    choice last_choice;
    int64_t review_at;
} format;

typedef struct contest {
    const conv_plan *plan;
    format *kind;
    const band *whole;
    double runs; /* over which set-up is shared */
    double best_ms;
    choice best;
    slot *best_slot;
    const char *refusal; /* from a variant of the algorithm asked for */
} contest;

static const char *algorithm_name(conv_algorithm algorithm) {
    static const char *const names[] = {"auto", "direct", "separable", "fft", "tensor"};
    return names[algorithm];
}

static bool is_wanted(const conv_plan *plan, const variant *candidate) {
    if (plan->only_variant)
        return candidate == plan->only_variant;
    return plan->options.algorithm == CONV_ALGORITHM_AUTO ||
           plan->options.algorithm == candidate->algorithm;
}

static double transfer_ms(const backend *code, const band *whole) {
    return code->transfer_ms && whole->in.memory == CONV_MEMORY_HOST ? code->transfer_ms(whole) : 0;
}

static void enter_variants(contest *race, int backend_index, device *where) {
    const backend *code = backend_at(backend_index);
    const problem *task = &race->kind->task;
    for (int v = 0; code->variants[v]; v++) {
        const variant *candidate = code->variants[v];
        slot *place = &race->kind->slots[backend_index][v];
        if (!is_wanted(race->plan, candidate))
            continue;
        const char *refusal = place->state == UNAVAILABLE
                                  ? "a library that it needs could not be loaded"
                                  : candidate->refusal(where, task, race->whole);
        if (refusal) {
            race->refusal = race->refusal ? race->refusal : refusal;
            continue;
        }
        cost price = candidate->estimate(where, task, race->whole);
        double ms = (place->state == PREPARED ? 0 : price.setup_ms) +
                    race->runs * (price.run_ms + transfer_ms(code, race->whole));
        if (!race->best_slot || ms < race->best_ms) {
            race->best_ms = ms;
            race->best_slot = place;
            race->best = (choice){code, where, {candidate, task, NULL, price.band_rows}};
        }
    }
}

/* Back ends in host memory enter first. Then the first GPU that is open, or worth opening. */
static conv_status enter_any_backend(contest *race, conv_error *error) {
    conv_context *context = race->plan->context;
    bool on_cuda = race->whole->in.memory == CONV_MEMORY_CUDA;
    for (int i = 0; i < backend_count(); i++) {
        const backend *code = backend_at(i);
        if (!code || (on_cuda && !code->enqueue))
            continue;
        double least_ms = code->start_ms + race->runs * transfer_ms(code, race->whole);
        device *where = context_device(context, i);
        if (!where && (!race->best_slot || race->best_ms > START_MARGIN * least_ms))
            TRY(context_try_open(context, i, &where, error));
        if (!where)
            continue;
        enter_variants(race, i, where);
        if (code->transfer_ms)
            return CONV_OK;
    }
    return on_cuda ? FAIL(error, CONV_ERROR_DEVICE,
                          "the images are in CUDA memory, but no CUDA device could be opened")
                   : CONV_OK;
}

static conv_status hold_contest(contest *race, conv_error *error) {
    conv_context *context = race->plan->context;
    int named = context->named_backend;
    if (named == ANY_BACKEND)
        TRY(enter_any_backend(race, error));
    else if (race->whole->in.memory == CONV_MEMORY_CUDA && !backend_at(named)->enqueue)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the %s back end cannot reach CUDA memory",
                    backend_at(named)->name);
    else
        enter_variants(race, named, context->devices[named]);
    if (race->best_slot)
        return CONV_OK;
    const char *algorithm = algorithm_name(race->plan->options.algorithm);
    if (race->refusal)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "the %s algorithm cannot serve here: %s; try auto", algorithm, race->refusal);
    if (named == ANY_BACKEND)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "no back end on this machine has the %s algorithm; try auto", algorithm);
    return FAIL(error, CONV_ERROR_UNSUPPORTED, "the %s back end has no %s algorithm; try auto",
                backend_at(named)->name, algorithm);
}

static conv_status prepare(const choice *chosen, slot *place, conv_error *error) {
    const variant *winner = chosen->code.variant;
    conv_status status = CONV_OK;
    if (place->state == UNPREPARED && winner->prepare)
        status = winner->prepare(chosen->device, chosen->code.task, &place->prepared, error);
    if (status == CONV_OK)
        place->state = PREPARED;
    if (status == CONV_ERROR_UNSUPPORTED)
        place->state = UNAVAILABLE;
    return status;
}

/* A plan that has run n times is taken to run n times more, so a loop of runs gets its fastest
 * kernel in the end even with no hint. */
static conv_status review(const conv_plan *plan, format *kind, const band *whole,
                          conv_error *error) {
    int64_t runs = max64(plan->options.expected_runs - kind->runs, max64(kind->runs, 1));
    for (;;) {
        contest race = {.plan = plan, .kind = kind, .whole = whole, .runs = (double)runs};
        TRY(hold_contest(&race, error));
        conv_status status = prepare(&race.best, race.best_slot, error);
        if (status == CONV_ERROR_UNSUPPORTED && plan->options.algorithm <= CONV_ALGORITHM_SEPARABLE)
            continue;
        TRY(status);
        kind->last_choice = race.best;
        kind->last_choice.code.prepared = race.best_slot->prepared;
        kind->last_images = *whole;
        kind->review_at = kind->runs + runs;
        return CONV_OK;
    }
}

static bool are_alike(const conv_image *a, const conv_image *b) {
    return a->width == b->width && a->height == b->height && a->stride == b->stride &&
           a->memory == b->memory && !a->data == !b->data &&
           ((uintptr_t)a->data - (uintptr_t)b->data) % ALIGNMENT_THAT_MATTERS == 0;
}

static format *find_format(conv_plan *plan, const band *whole) {
    for (format *kind = plan->formats; kind; kind = kind->next)
        if (kind->task.in_type == whole->in.type && kind->task.out_type == whole->out.type &&
            kind->task.channels == whole->in.channels && kind->alpha == whole->in.alpha)
            return kind;
    format *kind = calloc(1, sizeof *kind);
    if (!kind)
        return NULL;
    kind->task =
        problem_for(&plan->given, &plan->filter, &plan->options, &whole->in, whole->out.type);
    kind->alpha = whole->in.alpha;
    kind->next = plan->formats;
    plan->formats = kind;
    return kind;
}

static conv_status choose_locked(conv_plan *plan, const band *whole, choice *chosen,
                                 conv_error *error) {
    format *kind = find_format(plan, whole);
    if (!kind)
        return OUT_OF_MEMORY(error);
    if (kind->runs >= kind->review_at || !are_alike(&whole->in, &kind->last_images.in) ||
        !are_alike(&whole->out, &kind->last_images.out))
        TRY(review(plan, kind, whole, error));
    kind->runs++;
    *chosen = kind->last_choice;
    return CONV_OK;
}

conv_status planner_choose(conv_plan *plan, const band *whole, choice *chosen, conv_report *report,
                           conv_error *error) {
    double start = clock_ms();
    pthread_mutex_lock(&plan->lock);
    conv_status status = choose_locked(plan, whole, chosen, error);
    pthread_mutex_unlock(&plan->lock);
    TRY(status);
    *report = (conv_report){.backend = chosen->backend->name,
                            .device = chosen->device->name,
                            .algorithm = algorithm_name(chosen->code.variant->algorithm),
                            .kernel = chosen->code.variant->name,
                            .setup_ms = clock_ms() - start};
    return CONV_OK;
}

void planner_release(conv_plan *plan) {
    while (plan->formats) {
        format *kind = plan->formats;
        for (int i = 0; i < backend_count(); i++)
            for (int v = 0; v < MAX_VARIANTS; v++)
                if (kind->slots[i][v].state == PREPARED && backend_at(i)->variants[v]->release)
                    backend_at(i)->variants[v]->release(context_device(plan->context, i),
                                                        kind->slots[i][v].prepared);
        plan->formats = kind->next;
        free(kind);
    }
}
