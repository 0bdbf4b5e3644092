/* Along y or z, the outputs whose taps meet no border are summed together, and each of the others
 * with offsets of its own. Along x, rows that meet the border are first copied with it, unless
 * they are short enough for simd/short_rows.h. */
#include "cpu/line_pass.h"

#include "base/numbers.h"
#include "core/border.h"

/* The middle of a row is read where it lies, if it has at least so many samples. */
enum { SHORTEST_MIDDLE = 8 * MOST_LANES };

reach reach_of(conv_border rule, int64_t input_length, int64_t origin, int64_t outputs,
               offset_range offsets, int32_t *border) {
    const int64_t first = origin + offsets.lowest, count = outputs + offset_count(offsets) - 1;
    reach made = {outputs,          offsets.lowest, .inside = count,
                  .border = border, .first = first, .length = count};
    if (rule == CONV_BORDER_WRAP && count < input_length)
        return made;
    made.before = min64(max64(-first, 0), count);
    made.after = min64(max64(first + count - input_length, 0), count - made.before);
    made.inside = count - made.before - made.after;
    border_list(rule, input_length, first, made.before, border);
    border_list(rule, input_length, first + count - made.after, made.after, border + made.before);

    made.first = made.inside > 0 ? first + made.before : max64(border[0], 0);
    int64_t last = made.first + max64(made.inside - 1, 0);
    for (int64_t k = 0; k < made.before + made.after && rule != CONV_BORDER_ZERO; k++) {
        made.first = min64(made.first, border[k]);
        last = max64(last, border[k]);
    }
    for (int64_t k = 0; k < made.before + made.after && rule != CONV_BORDER_ZERO; k++)
        border[k] -= (int32_t)made.first;
    made.length = last + 1 - made.first;
    made.first_inside = first + made.before - made.first;
    return made;
}

/* In the block, of the place at that offset from an output; or OUTSIDE. */
static inline int64_t index_of(const reach *places, int64_t output, int64_t offset) {
    const int64_t place = output + offset - places->lowest;
    if (place < places->before)
        return places->border[place];
    return place < places->before + places->inside ? places->first_inside + place - places->before
                                                   : places->border[place - places->inside];
}

typedef struct stretch {
    int64_t first, end;
} stretch;

/* The outputs whose taps meet no border. */
static stretch middle_of(const line *taps, const reach *places) {
    const int64_t start = places->lowest + places->before;
    const int64_t first = min64(max64(start - taps->lowest, 0), places->outputs);
    return (stretch){first,
                     max64(min64(start + places->inside - taps->highest, places->outputs), first)};
}

bool line_narrows(const line *taps, const reach *places, block *from) {
    if (taps->count != 1 || taps->taps->weight != 1 || taps->on_differences)
        return false;
    const stretch middle = middle_of(taps, places);
    if (middle.end - middle.first < places->outputs)
        return false;
    block_narrow(from, taps->axis, index_of(places, 0, taps->lowest), places->outputs);
    return true;
}

/* The taps of one output, in a block whose places lie `stride` bytes apart. */
static line_sums sums_at(const line_pass *pass, const line *taps, const reach *places,
                         int64_t output, int64_t stride, pass_ending ending) {
    const int64_t centre = taps->on_differences ? index_of(places, output, 0) : OUTSIDE;
    line_sums sums = {pass->tap_room,     0,
                      ending.adds,        centre != OUTSIDE,
                      centre * stride,    taps->level_gain,
                      ending.ones_margin, pass->ahead};
    for (const line_tap *tap = taps->taps; tap < taps->taps + taps->count; tap++) {
        const int64_t index = index_of(places, output, tap->offset);
        if (index == OUTSIDE)
            sums.level_gain -= tap->weight;
        else
            pass->tap_room[sums.count++] = (line_tap){index * stride, tap->weight};
    }
    return sums;
}

/* The same along a row that has its border, and starts at the first tap. */
static line_sums sums_along_padded(const line_pass *pass, const line *taps, int64_t stride,
                                   pass_ending ending) {
    for (int k = 0; k < taps->count; k++)
        pass->tap_room[k] =
            (line_tap){(taps->taps[k].offset - taps->lowest) * stride, taps->taps[k].weight};
    return (line_sums){
        pass->tap_room,         taps->count,      ending.adds,        taps->on_differences,
        -taps->lowest * stride, taps->level_gain, ending.ones_margin, pass->ahead};
}

/* For outputs whose taps lie alike. */
static void sum_in_place(const line_pass *pass, const line *taps, const reach *places,
                         const block *from, const block *whole, stretch outputs,
                         pass_ending ending) {
    if (outputs.first == outputs.end)
        return;
    const line_sums sums =
        sums_at(pass, taps, places, outputs.first, from->strides[taps->axis], ending);
    block to = *whole;
    block_narrow(&to, taps->axis, outputs.first, outputs.end - outputs.first);
    block_walk walk = walk_begin(from, &to, pass->channels, true);
    do
        pass->simd->sum_runs(&sums, &walk.current);
    while (walk_on(&walk));
}

