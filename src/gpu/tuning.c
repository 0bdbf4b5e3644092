#include "gpu/tuning.h"

#include <math.h>

#include "base/numbers.h"
#include "gpu/costs.h"

static const shape_rule default_rules[] = {
    {BLOCKED, {0}, {.run = 4, .rows = 2, .across = 16, .down = 4}},
    {PACKED, {0}, {.run = 4, .rows = 2, .across = 16, .down = 4}},
    {TILED, {0}, {.run = 16, .rows = 1, .across = 4, .down = 16}},
    {SEPARABLE, {0}, {.run = 16, .rows = 4, .across = 64, .down = 2}},
    {TERMS, {0}, {.run = 16, .rows = 4, .across = 64, .down = 2}},
    {DENSE_VOLUME, {0}, {.rows = 1, .across = 16, .down = 8}},
    {SEPARABLE_VOLUME, {0}, {.run = 4, .rows = 1, .across = 16, .down = 16}},
    {0},
};

/* Measured on an H100. */
static const shape_rule nvidia_rules[] = {
    {BLOCKED,
     {.sample_size = 1, .channels = 1, .products = 9},
     {.run = 8, .rows = 6, .across = 32, .down = 4, .registers = 80}},
    {BLOCKED,
     {.sample_size = 1, .products = 9},
     {.run = 16, .rows = 2, .across = 32, .down = 4, .registers = 64}},
    {BLOCKED,
     {.sample_size = 1, .channels = 1, .products = 25},
     {.run = 8, .rows = 6, .across = 32, .down = 4, .registers = 96}},
    {BLOCKED,
     {.sample_size = 1, .products = 25},
     {.run = 16, .rows = 4, .across = 16, .down = 8, .registers = 96}},
    {BLOCKED,
     {.sample_size = 2, .products = 49},
     {.run = 8, .rows = 4, .across = 16, .down = 8, .registers = 64}},
    {BLOCKED, {.products = 9}, {.run = 4, .rows = 2, .across = 32, .down = 4, .registers = 64}},
    {BLOCKED, {.products = 25}, {.run = 4, .rows = 6, .across = 32, .down = 4, .registers = 80}},
    {BLOCKED,
     {.channels = 1, .products = 49},
     {.run = 4, .rows = 6, .across = 32, .down = 4, .registers = 80}},
    {BLOCKED,
     {.channels = 1, .products = 81},
     {.run = 4, .rows = 6, .across = 32, .down = 4, .registers = 96}},
    {BLOCKED, {.channels = 1}, {.run = 4, .rows = 4, .across = 16, .down = 8, .registers = 64}},
    {BLOCKED, {0}, {.run = 4, .rows = 6, .across = 32, .down = 4, .registers = 128}},
    {PACKED, {.products = 3}, {.run = 16, .rows = 4, .across = 16, .down = 8, .registers = 64}},
    {PACKED, {.products = 14}, {.run = 16, .rows = 4, .across = 16, .down = 8, .registers = 96}},
    {PACKED, {0}, {.run = 8, .rows = 4, .across = 16, .down = 8, .registers = 64}},
    {TILED, {.area = 9}, {.run = 32, .rows = 1, .across = 4, .down = 32, .registers = 80}},
    {TILED, {.area = 81}, {.run = 16, .rows = 1, .across = 8, .down = 16, .registers = 64}},
    {TILED, {.members = 1, .area = 64 * 64}, {.run = 32, .rows = 1, .across = 4, .down = 32}},
    {TILED, {.area = 32 * 32}, {.run = 32, .rows = 1, .across = 1, .down = 32}},
    {TILED, {0}, {.run = 16, .rows = 1, .across = 8, .down = 32}},
    {SEPARABLE,
     {.channels = 1, .height = 40},
     {.run = 24, .rows = 6, .across = 64, .down = 4, .registers = 80}},
    {SEPARABLE, {.height = 40}, {.run = 32, .rows = 8, .across = 64, .down = 2, .registers = 96}},
    {SEPARABLE, {0}, {.run = 16, .rows = 4, .across = 64, .down = 4, .registers = 64}},
    {TERMS,
     {.channels = 1, .height = 40},
     {.run = 24, .rows = 6, .across = 64, .down = 4, .registers = 80}},
    {TERMS, {0}, {.run = 16, .rows = 4, .across = 64, .down = 4, .registers = 64}},
    {DENSE_VOLUME, {.depth = 3}, {.rows = 2, .across = 32, .down = 4, .registers = 128}},
    {DENSE_VOLUME, {.depth = 5}, {.rows = 2, .across = 16, .down = 8, .registers = 128}},
    {DENSE_VOLUME, {0}, {.rows = 1, .across = 8, .down = 32, .registers = 128}},
    {SEPARABLE_VOLUME,
     {.depth = 9},
     {.run = 4, .rows = 2, .across = 16, .down = 8, .registers = 168}},
    {SEPARABLE_VOLUME,
     {.area = 17, .depth = 17},
     {.run = 4, .rows = 1, .across = 8, .down = 32, .registers = 128}},
    {SEPARABLE_VOLUME,
     {.depth = 17},
     {.run = 4, .rows = 1, .across = 16, .down = 32, .registers = 128}},
    {SEPARABLE_VOLUME, {0}, {.run = 4, .rows = 1, .across = 8, .down = 32}},
    {TENSOR_HALVES,
     {.channels = 1},
     {.run = 4, .rows = 4, .across = 32, .down = 4, .registers = 96}},
    {TENSOR_HALVES,
     {.channels = 3, .height = 20},
     {.run = 4, .rows = 4, .across = 32, .down = 4, .registers = 80}},
    {TENSOR_HALVES,
     {.height = 20},
     {.run = 4, .rows = 4, .across = 32, .down = 2, .registers = 128}},
    {TENSOR_HALVES, {0}, {.run = 4, .rows = 6, .across = 32, .down = 2, .registers = 160}},
    {TENSOR_BYTES,
     {.channels = 1, .products = 1},
     {.run = 4, .rows = 6, .across = 32, .down = 4, .registers = 96}},
    {TENSOR_BYTES,
     {.channels = 1, .products = 2},
     {.run = 4, .rows = 4, .across = 32, .down = 4, .registers = 96}},
    {TENSOR_BYTES,
     {.channels = 1},
     {.run = 4, .rows = 4, .across = 32, .down = 4, .registers = 168}},
    {TENSOR_BYTES,
     {.products = 1},
     {.run = 4, .rows = 8, .across = 32, .down = 1, .registers = 128}},
    {TENSOR_BYTES,
     {.products = 2},
     {.run = 4, .rows = 4, .across = 32, .down = 2, .registers = 96}},
    {TENSOR_BYTES, {0}, {.run = 4, .rows = 4, .across = 32, .down = 2, .registers = 168}},
    {0},
};

