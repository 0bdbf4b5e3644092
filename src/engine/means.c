#include "engine/means.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/fused.h"
#include "os/fork.h"

enum { LANES = 16, SAMPLES_PER_THREAD = 1 << 16 };

static int64_t kept_size(const array *mean, int axis) {
    return mean->strides[axis] != 0 ? mean->size[axis] : 1;
}

static int64_t means_count(const job *job) {
    int64_t count = 1;
    for (int axis = 0; axis < AXES; axis++)
        count *= kept_size(&job->out->part.samples, axis);
    return count;
}

conv_status means_begin(means *sums, const job *job, bool is_exact, conv_error *error) {
    *sums = (means){job, is_exact, job_has_missing(job), .count = means_count(job)};
    if (job->holder)
        return CONV_OK;
    sums->tallies = calloc((size_t)(sums->count * job->result_count), sizeof(tally));
    return sums->tallies ? CONV_OK : OUT_OF_MEMORY(error);
}

/* Side by side, so that the loop becomes vector code. */
#define DEFINE_SUM(name, type)                                                                     \
    static double name(const type *samples, int64_t count) {                                       \
        double lanes[LANES] = {0}, sum = 0;                                                        \
        int64_t done = 0;                                                                          \
        for (; done + LANES <= count; done += LANES)                                               \
            _Pragma("GCC unroll 16") for (int k = 0; k < LANES; k++) lanes[k] +=                   \
                samples[done + k];                                                                 \
        for (; done < count; done++)                                                               \
            sum += samples[done];                                                                  \
        for (int k = 0; k < LANES; k++)                                                            \
            sum += lanes[k];                                                                       \
        return sum;                                                                                \
    }
DEFINE_SUM(sum_of_floats, float)
DEFINE_SUM(sum_of_doubles, double)

static tally sum_of(const means *sums, const array *values, const char *first, int64_t count) {
    if (!sums->is_exact && values->pixel_stride == type_size(values->type)) {
        const double sum = values->type == CONV_F32 ? sum_of_floats((const void *)first, count)
                                                    : sum_of_doubles((const void *)first, count);
        if (!isnan(sum) || !sums->skips_missing)
            return (tally){sum, 0, (double)count};
    }
    tally total = {0};
    for (int64_t x = 0; x < count; x++) {
        const double sample = sample_load(first + x * values->pixel_stride, values->type, 0);
        if (isnan(sample) && sums->skips_missing)
            continue;
        if (sums->is_exact)
            total = tally_add(total, (tally){sample, 0, 1});
        else
            total = (tally){total.sum + sample, 0, total.count + 1};
    }
    return total;
}

typedef struct addition {
    means *sums;
    int result;
    const window *values;
    int parts;
} addition;

static void settle(tally *shared, tally *own) {
    if (!shared)
        return;
    global_lock();
    *shared = tally_add(*shared, *own);
    global_unlock();
    *own = (tally){0};
}

/* A run is what one row of one channel gives to one mean. */
static void add_runs(void *argument, int part) {
    const addition *task = argument;
    const array *values = &task->values->samples;
    const array *mean = &task->sums->job->out[task->result].part.samples;
    const int64_t length = kept_size(mean, AXIS_X) > 1 ? 1 : values->width;
    const int64_t runs = array_samples(values) / length;
    tally own = {0}, *current = NULL;
    for (int64_t run = runs * part / task->parts; run < runs * (part + 1) / task->parts; run++) {
        int64_t rest = run * length, offset = values->offset, index = 0, unit = 1;
        for (int axis = 0; axis < AXES; axis++) {
            const int64_t place = rest % values->size[axis];
            rest /= values->size[axis];
            offset += place * values->strides[axis];
            index += (task->values->first[axis] + place) % kept_size(mean, axis) * unit;
            unit *= kept_size(mean, axis);
        }
        tally *wanted = &task->sums->tallies[task->result * task->sums->count + index];
        if (wanted != current)
            settle(current, &own);
        current = wanted;
        own =
            tally_add(own, sum_of(task->sums, values, (const char *)values->base + offset, length));
    }
    settle(current, &own);
}

