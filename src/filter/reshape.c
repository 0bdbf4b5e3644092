/* Filters made from others by moving their weights. */
#include "base/error.h"
#include "base/numbers.h"
#include "filter/terms.h"

/* A filter of zeros of another size, with the same kinds of parts, gains and anchor. */
static conv_status allocate_like(const conv_filter *from, const int size[FILTER_AXES],
                                 conv_filter **filter, conv_error *error) {
    if (from->weights) {
        TRY(filter_allocate(size[AXIS_X], size[AXIS_Y], size[AXIS_Z], from->members, filter,
                            error));
        if (from->term_count > 0)
            TRY(filter_discard(filter, terms_allocate(*filter, from->term_count, error)));
    } else {
        TRY(filter_allocate_terms(size, from->term_count, filter, error));
    }
    conv_filter *made = *filter;
    memcpy(made->anchor, from->anchor, sizeof made->anchor);
    made->magnitude = from->magnitude;
    made->terms_are_blurs = from->terms_are_blurs;
    for (int t = 0; t < from->term_count; t++)
        made->terms[t].gain = from->terms[t].gain;
    return CONV_OK;
}

static void copy_values(const double *from, int64_t count, bool backwards, double *to) {
    if (!backwards)
        memcpy(to, from, (size_t)count * sizeof *to);
    for (int64_t k = 0; backwards && k < count; k++)
        to[k] = from[count - 1 - k];
}

conv_status filter_orient(const conv_filter *from, const int anchor[FILTER_AXES], bool flip,
                          conv_filter **filter, conv_error *error) {
    TRY(allocate_like(from, from->size, filter, error));
    conv_filter *made = *filter;
    int64_t volume = filter_volume(from);
    for (int64_t member = 0; from->weights && member < from->members; member++)
        copy_values(from->weights + member * volume, volume, flip, made->weights + member * volume);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int side = from->size[axis], place = anchor[axis] < 0 ? side / 2 : anchor[axis];
        made->anchor[axis] = flip ? side - 1 - place : place;
        for (int t = 0; t < from->term_count; t++)
            copy_values(from->terms[t].lines[axis], side, flip, made->terms[t].lines[axis]);
    }
    return CONV_OK;
}

conv_status filter_part(const conv_filter *from, int term_index, unsigned axes,
                        conv_filter **filter, conv_error *error) {
    static const double one = 1;
    const double *lines[FILTER_AXES] = {&one, &one, &one};
    int size[FILTER_AXES] = {1, 1, 1}, anchor[FILTER_AXES] = {0};
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (axes & 1u << axis) {
            const double *line = from->terms[term_index].lines[axis];
            place_range taps = line_span(line, from->size[axis], from->anchor[axis]);
            lines[axis] = line + taps.first;
            size[axis] = taps.count;
            anchor[axis] = from->anchor[axis] - taps.first;
        }
    TRY(filter_allocate_terms(size, 1, filter, error));
    conv_filter *made = *filter;
    memcpy(made->anchor, anchor, sizeof anchor);
    made->terms_are_blurs = from->terms_are_blurs;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        copy_values(lines[axis], size[axis], false, made->terms[0].lines[axis]);
    return CONV_OK;
}

/* The weights from one place to the next along an axis. */
static int64_t weight_stride(const conv_filter *filter, int axis) {
    int64_t stride = 1;
    while (axis-- > 0)
        stride *= filter->size[axis];
    return stride;
}

conv_status filter_swap(const conv_filter *from, int axis, int other, conv_filter **filter,
                        conv_error *error) {
    int source[FILTER_AXES] = {AXIS_X, AXIS_Y, AXIS_Z}, size[FILTER_AXES];
    int64_t strides[FILTER_AXES];
    source[axis] = other;
    source[other] = axis;
    for (int a = 0; a < FILTER_AXES; a++) {
        size[a] = from->size[source[a]];
        strides[a] = weight_stride(from, source[a]);
    }
    TRY(allocate_like(from, size, filter, error));
    conv_filter *made = *filter;
    for (int a = 0; a < FILTER_AXES; a++) {
        made->anchor[a] = from->anchor[source[a]];
        for (int t = 0; t < from->term_count; t++)
            copy_values(from->terms[t].lines[source[a]], size[a], false, made->terms[t].lines[a]);
    }
    double *next = made->weights;
    for (int64_t member = 0; next && member < from->members; member++)
        for (int k = 0; k < size[AXIS_Z]; k++)
            for (int j = 0; j < size[AXIS_Y]; j++)
                for (int i = 0; i < size[AXIS_X]; i++)
                    *next++ = from->weights[member * filter_volume(from) + k * strides[AXIS_Z] +
                                            j * strides[AXIS_Y] + i * strides[AXIS_X]];
    return CONV_OK;
}

/* Where the places along one axis go. Those outside `kept` join one inside it: the one a whole
 * number of periods away, or without a period the nearest. */
