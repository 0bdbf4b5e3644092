#include "cpu/line.h"

#include <math.h>

#include "base/numbers.h"
#include "core/border.h"

offset_range line_range(const problem *problem, const operands *operands, int axis) {
    const stencil *whole = &problem->filter->trimmed;
    const int64_t length = operands->in.size[axis], anchor = stencil_anchor(whole, axis);
    const int64_t period = border_period(problem->border, length);
    offset_range range = {-anchor, stencil_side(whole, axis) - 1 - anchor, 0};
    if (period > 0 && period < offset_count(range))
        return (offset_range){-period / 2, period - 1 - period / 2, period};
    if (period == 0) {
        const int64_t first = operands->origin[axis], end = first + operands->out.size[axis];
        range.lowest = max64(range.lowest, min64(-end, 0));
        range.highest = min64(range.highest, max64(length - first, 0));
    }
    return range;
}

static int64_t offset_within(offset_range range, int64_t offset) {
    if (range.period > 0)
        return range.lowest + border_fold(CONV_BORDER_WRAP, offset - range.lowest, range.period);
    return min64(max64(offset, range.lowest), range.highest);
}

static line fold_line(const stencil *weights, int axis, offset_range range, bool on_differences,
                      line_tap *taps) {
    const int64_t slots = MOST_TAPS_PER_OFFSET * offset_count(range);
    memset(taps, 0, (size_t)slots * sizeof *taps);
    for (int64_t k = 0; k < stencil_side(weights, axis); k++) {
        const double weight = stencil_weight(weights, k);
        const int64_t offset = offset_within(range, k - stencil_anchor(weights, axis));
        line_tap *tap =
            &taps[MOST_TAPS_PER_OFFSET * (offset - range.lowest) + (weight < 0 && !on_differences)];
        *tap = (line_tap){offset, tap->weight + weight};
    }
    line made = {axis, taps, .on_differences = on_differences};
    for (int64_t k = 0; k < slots; k++)
        if (taps[k].weight != 0 && !(on_differences && taps[k].offset == 0))
            taps[made.count++] = taps[k];
    if (made.count > 0) {
        made.lowest = on_differences ? min64(taps->offset, 0) : taps->offset;
        made.highest = max64(taps[made.count - 1].offset, on_differences ? 0 : made.lowest);
    }
    return made;
}

/* What the line gives for ones. Its own rounded weights would not add up to that. */
static double level_gain_of(const product *term) {
    double sum = 0;
    for (int64_t k = 0; k < stencil_volume(&term->line_on_differences); k++)
        sum += stencil_weight(&term->line_on_differences, k);
    return -term->differences.leak * sum;
}

static void scale_line(line *scaled, double factor) {
    for (int k = 0; k < scaled->count && factor != 1; k++)
        scaled->taps[k].weight *= factor;
    scaled->level_gain *= factor;
}

/* Returns the gain that it takes out: a power of two, or a single tap's weight. */
static double normalise(line *scaled) {
    if (scaled->count == 1) {
        const double weight = scaled->taps->weight;
        scaled->taps->weight = 1;
        return weight;
    }
    double magnitude = 0;
    for (int k = 0; k < scaled->count; k++)
        magnitude += fabs(scaled->taps[k].weight);
    const double gain = isnormal(magnitude) ? ldexp(1, ilogb(magnitude)) : 1;
    scale_line(scaled, 1 / gain);
    return gain;
}

void line_order(const problem *problem, int term_index, int axes[FILTER_AXES]) {
    const product *term = &problem->filter->terms[term_index];
    int first = AXIS_Z;
    while (first > AXIS_X && stencil_volume(product_line(term, first)) == 1)
        first--;
    *axes++ = first = problem->on_differences ? term->differences.axis : first;
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--)
        if (axis != first)
            *axes++ = axis;
}

/* With the gain in the first pass, that neither overflows nor vanishes unless the result does. */
line_tap *lines_of_term(const problem *problem, int term_index,
                        const offset_range ranges[FILTER_AXES], line_tap *room,
                        line lines[FILTER_AXES]) {
    const product *term = &problem->filter->terms[term_index];
    int axes[FILTER_AXES];
    line_order(problem, term_index, axes);
    double gain = 1;
    for (int k = 0; k < FILTER_AXES; k++) {
        lines[k] = fold_line(product_line(term, axes[k]), axes[k], ranges[axes[k]],
                             problem->on_differences && k == 0, room);
        room += lines[k].count;
        gain *= k > 0 ? normalise(&lines[k]) : 1;
    }
    lines->level_gain = problem->on_differences ? level_gain_of(term) : 0;
    scale_line(lines, gain);
    return room;
}
