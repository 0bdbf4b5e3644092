#include "engine/route/price.h"

#include "base/error.h"

typedef struct pricer {
    walker base;
    const contest *race;
    priced_route *offer;
} pricer;

typedef struct bid {
    kernel kernel;
    double setup_ms, run_ms, total_ms;
} bid;

static const char *lack_of(unsigned missing) {
    return missing & WITH_DOUBLES     ? "it has no float64 arithmetic"
           : missing & WITH_DEPTH     ? "it takes no 3-D filter"
           : missing & WITH_BANK      ? "it takes no bank of filters"
           : missing & WITH_MAGNITUDE ? "it takes no magnitude"
                                      : "the filter is too large for it";
}

/* A single line is separable already, so any sum will do for it. */
static bool is_wanted(const conv_plan *plan, const route_pass *pass, const variant *candidate) {
    conv_algorithm asked = plan->options.algorithm;
    unsigned axes = pass->filter->axes;
    bool is_line = axes != 0 && (axes & (axes - 1)) == 0;
    return asked == CONV_ALGORITHM_AUTO || asked == candidate->algorithm ||
           (asked == CONV_ALGORITHM_SEPARABLE && is_line &&
            candidate->algorithm == CONV_ALGORITHM_DIRECT);
}

static const char *refusal_of(const variant *candidate, const device *device,
                              const problem *problem, const operands *operands) {
    unsigned missing = problem_needs(problem) & ~candidate->serves;
    if (missing)
        return lack_of(missing);
    return candidate->refusal ? candidate->refusal(device, problem, operands) : NULL;
}

static conv_status price_pass(walker *self, const route_pass *visited, const problem *problem,
                              const operands *operands, conv_error *error) {
    const contest *race = ((pricer *)self)->race;
    priced_route *offer = ((pricer *)self)->offer;
    bid best = {.total_ms = INFINITY}, fastest = {.run_ms = INFINITY};
    const slot *failure = NULL;
    double failure_ms = INFINITY;
    for (const variant *const *each = race->place->owner->variants; *each; each++) {
        if (!is_wanted(race->plan, visited, *each))
            continue;
        const char *refusal = refusal_of(*each, race->device, problem, operands);
        if (refusal) {
            offer->refusal = offer->refusal ? offer->refusal : refusal;
            continue;
        }
        cost price = (*each)->estimate(race->device, problem, operands);
        bid made = {{*each, problem, price.layout, NULL}, price.setup_ms, price.run_ms, 0};
        const slot *known = slot_find(race->plan, race->place, &made.kernel);
        if (slot_is_ready(known) && !race->place->owner->repeats_bits)
            made.setup_ms = 0;
        made.total_ms = made.setup_ms + race->runs * made.run_ms;
        if (slot_has_failed(known)) {
            offer->refusal = known->why;
            failure = made.total_ms < failure_ms ? known : failure;
            failure_ms = fmin(failure_ms, made.total_ms);
            continue;
        }
        if (*each == race->plan->only_variant) {
            offer->has_only_variant = true;
            best = fastest = made;
            break;
        }
        best = made.total_ms < best.total_ms || !best.kernel.variant ? made : best;
        fastest = made.run_ms < fastest.run_ms || !fastest.kernel.variant ? made : fastest;
    }
    if (failure_ms < best.total_ms)
        offer->failure = failure;
    if (!best.kernel.variant)
        return CONV_ERROR_UNSUPPORTED;
    route_pass *pass = (route_pass *)visited; /* of offer->way */
    pass->chosen = slot_take(race->plan, race->place, &best.kernel);
    pass->fastest = slot_take(race->plan, race->place, &fastest.kernel);
    offer->setup_ms += best.setup_ms;
    offer->run_ms += best.run_ms;
    offer->ideal_ms += fastest.run_ms;
    return pass->chosen && pass->fastest ? CONV_OK : OUT_OF_MEMORY(error);
}

static conv_status price_step(walker *self, const pointwise *work, conv_error *error) {
    (void)error;
    const contest *race = ((pricer *)self)->race;
    const step_frame *frame = &work->frame;
    int64_t samples = frame->rows * frame->size[AXIS_X] * frame->size[AXIS_CHANNEL];
    int64_t reals = (int64_t)(frame->sums + 1) * (frame->flags & HAS_WEIGHTS ? 2 : 1) + 1;
    double ms = race->place->owner->step_ms(race->device, samples,
                                            samples * reals * (work->precise ? 8 : 4));
    ((pricer *)self)->offer->run_ms += ms;
    ((pricer *)self)->offer->ideal_ms += ms;
    return CONV_OK;
}

conv_status route_price(const contest *race, const rules *law, const window *in, const window *out,
                        priced_route *offer, conv_error *error) {
    workspace space = {.resident = race->place->owner->memory != NULL};
    pricer visitor = {{&space, race->kernel_memory, price_pass, price_step}, race, offer};
    TRY(route_walk(&offer->way, law, *in, *out, &visitor.base, error));
    /* The system clears a large host workspace anew for each run. */
    const backend *owner = race->place->owner;
    int64_t fresh = space.resident ? 0 : space.peak - owner->workspace_bytes(race->device);
    double ms = fresh > 0 ? owner->step_ms(race->device, 0, fresh) : 0;
    offer->run_ms += ms;
    offer->ideal_ms += ms;
    return CONV_OK;
}
