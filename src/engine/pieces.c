#include "engine/pieces.h"

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"

box box_of(const window *part) {
    box whole;
    for (int axis = 0; axis < AXES; axis++)
        whole.along[axis] = (span){part->first[axis], part->samples.size[axis]};
    return whole;
}

static span span_under(const conv_filter *filter, int axis, span outputs) {
    return (span){outputs.first - filter->anchor[axis], outputs.count + filter->size[axis] - 1};
}

span span_needed(const conv_filter *filter, int axis, conv_border border, span outputs,
                 int64_t extent) {
    span under = span_under(filter, axis, outputs);
    if (border == CONV_BORDER_WRAP)
        return under.count < extent ? under : (span){0, extent};
    int64_t first = under.first, end = under.first + under.count;
    if (border == CONV_BORDER_SYMMETRIC || border == CONV_BORDER_REFLECT101) {
        first = min64(first, 2 * extent - 1 - end);
        end = max64(end, 1 - under.first);
    }
    first = max64(first, 0);
    return (span){first, min64(end, extent) - first};
}

window window_crop(const window *whole, const box *part) {
    window cropped = *whole;
    for (int axis = 0; axis < AXES; axis++) {
        span wanted = part->along[axis];
        int64_t first = wanted.first - whole->first[axis];
        if (first < 0 || first + wanted.count > whole->samples.size[axis])
            continue;
        array_narrow(&cropped.samples, axis, first, wanted.count);
        cropped.first[axis] = wanted.first;
    }
    return cropped;
}

/* From a box of a stage's output to one of its input. */
static box step_back(const conv_plan *plan, const rules *law, box outputs, bool is_anywhere) {
    const stage *asked = &law->asked;
    /* A grown output does not repeat as its input does, so no part of it lies outside. */
    bool takes_all =
        asked->border == CONV_BORDER_WRAP && plan->options.mode == CONV_MODE_FULL && law->link > 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        span *along = &outputs.along[axis];
        int64_t extent = asked->extent[axis];
        /* A span that lies anywhere may be as long as the whole, and yet start before it. */
        bool is_cut =
            along->first != 0 || along->count < extent + link_growth(plan, law->link, axis);
        along->first += link_start(plan, law->link, axis);
        if (takes_all && asked->filter->size[axis] > 1) {
            *along = (span){0, extent};
        } else if (is_anywhere && is_cut) {
            *along = span_under(asked->filter, axis, *along);
            along->count = min64(along->count, extent);
        } else {
            *along = span_needed(asked->filter, axis, asked->border, *along, extent);
        }
    }
    return outputs;
}

window window_over(const array *like, box part) {
    window made = {.samples = *like};
    for (int axis = 0; axis < AXES; axis++) {
        made.first[axis] = part.along[axis].first;
        made.samples.size[axis] = part.along[axis].count;
    }
    return made;
}

static window take_end(const window *whole, const box *part, bool is_anywhere, bool copies,
                       workspace *space) {
    if (!copies && !is_anywhere)
        return window_crop(whole, part);
    window made = window_over(&whole->samples, *part);
    if (copies)
        made.samples = workspace_take(space, made.samples, is_planar(&whole->samples));
    return made;
}

static window take_between(const job *work, const rules *law, const box *part, workspace *space) {
    const array *in = &work->in.samples;
    window made = window_over(in, *part);
    made.samples.type = law->asked.in.type;
    made.samples.channels -= work->in_kind.alpha == CONV_ALPHA_MASK;
    made.samples = workspace_take(space, made.samples, is_planar(in) || made.samples.channels > 4);
    return made;
}

void piece_lay_out(const conv_plan *plan, const rules *laws, const job *work, piece_request request,
                   workspace *space, piece_map *map) {
    box part = request.piece;
    window result = take_end(&work->out, &part, request.is_anywhere, request.copies_out, space);
    for (int index = plan->link_count - 1; index >= 0; index--) {
        map->out[index] = result;
        for (int axis = 0; axis < FILTER_AXES; axis++)
            map->out[index].first[axis] += link_start(plan, index, axis);
        part = step_back(plan, &laws[index], part, request.is_anywhere);
        result = map->in[index] =
            index > 0 ? take_between(work, &laws[index], &part, space)
                      : take_end(&work->in, &part, request.is_anywhere, request.copies_in, space);
    }
}

/* A window that wraps round comes in several blocks. `done` counts through them, x fastest. */
conv_status window_gather(const window *from, const window *to, copy_fn *copy, void *user,
                          conv_error *error) {
    int64_t done[AXES] = {0};
    for (int axis = 0; axis < AXES && array_samples(&to->samples) > 0;) {
        window source = *from;
        array target = to->samples;
        for (axis = 0; axis < AXES; axis++) {
            int64_t size = from->samples.size[axis];
            int64_t first = border_fold(CONV_BORDER_WRAP,
                                        to->first[axis] + done[axis] - from->first[axis], size);
            int64_t count = min64(to->samples.size[axis] - done[axis], size - first);
            array_narrow(&source.samples, axis, first, count);
            array_narrow(&target, axis, done[axis], count);
            source.first[axis] += first;
        }
        TRY(copy(user, &source, &target, error));
        for (axis = 0; axis < AXES && (done[axis] += target.size[axis]) == to->samples.size[axis];
             axis++)
            done[axis] = 0;
    }
    return CONV_OK;
}
