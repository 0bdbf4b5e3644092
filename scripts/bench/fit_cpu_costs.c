/* Fits this machine's column of src/cpu/cost_table.h, and prints it. CONV_CPU chooses the level.
 *
 * It times seeded calls on one thread, each under every kernel that serves it. Then it changes one
 * cost at a time for as long as that brings the engine's prices nearer to those times, as ratios.
 * A slight pull towards the table keeps a cost that these calls say little about where it is. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/numbers.h"
#include "cpu/costs.h"
#include "cpu/cpu.h"
#include "engine/schedule.h"
#include "tests/native/check.h"
#include "tests/native/random.h"

enum { CALLS = 400, MOST_TIMINGS = 10 * CALLS, MOST_SAMPLES = 1 << 21, REPEATS = 5, ROUNDS = 10 };

#define LONGEST_MS 6.0 /* a kernel that is priced higher is not timed */
#define FIXED_MS 0.001 /* of a call, which no price includes */
#define MOST_SLOWDOWN 3.0
#define STEP 1.12
#define PULL 0.5 /* in timings */

static const char *const names[] = {
#define COST(name, ...) #name,
#include "cpu/cost_table.h"
#undef COST
};
enum { COSTS = COUNT_OF(names) };

typedef struct timing {
    conv_plan *plan;
    conv_array in, out;
    int call;
    double ms;
} timing;

static timing timings[MOST_TIMINGS];
static int timing_count;

/* Every factor of two is equally likely. */
static int64_t draw_between(uint64_t *seed, double low, double high) {
    return (int64_t)(low * pow(high / low, (double)random_int(seed, 0, 1000) / 1000));
}

static conv_filter *draw_filter(uint64_t *seed, bool is_3d) {
    enum { MOST_SIDE = 41 };
    enum { BOX, GAUSSIAN, GRADIENT, SOME_AXES, DENSE, DENSE_WHOLE, KINDS };
    const int kind = (int)random_int(seed, 0, KINDS - 1), longest = is_3d ? 21 : 301;
    const int side = (int)draw_between(seed, 3, kind < DENSE ? longest : is_3d ? 5 : MOST_SIDE);
    const int skipped = kind == SOME_AXES ? (int)random_int(seed, AXIS_X, AXIS_Y) : -1;
    const double sigma = side / 8.0;
    conv_filter *filter;
    char text[64];
    if (kind == BOX)
        snprintf(text, sizeof text, "box:%d,%d,%d", side, side, is_3d ? side : 1);
    else if (kind == GRADIENT && !is_3d)
        snprintf(text, sizeof text, "gradient:%g", fmax(sigma / 2, 0.5));
    else if (kind == GRADIENT)
        snprintf(text, sizeof text, "gradient:%g,%g,%g", sigma + 0.2, sigma + 0.2, sigma + 0.2);
    else
        snprintf(text, sizeof text, "gaussian:%g,%g,%g", (skipped != AXIS_X) * sigma,
                 (skipped != AXIS_Y) * sigma, is_3d * sigma);
    if (kind < DENSE) {
        CHECK_OK(conv_filter_parse(text, &filter, &error));
        return filter;
    }
    float weights[MOST_SIDE * MOST_SIDE];
    const int depth = is_3d ? side : 1, count = side * side * depth;
    for (int k = 0; k < count; k++)
        weights[k] = kind == DENSE ? (float)(random_int(seed, 1, 999)) / 500 / (float)count
                                   : (float)(random_int(seed, 1, 3)) / 64;
    const conv_array view = {sizeof view,    weights,        CONV_F32,      .items = 1,
                             .depth = depth, .height = side, .width = side, .channels = 1};
    CHECK_OK(conv_filter_from_array(&view, &filter, &error));
    return filter;
}

static conv_array draw_array(uint64_t *seed, bool is_3d) {
    static const conv_type types[] = {CONV_U8, CONV_U16, CONV_F32, CONV_F32, CONV_F64};
    conv_array drawn = {.size = sizeof drawn, .items = 1, .depth = 1};
    drawn.type = types[random_int(seed, 0, COUNT_OF(types) - 1)];
    drawn.channels = one_in(seed, 5) ? 3 : 1;
    int64_t rest = draw_between(seed, 5e3, MOST_SAMPLES) / drawn.channels;
    rest /= drawn.width = draw_between(seed, 3, fmin((double)rest / 9, is_3d ? 1024 : 4096));
    if (is_3d || one_in(seed, 4))
        rest /= drawn.depth = draw_between(seed, 2, (double)rest / 3);
    drawn.height = rest;
    return drawn;
}

static double thread_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static conv_status stop(void *user, const conv_progress *progress, conv_error *error) {
    (void)user, (void)progress, (void)error;
    return CONV_ERROR_DATA;
}

