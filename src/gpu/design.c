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

void design_define_format(recipe *source, const problem *problem) {
    recipe_define(source, "IN_TYPE", (int)problem->in_type);
    recipe_define(source, "OUT_TYPE", (int)problem->out_type);
    recipe_define(source, "CHANNELS", problem->channels);
    recipe_define(source, "BORDER", (int)problem->border);
    recipe_define(source, "ALPHA", (int)problem->alpha);
    recipe_define(source, "ABSOLUTE", problem->absolute);
    recipe_define(source, "MAY_CLAMP", problem->may_clamp);
}

void design_outline(design *made, const problem *problem, int run, gpu_tiling tiles,
                    int registers) {
    const stencil *filter = &problem->filter->trimmed;
    recipe *source = &made->source;
    made->problem = problem;
    made->tiles = tiles;
    made->tiles.resident_groups = resident_groups(registers, tiles.threads);
    design_define_format(source, problem);
    recipe_define(source, "FILTER_WIDTH", filter->width);
    recipe_define(source, "FILTER_HEIGHT", filter->height);
    recipe_define(source, "ANCHOR_X", filter->anchor_x);
    recipe_define(source, "ANCHOR_Y", filter->anchor_y);
    recipe_define(source, "RUN", run);
    recipe_define(source, "THREADS", tiles.threads);
    recipe_define(source, "RESIDENT_GROUPS", made->tiles.resident_groups);
}

/* Past the limits it only counts, and design_refusal() sees that. */
void design_add_word(design *made, uint32_t word) {
    unsigned place = (unsigned)made->source.place_count++;
    if (word != 0 && made->tap_count++ < MOST_UNROLLED_TAPS && place < MOST_PLACES) {
        made->taps[made->tap_count - 1] = word;
        made->source.tap_bits[place / 64] |= UINT64_C(1) << place % 64;
    }
}

void design_add_weight(design *made, float weight) {
    uint32_t word;
    memcpy(&word, &weight, sizeof word);
    design_add_word(made, weight != 0 ? word : 0);
}

float design_line_weight(const analysis *filter, int term_index, int axis, int place) {
    const product *part = &filter->terms[term_index];
    const stencil *line = axis == AXIS_X   ? &part->row
                          : axis == AXIS_Y ? &part->column
                                           : &part->pile;
    const stencil *whole = &filter->trimmed;
    int anchor = (int[]){whole->anchor_x, whole->anchor_y, whole->anchor_z}[axis];
    place += line->anchor_x + line->anchor_y + line->anchor_z - anchor;
    return place >= 0 && place < stencil_volume(line) ? line->weights[place] : 0;
}

int design_add_line(design *made, const analysis *filter, int term_index, int axis, float gain) {
    const stencil *whole = &filter->trimmed;
    int side = (int[]){whole->width, whole->height, whole->depth}[axis], before = made->tap_count;
    for (int place = 0; place < side; place++)
        design_add_weight(made, gain * design_line_weight(filter, term_index, axis, place));
    return made->tap_count - before;
}

int design_halo(const problem *problem, int run) {
    const stencil *filter = &problem->filter->trimmed;
    int64_t left = filter->anchor_x, right = filter->width - 1 - left;
    return (int)(round_up(left * problem->channels, run) +
                 round_up(right * problem->channels, run));
}

/* Scale and store; unpack and convert; round and pack; two limits and a count; a division. */
double design_finishing(const problem *problem) {
    return 2 + (problem->in_type == CONV_F32 ? 0 : 3) + (problem->out_type == CONV_F32 ? 0 : 2) +
           (problem->may_clamp ? 4 : 0) + (problem->alpha == ALPHA_WEIGHTED ? 10 : 0);
}

int design_pitch(const problem *problem, int tile_width) {
    return ((tile_width + design_halo(problem, TILE_RUN)) / TILE_RUN | 1) * TILE_RUN;
}

static bool is_normal_float(double value) {
    return value == 0 || (fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX);
}

bool design_can_use_unit(const problem *problem, double unit) {
    return is_normal_float(unit * problem->scale) && is_normal_float(unit * problem->alpha_gain);
}

int64_t design_local_floats(const gpu *card) {
    /* More would leave room for too few groups. A driver may keep a few bytes for itself. */
    return (min64(card->local_bytes, 48 * KIB) - 256) / (int64_t)sizeof(float);
}

bool design_can_pass_by_value(const gpu *card, size_t size) {
    size_t others = 3 * sizeof(gpu_buffer) + sizeof(frame) + VECTOR_BYTES;
    return card->architecture && (int64_t)(others + size) <= card->argument_bytes;
}

static void write_taps(const design *made, void *data) {
    memcpy(data, made->taps, made->data_size);
}

static const recipe *complete(const gpu *card, design *made) {
    if (!made->write_data) {
        made->write_data = write_taps;
        made->data_size = (size_t)max64(made->tap_count, 1) * sizeof *made->taps;
        made->by_value = design_can_pass_by_value(card, made->data_size);
    }
    recipe_define(&made->source, "TAPS_BY_VALUE",
                  made->by_value ? (int)(made->data_size / sizeof(float)) : 0);
    return &made->source;
}

const char *design_refusal(const device *device, design made) {
    if (made.tap_count > MOST_UNROLLED_TAPS || made.source.place_count > MOST_PLACES)
        return "the filter is too large to unroll";
    return made.refusal ? made.refusal : ((const gpu *)device)->why_no_compiler;
}

void design_passed_over(device *device, design made, double lost_ms) {
    program_missed((gpu *)device, complete((gpu *)device, &made), made.code_size, lost_ms);
}

cost design_estimate(const device *device, design made, const operands *operands) {
    const gpu *card = (const gpu *)device;
    double slowdown = gpu_is_aligned(card, operands) ? 1 : made.unaligned_slowdown;
    double instructions = made.tiles.instructions * gpu_tiling_waste(card, &made.tiles, operands);
    return (cost){.setup_ms = program_setup_ms(card, complete(card, &made), made.code_size),
                  .run_ms = slowdown * gpu_kernel_ms(card, operands, instructions, made.passes)};
}

conv_status design_fill(gpu_kernel *made, conv_error *error) {
    designed_state *own = (designed_state *)made->state;
    design plan = ((const designed_code *)made->code)->designer(made->card, made->problem);
    void *const *functions;
    TRY(gpu_program_for(made, complete(made->card, &plan), &functions, error));
    own->tiles = plan.tiles;
    own->tiles.function = functions[0];
    size_t size = plan.data_size;
    void *data = calloc(size, 1);
    if (!data)
        return OUT_OF_MEMORY(error);
    plan.write_data(&plan, data);
    if (plan.by_value) {
        own->value = (bytes){data, size};
        return CONV_OK;
    }
    conv_status status = gpu_table_for(made, data, size, &own->table, error);
    free(data);
    return status;
}

conv_status design_launch(const void *state, gpu_job *job, conv_error *error) {
    const designed_state *own = state;
    gpu_argument data = own->table ? GPU_BUFFER_ARGUMENT(own->table)
                                   : (gpu_argument){own->value.data, own->value.size};
    return gpu_launch_tiles(job, &own->tiles, &data, 1, error);
}

void design_clear(void *state) {
    free(((designed_state *)state)->value.data);
}