/* Copies some places of each row. */
static void pad_rows(const line_pass *pass, const reach *places, stretch copied, runs rows) {
    const int64_t pixel = pass->channels * (int64_t)pass->simd->real_size;
    const int64_t ends[] = {places->before, places->before + places->inside, copied.end};
    for (int part = 0; part < COUNT_OF(ends); part++) {
        const int64_t count = min64(ends[part], copied.end) - copied.first;
        if (count <= 0)
            continue;
        runs piece = rows;
        piece.samples = count * pass->channels;
        if (part == 1) {
            piece.from += (places->first_inside + copied.first - places->before) * pixel;
            pass->simd->copy_runs(&piece);
        } else {
            pass->simd->pick_pixels(&piece,
                                    places->border + copied.first - (part ? places->inside : 0),
                                    pass->channels);
        }
        rows.to += count * pixel;
        copied.first += count;
    }
}

static void sum_padded(const line_pass *pass, const line *taps, const reach *places,
                       const block *from, const block *whole, stretch outputs, pass_ending ending) {
    if (outputs.first == outputs.end)
        return;
    const stretch copied = {outputs.first + taps->lowest - places->lowest,
                            outputs.end + taps->highest - places->lowest};
    const int64_t pixel = from->strides[AXIS_X], pitch = (copied.end - copied.first) * pixel;
    const int64_t batch = pass->row_room_bytes / pitch;
    const line_sums sums = sums_along_padded(pass, taps, pixel, ending);
    block to = *whole;
    block_narrow(&to, AXIS_X, outputs.first, outputs.end - outputs.first);
    block_walk walk = walk_begin(from, &to, pass->channels, false);
    do
        for (runs rows = walk.current; rows.count > 0; rows = runs_after(rows, batch)) {
            const int64_t count = min64(rows.count, batch);
            pad_rows(pass, places, copied,
                     (runs){rows.from, pass->row_room, rows.from_stride, pitch, count, 0});
            pass->simd->sum_runs(&sums, &(runs){pass->row_room, rows.to, pitch, rows.to_stride,
                                                count, rows.samples});
        }
    while (walk_on(&walk));
}

/* Returns whether the rows are short enough. */
static bool sum_short_rows(const line_pass *pass, const line *taps, const reach *places,
                           const block *from, const block *to, pass_ending ending) {
    const int channels = pass->channels;
    const int64_t count = places->outputs + taps->highest - taps->lowest;
    const int64_t in_samples = from->size[AXIS_X] * channels;
    if (!pass->simd->sum_short_rows ||
        max64(count * channels, taps->count) > MOST_SHORT_ROW_PLACES ||
        !short_rows_at_once(pass->simd->lanes, pass->has_zeros, in_samples,
                            places->outputs * channels))
        return false;
    int32_t pixels[MOST_SHORT_ROW_PLACES];
    for (int64_t k = 0; k < count; k++)
        pixels[k] = (int32_t)index_of(places, k, taps->lowest);
    const short_rows job = {sums_along_padded(pass, taps, channels, ending),
                            pixels,
                            (int)count,
                            channels,
                            (int)in_samples,
                            pass->has_zeros};
    block_walk walk = walk_begin(from, to, channels, false);
    pass->simd->sum_short_rows(&job, &walk);
    return true;
}

static void sum_along_rows(const line_pass *pass, const line *taps, const reach *places,
                           const block *from, const block *to, pass_ending ending) {
    if (sum_short_rows(pass, taps, places, from, to, ending))
        return;
    stretch middle = middle_of(taps, places);
    if (middle.end - middle.first < places->outputs) {
        const int64_t first = round_up(middle.first, pass->simd->lanes);
        const int64_t end =
            middle.end < places->outputs ? middle.end & -pass->simd->lanes : middle.end;
        middle = (end - first) * pass->channels >= SHORTEST_MIDDLE ? (stretch){first, end}
                                                                   : (stretch){0};
    }
    sum_padded(pass, taps, places, from, to, (stretch){0, middle.first}, ending);
    sum_in_place(pass, taps, places, from, to, middle, ending);
    sum_padded(pass, taps, places, from, to, (stretch){middle.end, places->outputs}, ending);
}

void line_pass_run(const line_pass *pass, const line *taps, const reach *places, const block *from,
                   const block *to, pass_ending ending) {
    if (taps->axis == AXIS_X) {
        sum_along_rows(pass, taps, places, from, to, ending);
        return;
    }
    const stretch middle = middle_of(taps, places);
    for (int64_t first = 0, end; first < places->outputs; first = end) {
        end = max64(first == middle.first ? middle.end : 0, first + 1);
        sum_in_place(pass, taps, places, from, to, (stretch){first, end}, ending);
    }
}