/* A slow kernel's first run is cut short. */
static void add_timings(conv_context *context, int call, void *in, void *out) {
    uint64_t seed = (uint64_t)call;
    const bool is_3d = one_in(&seed, 3);
    conv_filter *filter = draw_filter(&seed, is_3d);
    timing next = {.in = draw_array(&seed, is_3d), .call = call, .ms = INFINITY};
    next.out = next.in;
    next.in.data = in;
    next.out.data = out;
    if (filter->magnitude && next.in.type != CONV_F64)
        next.out.type = CONV_F32;
    conv_plan_options options = conv_plan_defaults();
    options.border = CONV_BORDER_SYMMETRIC;
    options.progress = stop;
    for (const variant *const *each = cpu_backend.variants; *each; each++) {
        if ((*each)->serves & WITH_STEP) /* without one, its price only keeps it out of the way */
            continue;
        CHECK_OK(conv_plan_create(context, filter, &options, &next.plan, &error));
        next.plan->only_variant = *each;
        if (conv_run_array(next.plan, &next.in, &next.out, NULL, NULL) == CONV_OK &&
            next.plan->schedules->run_ms < LONGEST_MS && timing_count < MOST_TIMINGS) {
            next.plan->options.progress = NULL;
            timings[timing_count++] = next;
        } else {
            conv_plan_destroy(next.plan);
        }
    }
    conv_filter_destroy(filter);
}

/* The repeats lie far apart, since other programs can only add time. */
static void time_all(void) {
    for (int repeat = 0; repeat < REPEATS; repeat++)
        for (timing *each = timings; each < timings + timing_count; each++)
            for (int run = 0; run < 2; run++) {
                const double start = thread_ms();
                CHECK_OK(conv_run_array(each->plan, &each->in, &each->out, NULL, &error));
                each->ms = fmin(each->ms, thread_ms() - start);
            }
}

/* The price of a kernel that is far from the fastest hardly matters. */
static void drop_slow_timings(void) {
    static double fastest[CALLS];
    for (const timing *each = timings; each < timings + timing_count; each++)
        if (fastest[each->call] == 0 || each->ms < fastest[each->call])
            fastest[each->call] = each->ms;
    int kept = 0;
    for (const timing *each = timings; each < timings + timing_count; each++)
        if (each->ms < MOST_SLOWDOWN * fastest[each->call])
            timings[kept++] = *each;
    timing_count = kept;
}

static double price_of(const timing *timed) {
    const schedule *old = timed->plan->schedules;
    schedule *made;
    CHECK_OK(schedule_create(timed->plan, &old->shape, old->handle, 1, &made, &error));
    const double ms = made->run_ms + FIXED_MS;
    schedule_destroy(made);
    return ms;
}

static double misfit(void) {
    double total = 0;
    for (const timing *each = timings; each < timings + timing_count; each++)
        total += pow(log(price_of(each) / each->ms), 2);
    return total;
}

static double loss(const double *costs, const double *first) {
    double total = misfit();
    for (int k = 0; k < COSTS; k++)
        total += PULL * pow(log(costs[k] / first[k]), 2);
    return total;
}

static void fit(double *costs, const double *first) {
    double best = loss(costs, first), step[COSTS];
    for (int k = 0; k < COSTS; k++)
        step[k] = STEP;
    for (int round = 0; round < ROUNDS; round++)
        for (int k = 0; k < COSTS; k++) {
            costs[k] *= step[k];
            const bool is_absurd = strstr(names[k], "_factor") && costs[k] < 1;
            const double changed = is_absurd ? INFINITY : loss(costs, first);
            if (changed >= best) {
                costs[k] /= step[k];
                step[k] = 1 / step[k];
            }
            best = fmin(best, changed);
        }
}

static void report(const char *title) {
    double lost = 0;
    int calls = 0;
    for (const timing *each = timings, *end = timings + timing_count; each < end; calls++) {
        double fastest = INFINITY, cheapest = INFINITY, chosen = 0;
        for (const int call = each->call; each < end && each->call == call; each++) {
            const double price = price_of(each);
            chosen = price < cheapest ? each->ms : chosen;
            cheapest = fmin(cheapest, price);
            fastest = fmin(fastest, each->ms);
        }
        lost += log(chosen / fastest);
    }
    printf("%s: %d prices are off by a factor of %.2f, and the cheapest kernel takes %.3f times as "
           "long as the fastest\n",
           title, timing_count, exp(sqrt(misfit() / timing_count)), exp(lost / calls));
}

int main(void) {
    conv_context_options options = conv_context_defaults();
    options.backend = "cpu";
    options.threads = 1;
    conv_context *context;
    CHECK_OK(conv_context_create(&options, &context, &error));
    static double in[MOST_SAMPLES], out[MOST_SAMPLES];
    memset(in, 0x42, sizeof in); /* an ordinary number in every type */
    for (int call = 0; call < CALLS; call++)
        add_timings(context, call, in, out);
    time_all();
    drop_slow_timings();

    const device *device = timings->plan->schedules->handle->device;
    double *costs = (double *)cpu_costs(device), first[COSTS];
    memcpy(first, costs, sizeof first);
    puts(device->name);
    report("The table");
    fit(costs, first);
    report("The fit");
    for (int k = 0; k < COSTS; k++)
        printf("%-24s %8.3g  (%.3g)\n", names[k], costs[k], first[k]);
    return EXIT_SUCCESS;
}
