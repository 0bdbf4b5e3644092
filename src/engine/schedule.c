#include "engine/schedule.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* Unless the memory cap forces it, no side of a piece is less than so many halos, nor than this. */
static const int64_t halos_per_side[AXES] = {[AXIS_X] = 8, [AXIS_Y] = 6, [AXIS_Z] = 3};
static const int64_t shortest_side[AXES] = {[AXIS_X] = 1024, [AXIS_Y] = 16, 1, 1, 1};
static const int outermost_first[] = {AXIS_ITEM, AXIS_Z, AXIS_Y, AXIS_X};

/* A piece this much over the wanted size is not worth one more cut. */
#define SIZE_SLACK 1.1

/* A piece of a thread's own still gains at so many times the wanted size. */
#define MOST_OVERSIZE 4

device *schedule_device(const schedule *booked, int session_number) {
    const site *place = booked->place;
    return booked->sessions > 1 ? place->owner->thread_alone(place->device, session_number)
                                : place->device;
}

static void lay_out(const schedule *draft, const int64_t *size, workspace *space, piece_map *map) {
    piece_request request = {
        .is_anywhere = true, .copies_in = draft->travels, .copies_out = draft->travels};
    for (int axis = 0; axis < AXES; axis++)
        request.piece.along[axis].count = size[axis];
    *space = (workspace){.resident = draft->place->owner->memory != NULL};
    piece_lay_out(draft->plan, draft->laws, &draft->shape, request, space, map);
}

static int64_t workspace_for(const schedule *draft, const int64_t *size) {
    workspace space;
    piece_map map;
    lay_out(draft, size, &space, &map);
    for (int index = 0; index < draft->plan->link_count; index++)
        route_walk(&draft->routes[index], &draft->laws[index], map.in[index], map.out[index],
                   &(walker){.space = &space}, NULL);
    return space.peak;
}

static int64_t halo_along(const schedule *draft, int axis) {
    int64_t halo = 0;
    for (int index = 0; axis < FILTER_AXES && index < draft->plan->link_count; index++)
        halo += draft->laws[index].asked.filter->size[axis] - 1;
    return halo;
}

int64_t schedule_pieces(const schedule *booked, const box *part) {
    int64_t count = 1;
    for (int axis = 0; axis < AXES; axis++)
        count *= divide_up(part->along[axis].count, booked->piece[axis]);
    return count;
}

static int64_t piece_count(const schedule *draft) {
    box whole = box_of(&draft->shape.out);
    return schedule_pieces(draft, &whole);
}

/* Towards that share of its size, by half at most, and into equal parts of the output. */
static void shrink(schedule *draft, int axis, double share) {
    int64_t size = draft->piece[axis], whole = draft->shape.out.samples.size[axis];
    size = min64((int64_t)ceil((double)size * fmax(share, 0.5)), size - 1);
    draft->piece[axis] = max64(divide_up(whole, divide_up(whole, max64(size, 1))), 1);
}

static void cut_for_speed(schedule *draft, double wanted) {
    for (int k = 0; k < COUNT_OF(outermost_first); k++) {
        int axis = outermost_first[k];
        int64_t least = max64(halos_per_side[axis] * halo_along(draft, axis), shortest_side[axis]);
        if (axis == AXIS_X && draft->travels)
            return;
        while ((double)draft->workspace_bytes > SIZE_SLACK * wanted &&
               draft->piece[axis] >= 2 * least) {
            shrink(draft, axis, wanted / (double)draft->workspace_bytes);
            draft->workspace_bytes = workspace_for(draft, draft->piece);
        }
    }
}

/* Each cut goes where it repeats least. Returns whether a piece then fits. */
static bool cut_to_fit(schedule *draft, int64_t most) {
    while (draft->workspace_bytes > most) {
        int chosen = -1;
        double best = 0;
        for (int k = 0; k < COUNT_OF(outermost_first); k++) {
            int axis = outermost_first[k];
            double spare = (double)(draft->piece[axis] - 1) /
                           ((double)halo_along(draft, axis) + (axis == AXIS_X ? 64 : 0.01));
            chosen = spare > best ? axis : chosen;
            best = fmax(best, spare);
        }
        if (chosen < 0)
            return false;
        shrink(draft, chosen, fmin((double)most / (double)draft->workspace_bytes, 0.9));
        draft->workspace_bytes = workspace_for(draft, draft->piece);
    }
    return true;
}

static int64_t bytes_of(const array *view) {
    return array_samples(view) * type_size(view->type);
}

