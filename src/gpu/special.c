#include "gpu/special.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* Measured with NVRTC and NVIDIA's OpenCL; PoCL is alike. */
#define CACHED_BUILD_MS 1.0
#define EMPTY_BUILD_MS 100.0
#define BUILD_MS_PER_INSTRUCTION 0.2

typedef struct special {
    gpu_program program;
    gpu_tiling tiles;
    gpu_buffer table;
    double unit;
} special;

/* CUDA takes a cap on registers in this form. Each quarter of a compute unit has 512 for a lane. */
static int resident_groups(int registers, int threads) {
    int64_t warps = registers ? 4 * (512 / registers) : 0;
    return (int)max64(warps / divide_up(threads, 32), 1);
}

void design_outline(design *kernel_design, const problem *task, int run, gpu_tiling tiles,
                    int registers) {
    const stencil *filter = &task->filter->trimmed;
    recipe *steps = &kernel_design->steps;
    kernel_design->task = task;
    kernel_design->tiles = tiles;
    recipe_define(steps, "IN_TYPE", (int)task->in_type);
    recipe_define(steps, "OUT_TYPE", (int)task->out_type);
    recipe_define(steps, "CHANNELS", task->channels);
    recipe_define(steps, "BORDER", (int)task->border);
    recipe_define(steps, "ALPHA", (int)task->alpha);
    recipe_define(steps, "ABSOLUTE", task->absolute);
    recipe_define(steps, "MAY_CLAMP", task->may_clamp);
    recipe_define(steps, "FILTER_WIDTH", filter->width);
    recipe_define(steps, "FILTER_HEIGHT", filter->height);
    recipe_define(steps, "ANCHOR_X", filter->anchor_x);
    recipe_define(steps, "ANCHOR_Y", filter->anchor_y);
    recipe_define(steps, "RUN", run);
    recipe_define(steps, "THREADS", tiles.threads);
    recipe_define(steps, "RESIDENT_GROUPS", resident_groups(registers, tiles.threads));
}

int design_halo(const problem *task, int run) {
    const stencil *filter = &task->filter->trimmed;
    int64_t left = filter->anchor_x, right = filter->width - 1 - left;
    return (int)(round_up(left * task->channels, run) + round_up(right * task->channels, run));
}

double design_finishing(const problem *task) {
    return 2 + (task->in_type == CONV_F32 ? 0 : 3) + (task->out_type == CONV_F32 ? 0 : 2) +
           (task->may_clamp ? 4 : 0) + (task->alpha == ALPHA_WEIGHTED ? 10 : 0);
}

int design_pitch(const problem *task, int tile_width) {
    return ((tile_width + design_halo(task, TILE_RUN)) / TILE_RUN | 1) * TILE_RUN;
}

static bool is_normal_float(double value) {
    return value == 0 || (fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX);
}

bool design_can_use_unit(const problem *task, double unit) {
    return is_normal_float(unit * task->scale) && is_normal_float(unit * task->alpha_gain);
}

int64_t design_local_floats(const gpu *card) {
    /* More would leave room for too few groups. A driver may keep a few bytes for itself. */
    return (min64(card->local_bytes, 48 * KIB) - 256) / (int64_t)sizeof(float);
}

cost special_estimate(const device *where, design kernel_design, const band *rows) {
    const gpu *card = (const gpu *)where;
    double build_ms = EMPTY_BUILD_MS + BUILD_MS_PER_INSTRUCTION * kernel_design.code_size;
    bool unaligned = rows->in.memory == CONV_MEMORY_CUDA &&
                     !(gpu_is_aligned(&rows->in) && gpu_is_aligned(&rows->out));
    double slowdown = unaligned ? kernel_design.unaligned_slowdown : 1;
    return (cost){
        .setup_ms = recipe_is_cached(card, &kernel_design.steps) ? CACHED_BUILD_MS : build_ms,
        .run_ms =
            slowdown * gpu_kernel_ms(card, rows, kernel_design.instructions, kernel_design.passes)};
}

static conv_status fill(gpu *card, const void *subject, void *state, conv_error *error) {
    const design *kernel_design = subject;
    special *built = state;
    TRY(recipe_build(card, &kernel_design->steps, &built->program, error));
    built->tiles = kernel_design->tiles;
    built->tiles.function = built->program.functions[0];
    built->unit = kernel_design->unit ? kernel_design->unit : 1;
    if (!kernel_design->make_table)
        return CONV_OK;
    bytes table = kernel_design->make_table(kernel_design->task);
    conv_status status = table.data ? gpu_table(card, table.data, table.size, &built->table, error)
                                    : OUT_OF_MEMORY(error);
    free(table.data);
    return status;
}

static void clear(gpu *card, void *state) {
    special *built = state;
    gpu_free(card, &built->table);
    gpu_unload(card, &built->program);
}

static conv_status launch(gpu *card, const void *state, const gpu_band *rows, conv_error *error) {
    const special *built = state;
    gpu_band in_units = *rows;
    in_units.view.scale = (float)(rows->view.scale * built->unit);
    if (rows->view.alpha == RULE_BLURRED)
        in_units.view.alpha_gain = (float)(rows->view.alpha_gain * built->unit);
    return gpu_launch_tiles(card, &built->tiles, &in_units, &GPU_BUFFER_ARGUMENT(built->table),
                            built->table != NULL, error);
}

conv_status special_prepare(device *where, design kernel_design, void **prepared,
                            conv_error *error) {
    static const gpu_method method = {sizeof(special), fill, clear, launch};
    return gpu_prepare(where, &method, &kernel_design, prepared, error);
}