typedef struct folding {
    int side;
    place_range kept;
    int period;
} folding;

static folding plan_folding(int side, int anchor, int64_t whole_extent, conv_border border) {
    int extent = (int)min64(whole_extent, side);
    if (extent == 0)
        return (folding){side, {0, side}, 0};
    if (border == CONV_BORDER_EDGE || border == CONV_BORDER_CONSTANT) {
        int reach = border == CONV_BORDER_EDGE ? extent - 1 : extent;
        int first = (int)max64(anchor - reach, 0), last = (int)min64(anchor + reach, side - 1);
        return (folding){side, {first, last - first + 1}, 0};
    }
    int period = border == CONV_BORDER_WRAP        ? extent
                 : border == CONV_BORDER_SYMMETRIC ? 2 * extent
                                                   : (int)max64(2 * extent - 2, 1);
    int count = (int)min64(period, side);
    return (folding){side, {(int)max64(min64(anchor - count / 2, side - count), 0), count}, period};
}

/* Folds `lines` runs of places, each place being `stride` values, into zeros. Returns false if
 * values of both signs meet. */
static bool fold_values(const folding *fold, const double *from, int64_t lines, int64_t stride,
                        double *to) {
    for (int64_t line = 0; line < lines; line++)
        for (int i = 0; i < fold->side; i++) {
            int64_t place = i - fold->kept.first;
            place = fold->period ? (place % fold->period + fold->period) % fold->period
                                 : min64(max64(place, 0), fold->kept.count - 1);
            double *sums = to + (line * fold->kept.count + place) * stride;
            for (int64_t k = 0; k < stride; k++, from++) {
                if ((*from > 0 && sums[k] < 0) || (*from < 0 && sums[k] > 0))
                    return false;
                sums[k] += *from;
            }
        }
    return true;
}

/* Leaves `*filter` NULL where the axis stays as it is. */
static conv_status fold_axis(const conv_filter *from, int axis, const folding *fold,
                             conv_filter **filter, conv_error *error) {
    *filter = NULL;
    if (fold->kept.count == fold->side)
        return CONV_OK;
    int size[FILTER_AXES];
    memcpy(size, from->size, sizeof size);
    size[axis] = fold->kept.count;
    TRY(allocate_like(from, size, filter, error));
    conv_filter *made = *filter;
    made->anchor[axis] -= fold->kept.first;
    int64_t stride = weight_stride(from, axis);
    int64_t lines = filter_volume(from) * from->members / (stride * fold->side);
    bool folded = !from->weights || fold_values(fold, from->weights, lines, stride, made->weights);
    for (int t = 0; folded && t < from->term_count; t++)
        for (int a = 0; a < FILTER_AXES; a++)
            if (a == axis)
                folded = fold_values(fold, from->terms[t].lines[a], 1, 1, made->terms[t].lines[a]);
            else
                copy_values(from->terms[t].lines[a], size[a], false, made->terms[t].lines[a]);
    if (!folded) {
        conv_filter_destroy(made);
        *filter = NULL;
    }
    return CONV_OK;
}

conv_status filter_fold(const conv_filter *from, const int64_t extent[FILTER_AXES],
                        conv_border border, conv_filter **filter, conv_error *error) {
    *filter = NULL;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        folding fold = plan_folding(from->size[axis], from->anchor[axis], extent[axis], border);
        conv_filter *folded;
        TRY(filter_discard(filter,
                           fold_axis(*filter ? *filter : from, axis, &fold, &folded, error)));
        if (folded) {
            conv_filter_destroy(*filter);
            *filter = folded;
        }
    }
    return *filter ? CONV_OK : filter_orient(from, from->anchor, false, filter, error);
}

conv_status filter_member(const conv_filter *bank, int64_t member, conv_filter **filter,
                          conv_error *error) {
    const int *size = bank->size;
    int64_t volume = filter_volume(bank);
    TRY(filter_allocate(size[AXIS_X], size[AXIS_Y], size[AXIS_Z], 1, filter, error));
    memcpy((*filter)->weights, bank->weights + member * volume, (size_t)volume * sizeof(double));
    return CONV_OK;
}

conv_status filter_crop(const conv_filter *from, const place_range kept[FILTER_AXES],
                        conv_filter **filter, conv_error *error) {
    const place_range x = kept[AXIS_X], y = kept[AXIS_Y], z = kept[AXIS_Z];
    TRY(filter_allocate(x.count, y.count, z.count, 1, filter, error));
    double *to = (*filter)->weights;
    for (int64_t page = z.first; page < z.first + z.count; page++)
        for (int64_t row = y.first; row < y.first + y.count; row++, to += x.count)
            copy_values(from->weights + (page * from->size[AXIS_Y] + row) * from->size[AXIS_X] +
                            x.first,
                        x.count, false, to);
    return CONV_OK;
}