static double wanted_bytes(const schedule *draft) {
    const site *place = draft->place;
    if (!draft->travels)
        return (double)place->owner->workspace_bytes(schedule_device(draft, 0));
    const array *in = &draft->shape.in.samples, *out = &draft->shape.out.samples;
    double share = (double)place->owner->memory->tile_bytes(place->device, in, out) /
                   (double)(bytes_of(in) + bytes_of(out));
    return share * (double)workspace_for(draft, out->size);
}

static int pass_count(const schedule *draft) {
    int count = 0;
    for (int index = 0; index < draft->plan->link_count; index++)
        for (int t = 0; t < draft->routes[index].part_count; t++)
            count += draft->routes[index].parts[t].pass_count;
    return count;
}

static int64_t session_memory(const schedule *draft) {
    return min64(draft->shape.memory, draft->place->device->memory) / draft->sessions;
}

/* The workspace may take half of the memory, and the kernels share what it leaves. What travels may
 * have a twin in pinned memory. */
static conv_status cut(schedule *draft, conv_error *error) {
    const device *device = draft->place->device;
    int64_t memory = session_memory(draft), copies = draft->travels ? 2 : 1;
    draft->workspace_bytes = workspace_for(draft, draft->piece);
    if (draft->workspace_bytes > 0)
        cut_for_speed(draft, wanted_bytes(draft));
    int64_t most = max64(memory, 0) / 2 / copies;
    if (!cut_to_fit(draft, min64(most, device->largest_buffer)))
        return job_needs_memory(draft->plan, &draft->shape, 2 * copies * draft->workspace_bytes,
                                error);
    draft->queue_count = 1;
    if (draft->travels)
        draft->queue_count =
            (int)min64(min64(most / draft->workspace_bytes, piece_count(draft)), MOST_QUEUES);
    draft->kernel_memory = (memory - copies * draft->queue_count * draft->workspace_bytes) /
                           max64(pass_count(draft), 1);
    return CONV_OK;
}

static conv_status choose_routes(schedule *draft, conv_error *error) {
    int64_t turns = divide_up(piece_count(draft), draft->sessions);
    double pieces = (double)(turns * max64(draft->shape.repeats, 1));
    int64_t promised = max64(draft->plan->options.expected_runs, 1);
    int64_t runs = draft->place->owner->repeats_bits ? promised : draft->horizon;
    contest race = {.plan = draft->plan,
                    .place = draft->place,
                    .device = schedule_device(draft, 0),
                    .runs = pieces * (double)runs,
                    .kernel_memory = draft->kernel_memory};
    workspace space;
    piece_map map;
    lay_out(draft, draft->piece, &space, &map);
    for (int index = 0; index < draft->plan->link_count; index++)
        TRY(route_choose(&race, &draft->laws[index], &map.in[index], &map.out[index],
                         &draft->routes[index], error));
    draft->setup_ms = race.setup_ms;
    draft->run_ms = pieces * race.run_ms;
    draft->failure = race.failure;
    draft->has_only_variant = race.has_only_variant;
    return CONV_OK;
}

/* Routes decide how large a piece may be, and the piece decides which routes are best. So they are
 * chosen for the whole, and again if the cut changes the terms. */
static conv_status fill(schedule *draft, conv_error *error) {
    const job *work = &draft->shape;
    for (int axis = 0; axis < AXES; axis++)
        draft->piece[axis] = work->out.samples.size[axis];
    if (work->memory <= 0)
        return job_needs_memory(draft->plan, work, MIB, error);
    for (int index = 0; index < draft->plan->link_count; index++)
        TRY(rules_for_stage(draft->plan, work, index ? &draft->laws[index - 1] : NULL,
                            &draft->laws[index], error));
    int64_t assumed = draft->kernel_memory = session_memory(draft);
    TRY(choose_routes(draft, error));
    TRY(cut(draft, error));
    if (piece_count(draft) > 1 || draft->kernel_memory < assumed) {
        assumed = draft->kernel_memory;
        TRY(choose_routes(draft, error));
        TRY(cut(draft, error));
        draft->kernel_memory = assumed;
    }
    if (draft->travels)
        draft->run_ms += (double)max64(work->repeats, 1) *
                         draft->place->owner->memory->transfer_ms(bytes_of(&work->in.samples) +
                                                                  bytes_of(&work->out.samples));
    return CONV_OK;
}