void means_add(means *sums, int result, const window *values, thread_pool *pool) {
    const int64_t useful = divide_up(array_samples(&values->samples), SAMPLES_PER_THREAD);
    addition task = {sums, result, values, (int)min64(useful, pool_threads(pool))};
    pool_run(pool, task.parts, add_runs, &task);
}

void means_end(means *sums) {
    for (int64_t k = 0; sums->tallies && k < sums->count * sums->job->result_count; k++) {
        const array *mean = &sums->job->out[k / sums->count].part.samples;
        int64_t rest = k % sums->count, offset = mean->offset;
        for (int axis = 0; axis < AXES; axis++) {
            offset += rest % kept_size(mean, axis) * mean->strides[axis];
            rest /= kept_size(mean, axis);
        }
        sample_store((char *)mean->base + offset, CONV_F64, 0, tally_mean(sums->tallies[k]));
    }
    free(sums->tallies);
}

/* ---- On a device. The tallies lie at the end of the workspace, after the parts. ---- */

static int64_t tally_bytes(const job *job) {
    return means_count(job) * job->result_count * (int64_t)sizeof(tally);
}

int64_t means_workspace(const job *job) {
    if (!job->is_mean || !job->holder)
        return 0;
    return (means_count(job) + MEANS_GROUPS) * (int64_t)sizeof(tally) + tally_bytes(job);
}

bool means_take_averages(const job *job, int axis) {
    return job->is_mean && job->holder && !job_has_missing(job) &&
           kept_size(&job->out->part.samples, axis) == 1;
}

static void step_over_averaged_rows(means_frame *frame, int axis) {
    assert(frame->kept[axis] == 1);
    frame->count = 1.0 / FUSED_ROWS_AT_ONCE;
    for (int each = 0; each < AXES; each++)
        frame->count *= frame->summed[each];
    frame->summed[axis] = (int)divide_up(frame->summed[axis], FUSED_ROWS_AT_ONCE);
    frame->values.strides[axis] *= FUSED_ROWS_AT_ONCE;
}

conv_status means_add_resident(const means *sums, int result, const window *values,
                               int averaged_axis, session *session, conv_error *error) {
    const array *mean = &sums->job->out[result].part.samples, *samples = &values->samples;
    int64_t unit = sizeof(tally);
    means_frame frame = {.values.offset = samples->offset,
                         .tallies.offset = session->workspace_bytes - tally_bytes(sums->job) +
                                           result * sums->count * unit,
                         .means.offset = mean->offset,
                         .parts_offset = session->workspace_bytes - means_workspace(sums->job),
                         .is_first = true,
                         .is_precise = samples->type == CONV_F64,
                         .is_exact = sums->is_exact,
                         .skips_missing = sums->skips_missing};
    for (int axis = 0; axis < AXES; axis++) {
        const bool is_kept = kept_size(mean, axis) > 1;
        const int64_t first = is_kept ? values->first[axis] : 0;
        frame.kept[axis] = is_kept ? (int)samples->size[axis] : 1;
        frame.summed[axis] = is_kept ? 1 : (int)samples->size[axis];
        frame.is_first &= is_kept || values->first[axis] == 0;
        frame.values.strides[axis] = samples->strides[axis];
        frame.means.offset += first * (frame.means.strides[axis] = mean->strides[axis]);
        frame.tallies.offset += first * (frame.tallies.strides[axis] = unit);
        unit *= kept_size(mean, axis);
    }
    if (averaged_axis != AXIS_X)
        step_over_averaged_rows(&frame, averaged_axis);
    return sums->job->holder->backend->memory->add_to_means(session, mean->base, frame, error);
}
