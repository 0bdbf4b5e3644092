/* A box over integers. Their sums are exact, so what leaves the box can be subtracted:
 *
 *     column[x] += in[y + height - 1][x] - in[y - 1][x]
 *     out[x]     = out[x - 1] + column[x + width - 1] - column[x - 1] */
#include "base/numbers.h"
#include "cpu/variants/box.h"

typedef struct buffers {
    int32_t *columns; /* of a padded row, after as many zeros as a sum reads before it */
    int64_t zero_count;
    char *loaded[2];
    char *sums; /* TILE_ROWS of them */
    int64_t stride;
    bool skips_border; /* whose columns' sums are then copied from the inside */
} buffers;

static buffers take_buffers(strip *strip) {
    const int64_t padded = strip_padded_samples(strip);
    const int64_t reach = (int64_t)strip->problem->filter->trimmed.width * strip->problem->channels;
    buffers taken = {.zero_count = round_up(reach, MOST_LANES) + MOST_LANES};
    taken.columns = strip_take_row(strip, taken.zero_count + padded);
    taken.loaded[0] = strip_take_row(strip, padded);
    taken.loaded[1] = strip_take_row(strip, padded);
    taken.sums = strip_take_spaced_rows(strip, TILE_ROWS, strip_samples(strip), &taken.stride);
    return taken;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

/* From the first sample that is summed down the columns. */
static const void *input_row(const strip *strip, const buffers *own, int64_t y, char *room) {
    const char *inside = own->skips_border ? strip_vectors_inside(strip, y) : NULL;
    if (inside)
        return inside;
    strip_load_raw(strip, y, 0, room);
    return room + own->skips_border * strip->before * strip->problem->channels *
                      type_size(strip->problem->in_type);
}

static void move_down(const strip *strip, const buffers *own, int64_t entering) {
    const problem *problem = strip->problem;
    const int64_t leaving = entering - problem->filter->trimmed.height;
    strip->simd->slide_columns(
        problem->in_type, input_row(strip, own, entering, own->loaded[0]),
        leaving < 0 ? NULL : input_row(strip, own, leaving, own->loaded[1]),
        own->skips_border ? strip->inside * problem->channels : strip_padded_samples(strip),
        own->columns + own->skips_border * strip->before * problem->channels);
}

static void filter(strip *strip, const void *prepared) {
    (void)prepared;
    const problem *problem = strip->problem;
    const stencil *box = &problem->filter->trimmed;
    buffers own = take_buffers(strip);
    own.skips_border = box->height > 1 && strip_holds_border(strip);
    memset(own.columns, 0,
           (size_t)(own.zero_count + strip_padded_samples(strip)) * sizeof *own.columns);
    own.columns += own.zero_count;
    const sliding_sums along = {
        own.columns,       strip_samples(strip),       box->width,
        problem->channels, (float)box_weight(problem), (float)box_divisor(problem)};
    for (int64_t y = 0; y < box->height - 1; y++)
        move_down(strip, &own, y);
    for (int64_t y = 0; y < strip->operands.out.height; y += TILE_ROWS) {
        const output_rows to = strip_output(strip, y, 0, AXIS_Y);
        for (int k = 0; k < to.rows; k++) {
            move_down(strip, &own, y + k + box->height - 1);
            if (own.skips_border)
                strip_fill_border(strip, own.columns);
            strip->simd->slide_along(&along, (float *)(own.sums + k * own.stride));
        }
        strip->clamped += strip->simd->store(own.sums, own.stride, &to);
    }
}

static const strip_method by_sliding = {
    .working_set = working_set_of_passing_rows, .reserve = reserve, .filter = filter};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = box_refusal(problem);
    if (why)
        return why;
    if (type_is_float(problem->in_type) || problem->alpha == ALPHA_WEIGHTED)
        return "it takes only integers";
    if ((double)stencil_volume(&problem->filter->trimmed) * type_full_scale(problem->in_type) >=
        INT32_MAX)
        return "its sums would overflow";
    return grid_refusal((grid_task){&by_sliding, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const level_costs *level = costs_of(level_of(device));
    const row_costs costs = {.per_input_row = level->sliding_column_fmas,
                             .per_wide_row =
                                 problem->filter->trimmed.width > 1 ? level->sliding_row_fmas : 0,
                             .row_starts = 1};
    return (cost){.run_ms = grid_ms((grid_task){&by_sliding, device, problem, operands, 0}, costs)};
}

const variant sliding_variant = {.name = "sliding box",
                                 .algorithm = CONV_ALGORITHM_SEPARABLE,
                                 .serves = WITH_TERMS_ONLY | WITH_SIGNED,
                                 .refusal = refusal,
                                 .estimate = estimate,
                                 .method = &by_sliding};
