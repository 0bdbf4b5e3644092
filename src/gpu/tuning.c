#include "gpu/tuning.h"

#include <limits.h>
#include <math.h>

#include "base/numbers.h"
#include "core/image.h"

#define LAUNCH_MS 0.005

enum { ANY = INT_MAX };

static const shape_rule default_rules[] = {
    {BLOCKED, ANY, ANY, ANY, {4, 2, 16, 4, 0}},
    {PACKED, ANY, ANY, ANY, {4, 2, 16, 4, 0}},
    {TILED, ANY, ANY, ANY, {16, 1, 4, 16, 0}},
    {SEPARABLE, ANY, ANY, ANY, {16, 4, 64, 2, 0}},
    {0},
};

/* Measured on an H100. */
static const shape_rule nvidia_rules[] = {
    /* The load is the filter's taps. */
    {BLOCKED, 1, 1, 9, {8, 4, 32, 4, 64}},
    {BLOCKED, 1, ANY, 9, {16, 2, 32, 4, 64}},
    {BLOCKED, 1, ANY, 25, {16, 4, 16, 8, 96}},
    {BLOCKED, 2, ANY, 49, {8, 4, 16, 8, 64}},
    {BLOCKED, ANY, ANY, 9, {4, 2, 32, 4, 64}},
    {BLOCKED, ANY, ANY, 25, {4, 4, 32, 4, 64}},
    {BLOCKED, ANY, 1, 81, {4, 6, 32, 4, 64}},
    {BLOCKED, ANY, 1, ANY, {4, 4, 16, 8, 64}},
    {BLOCKED, ANY, ANY, ANY, {4, 8, 32, 4, 96}},
    /* Its dot products. */
    {PACKED, ANY, ANY, 14, {16, 4, 16, 8, 64}},
    {PACKED, ANY, ANY, ANY, {8, 4, 16, 8, 64}},
    /* Its area. */
    {TILED, ANY, ANY, 81, {16, 1, 8, 16, 64}},
    {TILED, ANY, ANY, 64 * 64, {32, 1, 4, 32, 0}},
    {TILED, ANY, ANY, ANY, {16, 1, 8, 32, 0}},
    /* Its height. */
    {SEPARABLE, ANY, ANY, 40, {32, 8, 64, 2, 96}},
    {SEPARABLE, ANY, ANY, ANY, {16, 4, 64, 4, 64}},
    {TENSOR_HALVES, ANY, 1, ANY, {4, 4, 32, 4, 96}},
    {TENSOR_HALVES, ANY, 3, 20, {4, 4, 32, 4, 80}},
    {TENSOR_HALVES, ANY, ANY, 20, {4, 4, 32, 2, 128}},
    {TENSOR_HALVES, ANY, ANY, ANY, {4, 6, 32, 2, 160}},
    /* The products for one of its rows. */
    {TENSOR_BYTES, ANY, 1, 1, {4, 6, 32, 4, 96}},
    {TENSOR_BYTES, ANY, 1, 2, {4, 4, 32, 4, 96}},
    {TENSOR_BYTES, ANY, 1, ANY, {4, 4, 32, 4, 168}},
    {TENSOR_BYTES, ANY, ANY, 1, {4, 8, 32, 1, 128}},
    {TENSOR_BYTES, ANY, ANY, 2, {4, 4, 32, 2, 96}},
    {TENSOR_BYTES, ANY, ANY, ANY, {4, 4, 32, 2, 168}},
    {0},
};

static const shape_rule no_rules[] = {{0}};

static const gpu_tuning any_device = {NULL, NULL, 32, 16, default_rules, NULL};
static const gpu_tuning nvidia = {"NVIDIA", NULL, 128, 20, nvidia_rules, &any_device};
static const gpu_tuning h100 = {"NVIDIA", "H100", 128, 11, no_rules, &nvidia};

const gpu_tuning *gpu_tuning_for(const gpu *card) {
    static const gpu_tuning *const table[] = {&h100, &nvidia};
    for (int i = 0; i < COUNT_OF(table); i++)
        if (strstr(card->vendor, table[i]->vendor) &&
            (!table[i]->device || strstr(card->base.name, table[i]->device)))
            return table[i];
    return &any_device;
}

static gpu_shape find_shape(const gpu_tuning *tuning, gpu_family family, const problem *task,
                            int load) {
    int64_t size = max64(type_size(task->in_type), type_size(task->out_type));
    for (; tuning; tuning = tuning->fallback)
        for (const shape_rule *rule = tuning->rules; rule->family; rule++)
            if (rule->family == family && size <= rule->most_sample_size &&
                task->channels <= rule->most_channels && load <= rule->most_load)
                return rule->shape;
    return (gpu_shape){4, 1, 1, 1, 0};
}

gpu_shape gpu_shape_for(const gpu *card, gpu_family family, const problem *task, int load) {
    gpu_shape shape = find_shape(card->tuning, family, task, load);
    while (shape.across * shape.down > card->most_threads)
        *(shape.down > 1 ? &shape.down : &shape.across) /= 2;
    return shape;
}

double gpu_kernel_ms(const gpu *card, const band *rows, double instructions, double passes) {
    const gpu_tuning *tuning = card->tuning;
    double multiplies_per_ms = 1e3 * card->megahertz * card->compute_units * tuning->lanes_per_unit;
    double traffic = passes * (type_size(rows->in.type) + type_size(rows->out.type));
    /* Arithmetic and memory overlap, though not perfectly where the two are level. */
    double steps = cbrt(pow(instructions, 3) + pow(traffic * tuning->multiplies_per_byte, 3));
    double samples = (double)image_row_samples(&rows->out) * (double)rows->out.height;
    return LAUNCH_MS + samples * steps / multiplies_per_ms;
}
