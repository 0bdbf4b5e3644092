#include "core/box.h"

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"

box box_of_size(const int64_t size[AXES]) {
    box made;
    for (int axis = 0; axis < AXES; axis++)
        made.along[axis] = (span){0, size[axis]};
    return made;
}

int64_t box_samples(const box *part) {
    int64_t samples = 1;
    for (int axis = 0; axis < AXES; axis++)
        samples *= part->along[axis].count;
    return samples;
}

box box_of(const window *part) {
    box whole;
    for (int axis = 0; axis < AXES; axis++)
        whole.along[axis] = (span){part->first[axis], part->samples.size[axis]};
    return whole;
}

window window_over(const array *like, const box *part) {
    window made = {.samples = *like};
    for (int axis = 0; axis < AXES; axis++) {
        made.first[axis] = part->along[axis].first;
        made.samples.size[axis] = part->along[axis].count;
    }
    return made;
}

window window_permute(const window *part, const int order[FILTER_AXES]) {
    window permuted = *part;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        permuted.first[axis] = part->first[order[axis]];
        permuted.samples.size[axis] = part->samples.size[order[axis]];
        permuted.samples.strides[axis] = part->samples.strides[order[axis]];
    }
    return permuted;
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

/* A window that wraps round comes in several blocks. `done` counts through them, x fastest. */
conv_status window_gather(const window *from, const window *to, window_copy_fn *copy, void *user,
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
