/* Turning operands into frames and grids. */
#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/tuning.h"
#include "gpu/variant.h"

/* A display's watchdog ends a launch after 2 seconds or more. This leaves room for an estimate that
 * is far out, and is still long enough to hide the gaps between launches. */
#define LONGEST_LAUNCH_MS 100.0

enum { USUAL_THREADS = 128, FEWEST_GROUPS_PER_UNIT = 8 };

/* A deeper tile could outlast a launch's time alone, and more rounds would only add halos. */
enum { DEEPEST_TILE = 1024, MOST_ROUNDS_TRIED = 8 };

_Static_assert((int)SAMPLE_U16 == CONV_U16 && (int)SAMPLE_F32 == CONV_F32 &&
                   (int)SAMPLE_I16 == CONV_I16 && (int)SAMPLE_F64 == CONV_F64 &&
                   (int)SAMPLE_F16 == CONV_F16 && (int)SAMPLE_BF16 == CONV_BF16,
               "types differ");
_Static_assert((int)FOLD_ZERO == CONV_BORDER_ZERO && (int)FOLD_SYMMETRIC == CONV_BORDER_SYMMETRIC &&
                   (int)FOLD_WRAP == CONV_BORDER_WRAP,
               "borders differ");
_Static_assert((int)RULE_KEPT == ALPHA_KEPT && (int)RULE_WEIGHTED == ALPHA_WEIGHTED,
               "alpha rules differ");

/* Has a low bit set if the address of column `x` in any row has. */
static int64_t address_bits(const gpu *gpu, const array *view, int64_t x) {
    int64_t base = gpu->api->buffers_are_addresses ? (int64_t)(uintptr_t)view->base : 0;
    return (base + view->offset + x * view->channels * type_size(view->type)) |
           (view->height > 1 ? view->stride : 0) | (view->depth > 1 ? view->page_stride : 0) |
           (view->items > 1 ? view->item_stride : 0);
}

bool gpu_is_aligned(const gpu *gpu, const operands *operands) {
    return (address_bits(gpu, &operands->in, operands->left) |
            address_bits(gpu, &operands->out, 0)) %
               VECTOR_BYTES ==
           0;
}

static int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

frame gpu_frame(const gpu *gpu, const problem *problem, const operands *operands) {
    const array *in = &operands->in, *out = &operands->out;
    return (frame){.in_offset = in->offset,
                   .in_stride = in->stride,
                   .in_page_stride = in->page_stride,
                   .in_item_stride = in->item_stride,
                   .out_offset = out->offset,
                   .out_stride = out->stride,
                   .out_page_stride = out->page_stride,
                   .out_item_stride = out->item_stride,
                   .in_width = (int)in->width,
                   .in_height = (int)in->height,
                   .in_depth = (int)in->depth,
                   .out_width = (int)out->width,
                   .out_height = (int)out->height,
                   .out_depth = (int)out->depth,
                   .pages = (int)array_pages(out),
                   .left = (int)operands->left,
                   .top = (int)operands->top,
                   .front = (int)operands->front,
                   .first_member = (int)operands_member(operands, 0),
                   .items_per_member = (int)min64(operands->items_per_member, INT32_MAX),
                   .aligned = gpu_is_aligned(gpu, operands),
                   .in_type = (int)problem->in_type,
                   .out_type = (int)problem->out_type,
                   .channels = problem->channels,
                   .border = (int)problem->border,
                   .alpha = (int)problem->alpha,
                   .absolute = problem->absolute,
                   .scale = (float)problem->scale,
                   .bias = (float)problem->bias,
                   .alpha_gain = problem->alpha_gain,
                   .opaque_margin = OPAQUE_MARGIN,
                   .precise_scale = bits_of(problem->scale),
                   .precise_bias = bits_of(problem->bias)};
}

typedef struct tiled_launch {
    const gpu_dispatch *dispatch;
    const gpu_tiling *tiles;
    const gpu_argument *extras;
    int extra_count;
    int64_t depth;
    double most_groups;
} tiled_launch;

static conv_status launch_whole(const tiled_launch *launch, const operands *part,
                                int64_t first_item, gpu_grid grid, conv_error *error) {
    const gpu_dispatch *dispatch = launch->dispatch;
    frame frame = gpu_frame(dispatch->gpu, dispatch->problem, part);
    frame.first_item = (int)first_item;
    frame.ones_margin = gpu_ones_margin(dispatch->problem, launch->tiles->ones_margin);
    frame.tile_depth = (int)launch->depth;
    if (launch->tiles->unit) {
        frame.scale = (float)(frame.scale * launch->tiles->unit);
        if (frame.alpha == RULE_BLURRED)
            frame.alpha_gain = (float)(frame.alpha_gain * launch->tiles->unit);
    }
    gpu_argument arguments[MOST_ARGUMENTS] = {
        GPU_BUFFER_ARGUMENT(part->in.base), GPU_BUFFER_ARGUMENT(part->out.base),
        GPU_BUFFER_ARGUMENT(dispatch->counters), GPU_ARGUMENT(frame)};
    int count = 4;
    for (int i = 0; i < launch->extra_count; i++)
        arguments[count++] = launch->extras[i];
    return dispatch->gpu->api->launch(dispatch->queue, launch->tiles->function, grid, arguments,
                                      count, error);
}

