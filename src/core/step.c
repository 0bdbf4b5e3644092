#include "core/step.h"

#include <stdatomic.h>

#include "base/numbers.h"

/* Less work than this does not repay waking a thread. */
enum { SAMPLES_PER_THREAD = 1 << 14 };

_Static_assert((int)STEP_AXES == AXES && STEP_OPERANDS - FIRST_SUM == CONV_MAX_TERMS,
               "twins differ");

void step_set_operand(pointwise *work, int index, const array *view) {
    operand *place = &work->frame.operands[index];
    int kind = type_is_float(view->type)          ? FLOAT_TYPE
               : facts_of(view->type)->lowest < 0 ? SIGNED_TYPE
                                                  : UNSIGNED_TYPE;
    place->type = kind + type_size(view->type);
    place->offset = view->offset;
    memcpy(place->strides, view->strides, sizeof place->strides);
    work->bases[index] = view->base;
}

pointwise step_begin(int kind, bool precise, const array *target) {
    pointwise work = {.precise = precise,
                      .frame = {.kind = kind, .rows = target->height * array_pages(target)}};
    memcpy(work.frame.size, target->size, sizeof work.frame.size);
    for (int index = 0; index < STEP_OPERANDS; index++)
        step_set_operand(&work, index, target);
    return work;
}

int64_t step_number(const pointwise *work, double value) {
    int64_t bits = 0;
    if (work->precise)
        memcpy(&bits, &value, sizeof value);
    else
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    return bits;
}

typedef struct shared_step {
    step_rows_fn *rows;
    const pointwise *work;
    int parts;
    atomic_int_fast64_t clamped;
} shared_step;

static void run_part(void *argument, int part) {
    shared_step *shared = argument;
    const pointwise *work = shared->work;
    int64_t first = work->frame.rows * part / shared->parts;
    int64_t count = work->frame.rows * (part + 1) / shared->parts - first;
    shared->clamped += shared->rows(work, first, count);
}

int64_t step_run(thread_pool *pool, const pointwise *work) {
    return step_run_with(work->precise ? step_rows_in_doubles : step_rows_in_floats, pool, work);
}

int64_t step_run_with(step_rows_fn *rows, thread_pool *pool, const pointwise *work) {
    const step_frame *frame = &work->frame;
    int64_t samples = frame->rows * frame->size[AXIS_X] * frame->size[AXIS_CHANNEL];
    int64_t useful = min64(divide_up(samples, SAMPLES_PER_THREAD), frame->rows);
    shared_step shared = {rows, work, (int)min64(useful, pool ? pool_threads(pool) : 1), 0};
    pool_run(pool, shared.parts, run_part, &shared);
    return shared.clamped;
}
