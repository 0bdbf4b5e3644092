/* The choices hardly affect one another, so each is tried in turn with the others at their best so
 * far. Every trial lowers and prices the whole graph. */
#include "engine/choose.h"

#include <stdlib.h>

#include "base/error.h"
#include "graph/program.h"

/* Among more filters than this, trying each alone would take longer than it could gain. */
enum { MOST_SPLIT_ALONE = 8 };

/* About the time of one trial. */
#define TRIAL_MS 0.01

typedef struct search {
    const price_terms *terms;
    graph *fitted, *best;
    target *target;
    price best_price, ideal; /* the second is of the graph that is fastest once it is prepared */
    const char *refusal;
    const cached_kernel *failure;
} search;

const char *algorithm_name(conv_algorithm algorithm) {
    static const char *const names[] = {"auto", "direct", "separable", "fft", "tensor"};
    return names[algorithm];
}

static bool is_better(const price *offer, const price *best, double runs) {
    if (offer->unserved != best->unserved)
        return offer->unserved < best->unserved;
    if (offer->has_only_variant != best->has_only_variant)
        return offer->has_only_variant;
    return offer->setup_ms + runs * offer->run_ms < best->setup_ms + runs * best->run_ms;
}

/* A back end may then build for itself what many short-lived plans keep doing without. */
static void tell_unfused(const search *search, const graph *lowered, const price *offer) {
    const device_handle *handle = search->terms->handle;
    const double lost_ms = search->terms->runs * (search->best_price.run_ms - offer->run_ms);
    EACH_NODE (id, lowered) {
        const fused_program *program = lowered->nodes[id].program;
        if (program_has_sums(program) && !offer->unserved && lost_ms > 0)
            handle->backend->fuser->passed_over(handle->device, &program->code, &program->sums,
                                                program->layout, lost_ms);
    }
}

/* Prices the choices as they stand, and keeps their graph if it is the best so far. */
static conv_status try_choices(search *search, bool *wins, conv_error *error) {
    graph lowered;
    price offer;
    conv_status status = lower_to_launches(search->fitted, search->target, &lowered);
    if (status == CONV_OK)
        status = price_graph(search->terms, &lowered, &offer, error);
    *wins = status == CONV_OK && is_better(&offer, &search->best_price, search->terms->runs);
    if (status == CONV_OK && !*wins)
        tell_unfused(search, &lowered, &offer);
    graph_release(*wins ? search->best : &lowered);
    TRY(status);
    if (*wins) {
        *search->best = lowered;
        search->best_price = offer;
    }
    if (!offer.unserved && offer.ideal_ms < search->ideal.ideal_ms)
        search->ideal = offer;
    search->refusal = search->refusal ? search->refusal : offer.refusal;
    search->failure = offer.failure ? offer.failure : search->failure;
    return CONV_OK;
}

static conv_status choose_split(search *search, node_id id, conv_error *error) {
    const split first = search->fitted->nodes[id].correlate.split;
    split best = first;
    for (split how = SPLIT_NONE; how < SPLITS; how++) {
        if (how == first || !split_is_allowed(&search->fitted->nodes[id], how, search->target))
            continue;
        bool wins;
        search->fitted->nodes[id].correlate.split = how;
        TRY(try_choices(search, &wins, error));
        best = wins ? how : best;
    }
    search->fitted->nodes[id].correlate.split = best;
    return CONV_OK;
}

/* Filters share a pass only if all of them are split so. */
static conv_status choose_common_split(search *search, split how, conv_error *error) {
    graph *fitted = search->fitted;
    split *before = calloc((size_t)fitted->end, sizeof *before);
    if (!before)
        return OUT_OF_MEMORY(error);
    bool changes = false, wins = false;
    EACH_NODE (id, fitted) {
        node *each = &fitted->nodes[id];
        before[id] = each->correlate.split;
        if (each->kind == NODE_CORRELATE && before[id] != how &&
            split_is_allowed(each, how, search->target)) {
            each->correlate.split = how;
            changes = true;
        }
    }
    const conv_status status = changes ? try_choices(search, &wins, error) : CONV_OK;
    EACH_NODE (id, fitted)
        if (!wins && fitted->nodes[id].kind == NODE_CORRELATE)
            fitted->nodes[id].correlate.split = before[id];
    free(before);
    return status;
}

/* Whether the best so far takes hardly longer than any graph must, to move its arrays. */
static bool is_near_a_copy(const search *search) {
    const price_terms *terms = search->terms;
    const price *best = &search->best_price;
    if (best->unserved || terms->plan->only_variant || terms->plan->must_fuse)
        return false;
    const box tile = box_of_size(terms->tile_size);
    const double share =
        (double)box_samples(&tile) / (double)array_samples(&terms->job->out->part.samples);
    const double copy_ms = terms->handle->backend->pointwise_ms(
        terms->device, 0, (int64_t)(share * (double)job_bytes(terms->job)));
    return best->setup_ms / terms->runs + best->run_ms < copy_ms + TRIAL_MS;
}

