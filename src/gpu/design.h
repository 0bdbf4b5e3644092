/* Variants that are one kernel, compiled for a kind of problem. Each gives a function that designs
 * the kernel, and the rest is here. Problems with the same spec share a program, and weights
 * travel as data, so new ones cost no build. The function runs several times for each plan: keep it
 * quick. */
#ifndef CONV_GPU_DESIGN_H
#define CONV_GPU_DESIGN_H

#include "gpu/costs.h"
#include "gpu/tuning.h"
#include "gpu/variant.h"

enum { MOST_TAP_BYTES = 3072 };

/* The samples in a row of a small output, and its rows, so that tiles can be made to fit. Each is
 * rounded up, lest every size be another build, and is 0 where it is large. It is a cost's
 * `layout`. */
typedef struct page_size {
    int row, height;
} page_size;

page_size design_page_size(const operands *operands);

/* Trades a group's threads across for threads down while its tile is twice as wide as the page and
 * wider than `least_width`, and then drops those below the page. A thread has `run` samples of a
 * row. */
gpu_shape design_narrow(gpu_shape shape, int run, page_size page, int least_width);

typedef struct design {
    const char *refusal;    /* when set, nothing else is */
    const problem *problem; /* set before all that follows */
    program_spec spec;
    gpu_tiling tiles;          /* without its function */
    double passes;             /* over the arrays in memory; a little over 1 */
    double unaligned_slowdown; /* unless gpu_is_aligned() */
    double code_size;          /* instructions to compile */

    /* The kernel's fifth argument: either these, as kernels/taps.h takes them, */
    char taps[MOST_TAP_BYTES];
    int tap_count;
    /* or so many bytes, themselves or by a pointer. */
    size_t data_size;
    bool by_value;
    void (*write_data)(const struct design *design, void *zeros);
} design;

#define REFUSED(why) ((struct design){.refusal = (why)})
#define NOT_REPRODUCIBLE REFUSED("it fuses and reorders the sum, so it is not reproducible")

/* What specialise() in kernels/samples.h needs. */
void design_define_format(program_spec *spec, const problem *problem, double ones_margin);

/* Sets the tiles, all but their `ones_margin`, and the defines that kernels/runs.h needs. */
void design_outline(design *design, int run, gpu_tiling tiles, int registers);

/* Each gives the filter more positions, of which those with a 0 cost the kernel nothing. */
void design_add_word(design *design, uint32_t word);
void design_add_weight(design *design, double weight);

/* A term's line along an axis, times `gain`, as long as the whole filter. Returns its taps. */
int design_add_line(design *design, const analysis *filter, int term_index, int axis, double gain);

/* The weight of such a line at a position of the whole filter. */
double design_line_weight(const analysis *filter, int term_index, int axis, int position);

/* The samples that a kernel reads on both sides of its tile, as LEFT + RIGHT in kernels/runs.h. */
int design_halo(const problem *problem, int run);

/* What loading and finishing add to a sample's instructions. */
double design_finishing(const problem *problem);

/* The reals in a row of local memory, as PITCH in kernels/tiles.h. */
int design_pitch(const problem *problem, int tile_width);

/* Whether the scale and the gain still fit a float when multiplied by a unit. */
bool design_can_use_unit(const problem *problem, double unit);

/* CUDA takes a cap on a thread's registers in this form. */
int design_resident_groups(int registers, int threads);

/* The local memory that a group may take. */
int64_t design_local_bytes(const gpu *gpu);
int64_t design_local_reals(const gpu *gpu, const problem *problem);

/* Data in the argument itself needs no upload, and on NVIDIA's GPUs is nearly as quick as literals.
 * Others get a table: Mesa 22.3 misreads an array in an argument. */
bool design_can_pass_by_value(const gpu *gpu, size_t size);

/* ---- Making a variant of a designer ---- */

typedef struct designed_method {
    gpu_method method;
    design (*designer)(const gpu *gpu, const problem *problem, page_size page);
} designed_method;

typedef struct designed_state {
    gpu_tiling tiles;
    gpu_buffer table;
    bytes value;
} designed_state;

const char *design_refusal(const device *device, const problem *problem, design design);
void design_passed_over(device *device, const kernel *kernel, double lost_ms);
cost design_estimate(const device *device, design design, const operands *operands);
conv_status design_prepare(gpu_kernel *kernel, conv_error *error);
conv_status design_launch(const void *state, gpu_dispatch *dispatch, conv_error *error);
void design_clear(void *state);

/* The other arguments set more members of the variant: its name and algorithm at least. */
#define DESIGNED_VARIANT(symbol, designer, ...)                                                    \
    static const char *designer##_refusal(const device *device, const problem *problem,            \
                                          const operands *operands) {                              \
        return design_refusal(device, problem,                                                     \
                              designer((const gpu *)device, problem, design_page_size(operands))); \
    }                                                                                              \
    static cost designer##_estimate(const device *device, const problem *problem,                  \
                                    const operands *operands) {                                    \
        return design_estimate(                                                                    \
            device, designer((const gpu *)device, problem, design_page_size(operands)), operands); \
    }                                                                                              \
    static const designed_method designer##_method = {                                             \
        {sizeof(designed_state), design_prepare, design_launch, design_clear}, designer};          \
    const variant symbol = {.refusal = designer##_refusal,                                         \
                            .estimate = designer##_estimate,                                       \
                            .prepare = gpu_prepare,                                                \
                            .release = gpu_release,                                                \
                            .passed_over = design_passed_over,                                     \
                            .method = &designer##_method,                                          \
                            __VA_ARGS__}

#endif
