#include "core/step.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/numbers.h"

/* Less work than this does not repay waking a thread. */
enum { SAMPLES_PER_THREAD = 1 << 14 };

/* The pixels of a transposed row whose cache lines can wait for the next row. */
enum { PANEL_WIDTH = 256 };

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

/* Whether neighbours down a column share a cache line. */
static bool is_transposed(const step_frame *frame) {
    for (int index = 0; index < STEP_OPERANDS; index++) {
        const int64_t *strides = frame->operands[index].strides;
        if (frame->size[AXIS_Y] > 1 && llabs(strides[AXIS_Y]) < llabs(strides[AXIS_X]))
            return true;
    }
    return false;
}

/* A thread has some rows, or of a transposed array some panels of columns. */
static void run_part(void *argument, int part) {
    shared_step *shared = argument;
    const pointwise *work = shared->work;
    const int64_t rows = work->frame.rows, width = work->frame.size[AXIS_X], parts = shared->parts;
    const int64_t panels = divide_up(width, PANEL_WIDTH);
    int64_t clamped = 0;
    if (panels < parts || !is_transposed(&work->frame))
        clamped = shared->rows(
            work, (step_area){rows * part / parts, rows * (part + 1) / parts, 0, width});
    else
        for (int64_t k = panels * part / parts; k < panels * (part + 1) / parts; k++)
            clamped += shared->rows(
                work, (step_area){0, rows, k * PANEL_WIDTH, min64((k + 1) * PANEL_WIDTH, width)});
    shared->clamped += clamped;
}

int64_t step_run(thread_pool *pool, const pointwise *work) {
    return step_run_with(work->precise ? step_rows_in_doubles : step_rows_in_floats, pool, work);
}

int64_t step_run_with(step_rows_fn *rows, thread_pool *pool, const pointwise *work) {
    const step_frame *frame = &work->frame;
    int64_t samples = frame->rows * frame->size[AXIS_X] * frame->size[AXIS_CHANNEL];
    int64_t useful = min64(divide_up(samples, SAMPLES_PER_THREAD), frame->rows);
    shared_step shared = {rows, work, (int)min64(useful, pool_threads(pool)), 0};
    pool_run(pool, shared.parts, run_part, &shared);
    return shared.clamped;
}