/* Splits the items between two of a bank's filters, if they have several. */
static void halve_items(const operands *whole, operands halves[2]) {
    int64_t items = whole->out.items, each = whole->items_per_member;
    int64_t first = each && items > each ? round_up(items / 2, each) : items / 2;
    for (int i = 0; i < 2; i++) {
        halves[i] = *whole;
        halves[i].in = array_slice(whole->in, AXIS_ITEM, i * first, i ? items - first : first);
        halves[i].out = array_slice(whole->out, AXIS_ITEM, i * first, i ? items - first : first);
    }
    halves[1].first_member = operands_member(whole, first);
}

/* The second half starts on a multiple of `multiple`. False if there is no such position. */
static bool halve(const operands *whole, int axis, int64_t multiple, operands halves[2]) {
    int64_t size = whole->out.size[axis], first = round_up(size / 2, multiple);
    halves[0] = operands_slice(*whole, axis, 0, first);
    halves[1] = operands_slice(*whole, axis, first, size - first);
    return size > multiple;
}

static gpu_grid grid_for(const gpu_tiling *tiles, int64_t depth, const array *out) {
    const int64_t down = divide_up(out->height, tiles->height);
    const int64_t deep = out->items * divide_up(out->depth, depth);
    if (tiles->runs_on)
        return (gpu_grid){divide_up(array_row_samples(out) * down * deep, tiles->width), 1, 1,
                          .threads = tiles->threads, .shared_bytes = tiles->shared_bytes};
    return (gpu_grid){divide_up(array_row_samples(out), tiles->width), down, deep, tiles->threads,
                      .shared_bytes = tiles->shared_bytes};
}

static int64_t group_count(gpu_grid grid) {
    return grid.across * grid.down * grid.deep;
}

/* Deep tiles repeat few pages, but they are few. The device runs them in rounds, so the best depth
 * just fills the last of those. */
static int64_t choose_depth(const gpu *gpu, const gpu_tiling *tiles, const array *out) {
    if (tiles->halo_pages == 0)
        return 1;
    const int64_t at_once = (int64_t)gpu->compute_units * tiles->resident_groups;
    const int64_t columns = group_count(grid_for(tiles, out->depth, out));
    int64_t best = 1, least_pages = INT64_MAX;
    for (int rounds = 1; rounds <= MOST_ROUNDS_TRIED; rounds++) {
        int64_t tiles_deep = max64(rounds * at_once / columns, divide_up(out->depth, DEEPEST_TILE));
        int64_t depth = divide_up(out->depth, tiles_deep);
        int64_t pages = divide_up(group_count(grid_for(tiles, depth, out)), at_once) *
                        (depth + tiles->halo_pages);
        best = pages < least_pages ? depth : best;
        least_pages = min64(pages, least_pages);
    }
    return best;
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the output */
static conv_status cover(const tiled_launch *launch, const operands *part, int64_t first_item,
                         conv_error *error) {
    const gpu_tiling *tiles = launch->tiles;
    gpu_grid grid = grid_for(tiles, launch->depth, &part->out);
    if (max64(grid.down, grid.deep) <= LONGEST_GRID_SIDE &&
        grid.across * grid.threads <= INT32_MAX && (double)group_count(grid) <= launch->most_groups)
        return launch_whole(launch, part, first_item, grid, error);
    operands halves[2];
    if (part->out.items > 1)
        halve_items(part, halves);
    else if (!halve(part, AXIS_Z, launch->depth, halves) &&
             !halve(part, AXIS_Y, tiles->height, halves) &&
             !halve(part, AXIS_X, VECTOR_BYTES, halves))
        return launch_whole(launch, part, first_item, grid, error);
    TRY(cover(launch, &halves[0], first_item, error));
    return cover(launch, &halves[1], first_item + part->out.items - halves[1].out.items, error);
}

conv_status gpu_launch_tiles(const gpu_dispatch *dispatch, const gpu_tiling *tiles,
                             const gpu_argument *extras, int extra_count, conv_error *error) {
    int64_t depth = choose_depth(dispatch->gpu, tiles, &dispatch->operands->out);
    double per_group = fmax(tiles->instructions, 1) * tiles->width * tiles->height * (double)depth;
    double longest_ms = dispatch->gpu->has_no_watchdog ? INFINITY : LONGEST_LAUNCH_MS;
    tiled_launch launch = {
        dispatch,
        tiles,
        extras,
        extra_count,
        depth,
        fmax(longest_ms * gpu_instructions_per_ms(dispatch->gpu, dispatch->problem->in_type) /
                 per_group,
             FEWEST_GROUPS_PER_UNIT * dispatch->gpu->compute_units)};
    return cover(&launch, dispatch->operands, 0, error);
}

double gpu_tiling_waste(const gpu *gpu, const gpu_tiling *tiles, const operands *operands) {
    gpu_grid grid = grid_for(tiles, choose_depth(gpu, tiles, &operands->out), &operands->out);
    double groups = (double)group_count(grid);
    double pages = (double)array_pages(&operands->out) / (double)grid.deep + tiles->halo_pages;
    return fmax(groups, gpu->compute_units) * tiles->width * tiles->height * pages /
           (double)array_samples(&operands->out);
}

int gpu_usual_threads(const gpu *gpu) {
    return (int)min64(USUAL_THREADS, gpu->most_threads);
}
