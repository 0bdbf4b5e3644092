/* Launch shapes, for a vendor or by default; and times, from the device's rates. */
#ifndef CONV_GPU_TUNING_H
#define CONV_GPU_TUNING_H

#include "gpu/gpu.h"

typedef enum gpu_family {
    BLOCKED = 1,
    PACKED,
    TILED,
    SEPARABLE,
    TERMS,
    DENSE_VOLUME,
    SEPARABLE_VOLUME,
    TENSOR_BYTES,
    TENSOR_HALVES
} gpu_family;

/* Each kernel says what these mean for it. */
typedef struct gpu_shape {
    int run, rows;    /* the samples and rows of a thread */
    int across, down; /* the threads of a group */
    int registers;    /* a cap for each thread under CUDA, or 0 */
} gpu_shape;

/* What a shape is chosen by. In a rule these are upper limits, and 0 is none. */
typedef struct shape_key {
    int sample_size; /* the larger of the input's and the output's, in bytes */
    int channels, members;
    int area, height, depth; /* of the filter */
    int products; /* the multiplying instructions for a sample; on tensor cores, for one row */
} shape_key;

typedef struct shape_rule {
    gpu_family family;
    shape_key most;
    gpu_shape shape;
} shape_rule;

typedef struct gpu_tuning {
    int lanes_per_unit;      /* multiply-adds per clock in a compute unit */
    double byte_cost;        /* a guess at the multiply-adds that take as long as moving a byte */
    const shape_rule *rules; /* the first that fits wins; ends with an empty one */
    const struct gpu_tuning *fallback;
} gpu_tuning;

const gpu_tuning *gpu_tuning_for(const gpu *gpu);

/* Within the device's limit on a group's threads. */
gpu_shape gpu_shape_for(const gpu *gpu, gpu_family family, const problem *problem, int products);

/* Whether it is the device on which costs.h was fitted, and whose rates are a part of that fit. */
bool gpu_is_reference(const gpu *gpu);

/* A guess from its units and its clock, for a device that has not been measured. */
gpu_rates gpu_nominal_rates(const gpu *gpu);

/* What a matrix product costs for each of its outputs, in instructions. */
double gpu_product_cost(const gpu *gpu);

/* What an instruction on such samples costs, beside one on floats. */
double gpu_instruction_cost(const gpu *gpu, conv_type type);

/* Counting each lane's. */
double gpu_instructions_per_ms(const gpu *gpu, conv_type type);

/* The time of a launch that runs so many instructions and moves so many bytes. */
double gpu_launch_ms(const gpu *gpu, double instructions, double traffic);

/* The same from a kernel's instructions per output sample and its passes over the arrays. */
double gpu_kernel_ms(const gpu *gpu, const operands *operands, double instructions, double passes);

#endif