static conv_status choose_splits(search *search, conv_error *error) {
    if (is_near_a_copy(search))
        return CONV_OK;
    int count = 0;
    EACH_NODE (id, search->fitted)
        count += search->fitted->nodes[id].kind == NODE_CORRELATE;
    for (split how = SPLIT_NONE; how < SPLITS && count > 2; how++)
        TRY(choose_common_split(search, how, error));
    EACH_NODE (id, search->fitted)
        if (search->fitted->nodes[id].kind == NODE_CORRELATE &&
            (count <= MOST_SPLIT_ALONE || search->best_price.unserved))
            TRY(choose_split(search, id, error));
    return CONV_OK;
}

static conv_status choose_steps(search *search, conv_error *error) {
    bool has_step = false, wins;
    EACH_NODE (id, search->fitted)
        has_step |= search->fitted->nodes[id].kind == NODE_CORRELATE &&
                    node_has_step(&search->fitted->nodes[id]);
    /* While a filter has no kernel, its price says nothing. */
    if (!has_step || search->target->kernels_step || search->best_price.unserved)
        return CONV_OK;
    search->target->kernels_step = true;
    TRY(try_choices(search, &wins, error));
    search->target->kernels_step = wins;
    return CONV_OK;
}

/* Not every variant can weigh by alpha, and those that cannot may be the faster. */
static conv_status choose_alpha(search *search, conv_error *error) {
    bool weighs = false, wins;
    EACH_NODE (id, search->best)
        weighs |= search->best->nodes[id].kind == NODE_CORRELATE &&
                  search->best->nodes[id].correlate.alpha == ALPHA_WEIGHTED;
    if (!weighs || search->target->reproducible)
        return CONV_OK;
    search->target->skipped ^= FUSE_ALPHA;
    TRY(try_choices(search, &wins, error));
    search->target->skipped ^= wins ? 0 : FUSE_ALPHA;
    return CONV_OK;
}

/* A graph that is one launch already has a kernel made for it. */
static conv_status choose_fusing(search *search, conv_error *error) {
    const conv_plan *plan = search->terms->plan;
    target *target = search->target;
    int launches = plan->must_fuse;
    EACH_NODE (id, search->best)
        launches += search->best->nodes[id].program || node_has_kernel(&search->best->nodes[id]);
    if (launches < 2 || !search->terms->handle->backend->fuser || plan->cannot_fuse ||
        plan->skipped_passes & FUSE_SUMS || target->reproducible ||
        target->algorithm != CONV_ALGORITHM_AUTO)
        return CONV_OK;
    bool wins;
    target->skipped &= ~FUSE_SUMS;
    TRY(try_choices(search, &wins, error));
    target->skipped |= wins ? 0 : FUSE_SUMS;
    return CONV_OK;
}

/* The same as tell_unfused(), for kernels. */
static void tell_passed_over(const search *search) {
    double lost_ms = search->terms->runs * (search->best_price.run_ms - search->ideal.ideal_ms);
    for (int k = 0; k < MOST_PASSED_OVER && search->ideal.fastest[k] && lost_ms > 0; k++) {
        const cached_kernel *faster = search->ideal.fastest[k];
        if (faster->kernel.variant->passed_over)
            faster->kernel.variant->passed_over(faster->handle->device, &faster->kernel, lost_ms);
    }
}

static conv_status refuse(const search *search, conv_error *error) {
    conv_algorithm asked = search->target->algorithm;
    const char *name = search->terms->handle->backend->name;
    if (!search->refusal && asked == CONV_ALGORITHM_SEPARABLE)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "the separable algorithm cannot serve here: the filter is not one column times "
                    "one row; try auto");
    if (!search->refusal && asked == CONV_ALGORITHM_TENSOR && !search->terms->plan->context->named)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "no back end on this machine has the tensor algorithm; try auto");
    if (!search->refusal)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "the %s back end has no %s algorithm; try auto",
                    name, algorithm_name(asked));
    if (asked == CONV_ALGORITHM_AUTO)
        return FAIL(error, search->failure ? CONV_ERROR_DEVICE : CONV_ERROR_UNSUPPORTED,
                    "the %s back end cannot serve here: %s", name, search->refusal);
    return FAIL(error, CONV_ERROR_UNSUPPORTED, "the %s algorithm cannot serve here: %s; try auto",
                algorithm_name(asked), search->refusal);
}

conv_status choose_lowering(const price_terms *terms, graph *fitted, target *target, graph *lowered,
                            price *result, conv_error *error) {
    search search = {terms,
                     fitted,
                     lowered,
                     target,
                     .best_price.unserved = INT32_MAX,
                     .ideal.ideal_ms = INFINITY};
    bool wins;
    target->skipped |= FUSE_SUMS;
    target->kernels_step = false;
    TRY(try_choices(&search, &wins, error));
    TRY(choose_alpha(&search, error));
    TRY(choose_steps(&search, error));
    TRY(choose_splits(&search, error));
    TRY(choose_steps(&search, error)); /* again, since other kernels serve the new splits */
    TRY(choose_fusing(&search, error));
    if (search.best_price.unserved)
        return refuse(&search, error);
    tell_passed_over(&search);
    *result = search.best_price;
    result->failure = search.failure;
    return CONV_OK;
}
