#include "gpu/design.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* CUDA takes a cap on registers in this form. Each quarter of a compute unit has 512 for a lane. */
static int resident_groups(int registers, int threads) {
    int64_t warps = registers ? 4 * (512 / registers) : 0;
    return (int)max64(warps / divide_up(threads, 32), 1);
}

void design_outline(design *made, const problem *task, int run, gpu_tiling tiles,
                    int registers) {
    const stencil *filter = &task->filter->trimmed;
    recipe *source = &made->source;
    made->task = task;
    made->tiles = tiles;
    recipe_define(source, "IN_TYPE", (int)task->in_type);
    recipe_define(source, "OUT_TYPE", (int)task->out_type);
    recipe_define(source, "CHANNELS", task->channels);
    recipe_define(source, "BORDER", (int)task->border);
    recipe_define(source, "ALPHA", (int)task->alpha);
    recipe_define(source, "ABSOLUTE", task->absolute);
    recipe_define(source, "MAY_CLAMP", task->may_clamp);
    recipe_define(source, "FILTER_WIDTH", filter->width);
    recipe_define(source, "FILTER_HEIGHT", filter->height);
    recipe_define(source, "ANCHOR_X", filter->anchor_x);
    recipe_define(source, "ANCHOR_Y", filter->anchor_y);
    recipe_define(source, "RUN", run);
    recipe_define(source, "THREADS", tiles.threads);
    recipe_define(source, "RESIDENT_GROUPS", resident_groups(registers, tiles.threads));
}

int design_halo(const problem *task, int run) {
    const stencil *filter = &task->filter->trimmed;
    int64_t left = filter->anchor_x, right = filter->width - 1 - left;
    return (int)(round_up(left * task->channels, run) + round_up(right * task->channels, run));
}

/* Scale and store; unpack and convert; round and pack; two limits and a count; a division. */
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

int64_t design_argument_bytes(const gpu *card) {
    return card->argument_bytes - (int64_t)(3 * sizeof(gpu_buffer) + sizeof(frame)) - VECTOR_BYTES;
}

const char *design_refusal(const device *where, design made) {
    const gpu *card = (const gpu *)where;
    if (made.refusal || (made.source.is_built_in && card->built_in_binary))
        return made.refusal;
    return card->why_no_compiler;
}

cost design_estimate(const device *where, design made, const band *work) {
    const gpu *card = (const gpu *)where;
    double slowdown = gpu_is_aligned(card, work) ? 1 : made.unaligned_slowdown;
    return (cost){.setup_ms = program_setup_ms(card, &made.source, made.code_size),
                  .run_ms =
                      slowdown * gpu_kernel_ms(card, work, made.tiles.instructions, made.passes)};
}

conv_status design_fill(gpu_kernel *made, conv_error *error) {
    designed_state *own = (designed_state *)made->state;
    design plan = ((const designed_code *)made->code)->designer(made->card, made->task);
    void *const *functions;
    TRY(gpu_program_for(made, &plan.source, &functions, error));
    own->tiles = plan.tiles;
    own->tiles.function = functions[0];
    if (plan.data_size == 0)
        return CONV_OK;
    void *data = calloc(plan.data_size, 1);
    if (!data)
        return OUT_OF_MEMORY(error);
    plan.write_data(&plan, data);
    if (plan.by_value) {
        own->value = (bytes){data, plan.data_size};
        return CONV_OK;
    }
    conv_status status = gpu_table_for(made, data, plan.data_size, &own->table, error);
    free(data);
    return status;
}

conv_status design_launch(const void *state, gpu_job *job, conv_error *error) {
    const designed_state *own = state;
    gpu_argument data = own->table ? GPU_BUFFER_ARGUMENT(own->table)
                                   : (gpu_argument){own->value.data, own->value.size};
    return gpu_launch_tiles(job, &own->tiles, &data, data.size > 0, error);
}

void design_clear(void *state) {
    free(((designed_state *)state)->value.data);
}
