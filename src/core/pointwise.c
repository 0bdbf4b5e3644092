#include "core/pointwise.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/numbers.h"

/* Less work than this does not repay waking a thread. */
enum { SAMPLES_PER_THREAD = 1 << 14 };

/* The pixels of a transposed row whose cache lines can wait for the next row. */
enum { STRIP_WIDTH = 256 };

_Static_assert(sizeof(pointwise_frame) + (MOST_VIEWS + 1) * sizeof(void *) <= 4096,
               "a kernel's arguments are too large for CUDA");

int pointwise_type(conv_type type) {
    int kind = type == CONV_BF16            ? BFLOAT_TYPE
               : type_is_float(type)        ? FLOAT_TYPE
               : facts_of(type)->lowest < 0 ? SIGNED_TYPE
                                            : UNSIGNED_TYPE;
    return kind + type_size(type);
}

void pointwise_begin(pointwise *work, const pointwise_program *program, const int64_t size[AXES]) {
    *work = (pointwise){
        .frame = {.program = *program, .rows = size[AXIS_Y] * size[AXIS_Z] * size[AXIS_ITEM]}};
    for (int axis = 0; axis < AXES; axis++)
        work->frame.size[axis] = (int)size[axis];
}

void pointwise_set_view(pointwise *work, int index, const array *view,
                        const int64_t origin[FILTER_AXES]) {
    pointwise_view *own = &work->frame.views[index];
    own->offset = view->offset;
    memcpy(own->strides, view->strides, sizeof own->strides);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        own->origin[axis] = (int)origin[axis];
        own->extent[axis] = (int)view->size[axis];
    }
    /* A kernel takes a buffer for every view, used or not. */
    for (int later = index; later < MOST_VIEWS; later++)
        work->bases[later] = view->base;
}

void pointwise_set_constant(pointwise *work, int index, double value) {
    if (work->frame.program.is_precise)
        memcpy(&work->frame.constants[index], &value, sizeof value);
    else
        memcpy(&work->frame.constants[index], &(float){(float)value}, sizeof(float));
}

void pointwise_merge_channels(pointwise *work, int view_count) {
    pointwise_frame *frame = &work->frame;
    const int width = frame->size[AXIS_X], channels = frame->size[AXIS_CHANNEL];
    if (channels == 1 || (int64_t)width * channels > INT32_MAX / 2)
        return;
    for (const pointwise_view *view = frame->views; view < frame->views + view_count; view++)
        if (view->strides[AXIS_X] != channels * view->strides[AXIS_CHANNEL] ||
            frame->program.formats[view - frame->views] & (UPSAMPLES | FOLDS) ||
            view->origin[AXIS_X] < 0 || view->origin[AXIS_X] + width > view->extent[AXIS_X])
            return;
    for (pointwise_view *view = frame->views; view < frame->views + view_count; view++) {
        view->offset += view->origin[AXIS_X] * view->strides[AXIS_X];
        view->strides[AXIS_X] = view->strides[AXIS_CHANNEL];
        view->origin[AXIS_X] = 0;
        view->extent[AXIS_X] = width * channels;
    }
    frame->size[AXIS_X] = width * channels;
    frame->size[AXIS_CHANNEL] = 1;
}

/* Whether in each array of the program, the next place along the axis follows a row's end. */
static bool rows_continue(const pointwise_frame *frame, int axis) {
    const int width = frame->size[AXIS_X];
    bool continues = (int64_t)width * frame->size[axis] <= INT32_MAX / 2;
    for (int k = 0; k < frame->program.instruction_count && continues; k++) {
        const unsigned instruction = frame->program.instructions[k];
        if (FIELD(instruction, FIELD_OPERATION) > OP_STORE)
            continue;
        const pointwise_view *view = &frame->views[FIELD(instruction, FIELD_A)];
        continues = view->strides[axis] == width * view->strides[AXIS_X] &&
                    !(frame->program.formats[view - frame->views] & (UPSAMPLES | FOLDS));
        for (int own = AXIS_X; own < FILTER_AXES; own++)
            continues &=
                view->origin[own] >= 0 && view->origin[own] + frame->size[own] <= view->extent[own];
    }
    return continues;
}

void pointwise_join_rows(pointwise_frame *frame) {
    for (int axis = AXIS_Y; axis < AXES; axis++) {
        if (axis == AXIS_CHANNEL || frame->size[axis] == 1 || !rows_continue(frame, axis))
            continue;
        frame->size[AXIS_X] *= frame->size[axis];
        frame->rows /= frame->size[axis];
        frame->size[axis] = 1;
        for (pointwise_view *view = frame->views; view < frame->views + MOST_VIEWS; view++) {
            view->offset += view->origin[AXIS_X] * view->strides[AXIS_X];
            view->origin[AXIS_X] = 0;
            view->extent[AXIS_X] = frame->size[AXIS_X];
        }
    }
}

typedef struct shared_work {
    pointwise_rows_fn *rows;
    const pointwise *work;
    int parts;
    atomic_int_fast64_t clamped;
} shared_work;

/* Whether neighbours down a column share a cache line. */
static bool is_transposed(const pointwise_frame *frame) {
    for (const pointwise_view *view = frame->views; view < frame->views + MOST_VIEWS; view++)
        if (frame->size[AXIS_Y] > 1 && llabs(view->strides[AXIS_Y]) < llabs(view->strides[AXIS_X]))
            return true;
    return false;
}

/* A thread has some rows; or some strips of columns, where rows are few or transposed. */
static void run_part(void *argument, int part) {
    shared_work *shared = argument;
    const pointwise *work = shared->work;
    const int64_t rows = work->frame.rows, width = work->frame.size[AXIS_X], parts = shared->parts;
    const int64_t strips = divide_up(width, STRIP_WIDTH);
    const int64_t left = strips * part / parts * STRIP_WIDTH;
    const int64_t right = min64(strips * (part + 1) / parts * STRIP_WIDTH, width);
    int64_t clamped = 0;
    if (strips >= parts && is_transposed(&work->frame))
        for (int64_t x = left; x < right; x += STRIP_WIDTH)
            clamped +=
                shared->rows(work, (pointwise_area){0, rows, x, min64(x + STRIP_WIDTH, right)});
    else if (rows < parts)
        clamped = shared->rows(work, (pointwise_area){0, rows, left, right});
    else
        clamped = shared->rows(
            work, (pointwise_area){rows * part / parts, rows * (part + 1) / parts, 0, width});
    shared->clamped += clamped;
}

int64_t pointwise_run(pointwise_rows_fn *rows, thread_pool *pool, const pointwise *work) {
    assert(work->frame.program.instruction_count > 0);
    pointwise joined;
    if (work->frame.size[AXIS_X] < STRIP_WIDTH && work->frame.rows > 1) {
        joined = *work;
        pointwise_join_rows(&joined.frame);
        work = &joined;
    }
    int64_t useful = divide_up(pointwise_samples(work), SAMPLES_PER_THREAD);
    shared_work shared = {rows, work, (int)min64(useful, pool_threads(pool)), 0};
    pool_run(pool, shared.parts, run_part, &shared);
    return shared.clamped;
}
