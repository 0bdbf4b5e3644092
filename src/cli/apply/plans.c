#include "cli/apply/plans.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "cli/apply/weights.h"

typedef struct plan_entry {
    run_kind kind;
    calibration encoding;
    conv_plan *plan;
    struct plan_entry *next;
} plan_entry;

/* Most files need the plan that was asked for. Others are made when a file first needs them. */
typedef struct plan_cache {
    const recipe *steps;
    conv_context *context;
    int64_t runs;
    conv_plan *asked;
    pthread_mutex_t mutex;
    plan_entry *entries;
} plan_cache;

static conv_status make_plan(const plan_cache *cache, plan_entry *entry, conv_error *error) {
    const recipe *steps = cache->steps;
    const filter_chain *chain = &steps->chain;
    conv_plan_options options = steps->options;
    options.expected_runs = cache->runs;
    options.scale *= entry->encoding.scale;
    options.bias = entry->kind == RUN_VALUES ? options.bias + entry->encoding.offset : 0;
    if (entry->kind != RUN_VALUES && options.border == CONV_BORDER_CONSTANT)
        options.border_value = entry->kind == RUN_COVERAGE;
    if (steps->formula.text)
        return formula_plan(&steps->formula, cache->context, &options, &entry->plan, error);
    if (entry->kind != RUN_VARIANCES)
        return conv_plan_create_chain(cache->context, chain->filters, chain->count, &options,
                                      &entry->plan, error);

    options.scale = pow(options.scale / (options.normalize ? chain->infos[0].sum : 1), 2);
    options.normalize = false;
    options.missing = CONV_MISSING_AUTO;
    options.algorithm = CONV_ALGORITHM_AUTO;
    conv_filter *squared;
    TRY(weights_squared(chain->filters[0], &squared, error));
    conv_status status = conv_plan_create(cache->context, squared, &options, &entry->plan, error);
    conv_filter_destroy(squared);
    return status;
}

static conv_status find_plan(plan_cache *cache, run_kind kind, calibration encoding,
                             conv_plan **plan, conv_error *error) {
    plan_entry *entry = cache->entries;
    while (entry && !(entry->kind == kind && same_calibration(entry->encoding, encoding)))
        entry = entry->next;
    if (!entry) {
        entry = malloc(sizeof *entry);
        if (!entry)
            return OUT_OF_MEMORY(error);
        *entry = (plan_entry){kind, encoding, NULL, cache->entries};
        cache->entries = entry;
    }
    if (!entry->plan)
        TRY(make_plan(cache, entry, error));
    *plan = entry->plan;
    return CONV_OK;
}

static conv_status prepare(const operation *self, conv_context *context, int64_t runs,
                           void **prepared, conv_error *error) {
    plan_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return OUT_OF_MEMORY(error);
    *cache = (plan_cache){self->subject, context, runs, .mutex = PTHREAD_MUTEX_INITIALIZER};
    conv_status status = find_plan(cache, RUN_VALUES, self->encoding, &cache->asked, error);
    if (status == CONV_OK)
        *prepared = cache;
    else
        self->release(cache);
    return status;
}

static void release(void *prepared) {
    plan_cache *cache = prepared;
    while (cache->entries) {
        plan_entry *entry = cache->entries;
        cache->entries = entry->next;
        conv_plan_destroy(entry->plan);
        free(entry);
    }
    free(cache);
}

static conv_status resize(void *prepared, conv_array *shape, int64_t origin[3], conv_error *error) {
    return conv_plan_output(((plan_cache *)prepared)->asked, shape, origin, error);
}

static conv_status run(void *prepared, const volume *work, conv_report *report, conv_error *error) {
    plan_cache *cache = prepared;
    conv_plan *plan;
    pthread_mutex_lock(&cache->mutex);
    conv_status status = find_plan(cache, work->kind, work->encoding, &plan, error);
    pthread_mutex_unlock(&cache->mutex);
    TRY(status);
    conv_source sources[CONV_MAX_INPUTS] = {{work->in, work->read, work->user}};
    int count = cache->steps->formula.file_count;
    memcpy(sources + 1, work->side_inputs, (size_t)count * sizeof *sources);
    return conv_run_sources(plan, sources, 1 + count, &work->out, work->write, work->user, report,
                            error);
}

static void destroy(void *subject) {
    recipe *steps = subject;
    formula_release(&steps->formula);
    chain_release(&steps->chain);
    free(steps);
}

operation plans_operation(recipe *steps) {
    return (operation){.subject = steps,
                       .destroy = destroy,
                       .prepare = prepare,
                       .release = release,
                       .resize = resize,
                       .run = run};
}