static const gpu_tuning any_device = {
    .lanes_per_unit = 32, .byte_cost = 16, .rules = default_rules};
static const gpu_tuning nvidia = {
    .lanes_per_unit = 128, .byte_cost = 20, .rules = nvidia_rules, .fallback = &any_device};

const gpu_tuning *gpu_tuning_for(const gpu *gpu) {
    return strstr(gpu->vendor, "NVIDIA") ? &nvidia : &any_device;
}

static bool is_within(int value, int most) {
    return most == 0 || value <= most;
}

static bool fits(const shape_key *key, const shape_key *most) {
    return is_within(key->sample_size, most->sample_size) &&
           is_within(key->channels, most->channels) && is_within(key->members, most->members) &&
           is_within(key->area, most->area) && is_within(key->height, most->height) &&
           is_within(key->depth, most->depth) && is_within(key->products, most->products);
}

static gpu_shape find_shape(const gpu_tuning *tuning, gpu_family family, const shape_key *key) {
    for (; tuning; tuning = tuning->fallback)
        for (const shape_rule *rule = tuning->rules; rule->family; rule++)
            if (rule->family == family && fits(key, &rule->most))
                return rule->shape;
    return (gpu_shape){.run = 4, .rows = 1, .across = 1, .down = 1};
}

gpu_shape gpu_shape_for(const gpu *gpu, gpu_family family, const problem *problem, int products) {
    const stencil *filter = &problem->filter->trimmed;
    shape_key key = {.sample_size =
                         (int)max64(type_size(problem->in_type), type_size(problem->out_type)),
                     .channels = problem->channels,
                     .members = (int)problem->filter->members,
                     .area = filter->width * filter->height,
                     .height = filter->height,
                     .depth = filter->depth,
                     .products = products};
    gpu_shape shape = find_shape(gpu->tuning, family, &key);
    /* Doubles keep the shape's bytes. A volume's `run` counts rows. */
    if (problem->in_type == CONV_F64 && family != SEPARABLE_VOLUME)
        shape.run /= 2;
    while (shape.across * shape.down > gpu->most_threads)
        *(shape.down > 1 ? &shape.down : &shape.across) /= 2;
    return shape;
}

bool gpu_is_reference(const gpu *gpu) {
    return gpu->tuning == &nvidia && strstr(gpu->base.name, REFERENCE_DEVICE);
}

gpu_rates gpu_nominal_rates(const gpu *gpu) {
    double floats = 1e3 * gpu->megahertz * gpu->compute_units * gpu->tuning->lanes_per_unit;
    double byte_cost = gpu_is_reference(gpu) ? REFERENCE_BYTE_COST : gpu->tuning->byte_cost;
    return (gpu_rates){floats / byte_cost, floats, floats / NOMINAL_DOUBLE_COST,
                       floats / NOMINAL_PRODUCT_COST};
}

double gpu_instructions_per_ms(const gpu *gpu, conv_type type) {
    return type == CONV_F64 ? gpu->rates.doubles : gpu->rates.floats;
}

double gpu_instruction_cost(const gpu *gpu, conv_type type) {
    return gpu->rates.floats / gpu_instructions_per_ms(gpu, type);
}

double gpu_product_cost(const gpu *gpu) {
    return gpu->rates.floats / gpu->rates.products / TENSOR_PRODUCT_OUTPUTS;
}

double gpu_launch_ms(const gpu *gpu, double instructions, double traffic) {
    /* Arithmetic and memory overlap, though not perfectly where the two are level: a 9x9 filter on
     * floats, where they are, takes 1.27 copies, or nearly the cube root of 2. */
    double summing = instructions / gpu->rates.floats, moving = traffic / gpu->rates.bytes;
    return LAUNCH_MS + cbrt(summing * summing * summing + moving * moving * moving);
}

double gpu_kernel_ms(const gpu *gpu, const operands *operands, double instructions, double passes) {
    double samples = (double)array_samples(&operands->out);
    return gpu_launch_ms(gpu, samples * instructions * gpu_instruction_cost(gpu, operands->in.type),
                         samples * passes *
                             (type_size(operands->in.type) + type_size(operands->out.type)));
}
