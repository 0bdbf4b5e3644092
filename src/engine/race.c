#include "engine/race.h"

/* A rival is close if its estimate is within this factor. By their data sheets, GPUs differ from
 * one another by about as much in any one rate. */
#define CLOSE_FACTOR 4.0

/* A race may take this share of the time that its kernel has run, and takes about so long for each
 * rival, beside building it. */
#define AFFORDABLE_SHARE 0.25
#define TIMING_MS 25.0
#define TIMED_RUNS 10

static double budget_ms(const schedule *schedule, int64_t runs) {
    return AFFORDABLE_SHARE * (double)runs * (double)tiling_count(&schedule->tiles) *
           schedule->price.heaviest.run_ms;
}

bool race_is_worth_a_look(const schedule *schedule, int64_t runs) {
    const conv_plan *plan = schedule->plan;
    return schedule->handle->backend->memory && plan->options.algorithm == CONV_ALGORITHM_AUTO &&
           !plan->only_variant && budget_ms(schedule, runs) > 2 * TIMING_MS;
}

typedef struct entrant {
    kernel kernel;
    cost cost;
} entrant;

/* The chosen kernel, and then its closest rivals. Returns their count. */
static int find_entrants(const schedule *schedule, entrant entrants[MOST_RIVALS]) {
    const struct heaviest *chosen = &schedule->price.heaviest;
    const kernel *own = &chosen->kernel->kernel;
    const device *device = schedule->handle->device;
    entrants[0] = (entrant){
        *own, {.run_ms = own->variant->estimate(device, own->problem, &chosen->operands).run_ms}};
    int count = 1;
    for (const variant *const *each = schedule->handle->backend->variants; *each; each++) {
        if (*each == own->variant || price_refusal(*each, device, own->problem, &chosen->operands))
            continue;
        const cost cost = (*each)->estimate(device, own->problem, &chosen->operands);
        entrant next = {{*each, own->problem, cost.layout, NULL}, cost};
        if (cost.run_ms > CLOSE_FACTOR * entrants[0].cost.run_ms)
            continue;
        for (int k = 1; k < count; k++)
            if (next.cost.run_ms < entrants[k].cost.run_ms) {
                const entrant slower = entrants[k];
                entrants[k] = next;
                next = slower;
            }
        if (count < MOST_RIVALS)
            entrants[count++] = next;
    }
    return count;
}

void race_rivals(const schedule *schedule, int64_t runs) {
    device_handle *handle = schedule->handle;
    const operands *operands = &schedule->price.heaviest.operands;
    if (!race_is_worth_a_look(schedule, runs) ||
        handle->backend->memory->correction(handle->device,
                                            &schedule->price.heaviest.kernel->kernel, operands))
        return;
    entrant entrants[MOST_RIVALS];
    const int count = find_entrants(schedule, entrants);
    double ms = 0;
    for (int k = 0; k < count; k++)
        ms += entrants[k].cost.setup_ms + TIMING_MS + TIMED_RUNS * entrants[k].cost.run_ms;
    if (count < 2 || ms > budget_ms(schedule, runs))
        return;
    rival rivals[MOST_RIVALS];
    int ready = 0;
    for (int k = 0; k < count; k++) {
        cached_kernel *entry = kernel_add(schedule->plan, handle, &entrants[k].kernel);
        if (entry && kernel_prepare(schedule->plan, entry, NULL) == CONV_OK)
            rivals[ready++] = (rival){&entry->kernel, entrants[k].cost.run_ms};
    }
    if (ready > 1) /* a failure leaves the prices as they were */
        handle->backend->memory->race(handle->device, rivals, ready, operands, NULL);
}