static conv_status draft_like(const schedule *terms, schedule **draft, conv_error *error) {
    size_t count = (size_t)terms->plan->link_count;
    schedule *made = malloc(sizeof *made + count * (sizeof(route) + sizeof(rules)));
    if (!made)
        return OUT_OF_MEMORY(error);
    *made = *terms;
    made->laws = (rules *)(made->routes + count);
    conv_status status = fill(made, error);
    if (status == CONV_OK)
        *draft = made;
    else
        free(made);
    return status;
}

static bool may_part(const schedule *shared, int threads) {
    return shared->place->owner->thread_alone && threads > 1 &&
           (double)(shared->workspace_bytes * piece_count(shared)) > wanted_bytes(shared) / threads;
}

/* Threads that share a piece meet after every pass, and hand its workspace from core to core.
 * Prices leave out that factor, which on 2 to 16 cores is near the cube root of their number. */
static bool is_better_apart(const schedule *apart, const schedule *shared) {
    return (double)apart->workspace_bytes <= MOST_OVERSIZE * wanted_bytes(apart) &&
           apart->run_ms < cbrt(apart->sessions) * shared->run_ms;
}

conv_status schedule_draft(conv_plan *plan, const job *work, site *place, int64_t runs,
                           schedule **draft, conv_error *error) {
    schedule terms = {.plan = plan,
                      .shape = *work,
                      .horizon = runs,
                      .place = place,
                      .travels = place->owner->memory && !work->holder,
                      .sessions = 1};
    TRY(draft_like(&terms, draft, error));
    terms.sessions = pool_threads(place->device->pool);
    schedule *apart;
    if (may_part(*draft, terms.sessions) && draft_like(&terms, &apart, NULL) == CONV_OK) {
        bool wins = is_better_apart(apart, *draft);
        free(wins ? *draft : apart);
        *draft = wins ? apart : *draft;
    }
    return CONV_OK;
}

conv_algorithm route_algorithm(const route *way) {
    conv_algorithm found = CONV_ALGORITHM_DIRECT;
    for (int t = 0; t < way->part_count; t++)
        for (int k = 0; k < way->parts[t].pass_count; k++) {
            conv_algorithm own = way->parts[t].passes[k].chosen->kernel.variant->algorithm;
            if (own == CONV_ALGORITHM_DIRECT && way->is_split && !way->whole->fit.drawn)
                own = CONV_ALGORITHM_SEPARABLE;
            if (found != CONV_ALGORITHM_FFT && (own > found || own == CONV_ALGORITHM_FFT))
                found = own;
        }
    return found;
}

enum { NAMES_LENGTH = 400 };

static void add_name(char names[NAMES_LENGTH], const char *name) {
    size_t used = strlen(names), length = strlen(name);
    if (used < length || strcmp(names + used - length, name) != 0)
        snprintf(names + used, NAMES_LENGTH - used, "%s%s", used ? ", " : "", name);
}

static conv_status prepare_route(const schedule *draft, int index, char names[NAMES_LENGTH],
                                 conv_error *error) {
    const route *way = &draft->routes[index];
    site *place = draft->place;
    if ((way->loads || way->finishes) && place->owner->prepare_steps)
        TRY(place->owner->prepare_steps(place->device, draft->laws[index].asked.precise, error));
    if (way->loads)
        add_name(names, "load");
    for (int t = 0; t < way->part_count; t++)
        for (int k = 0; k < way->parts[t].pass_count; k++) {
            slot *chosen = way->parts[t].passes[k].chosen;
            if (!slot_prepare(draft->plan, chosen))
                return FAIL(error, chosen->status, "%s", chosen->why);
            add_name(names, chosen->kernel.variant->name);
        }
    if (way->finishes)
        add_name(names, "finish");
    return CONV_OK;
}

conv_status schedule_prepare(schedule *draft, conv_error *error) {
    char names[NAMES_LENGTH] = "";
    for (int index = 0; index < draft->plan->link_count; index++)
        TRY(prepare_route(draft, index, names, error));
    size_t used = strlen(names);
    if (draft->failure)
        snprintf(names + used, sizeof names - used, "; %s would be faster, but %.200s",
                 draft->failure->kernel.variant->name, draft->failure->why);
    const variant *only = draft->plan->only_variant;
    if (only && !draft->has_only_variant)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s cannot serve here", only->name);
    draft->kernel_names = context_label(draft->plan->context, names);
    return draft->kernel_names ? CONV_OK : OUT_OF_MEMORY(error);
}
