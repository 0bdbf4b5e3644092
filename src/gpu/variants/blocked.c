/* Designs kernels/blocked.cl: `blocked` with kernels/float_taps.h, `packed` with packed_taps.h. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

/* Past these, the unrolled code outgrows the registers and the instruction cache. */
enum { MOST_PRODUCTS = 169, MOST_HALO_BYTES = 256, MOST_HEIGHT = 33 };

#define TOO_LARGE REFUSED("the filter is too large to unroll")

enum { FIRST_DOT_PRODUCT_ARCHITECTURE = 61, TAPS_PER_DOT_PRODUCT = 4 };

static bool is_small(const problem *problem, int taps_per_product) {
    return problem->filter->tap_count <= (int64_t)MOST_PRODUCTS * taps_per_product &&
           problem->filter->trimmed.height <= MOST_HEIGHT &&
           design_halo(problem, gpu_lanes(problem)) * gpu_real_bytes(problem) <= MOST_HALO_BYTES;
}

/* Each tap is a multiply or a dot product, as long as `product_cost` instructions. A thread makes
 * run x rows outputs, and loads those samples and their halo once. */
static void set_costs(design *design, gpu_shape shape, int terms, double product_cost) {
    const problem *problem = design->problem;
    const stencil *filter = &problem->filter->trimmed;
    const int products = design->tap_count, outputs = shape.run * shape.rows;
    const int loads =
        (shape.run + (filter->width - 1) * problem->channels) * (shape.rows + filter->height - 1);
    double load_cost =
        type_size(problem->in_type) >= 4 ? BLOCKED_FLOAT_LOAD_COST : BLOCKED_INTEGER_LOAD_COST;
    double multiplying = (1 + BLOCKED_CODE_SLOWDOWN * products) * products * product_cost;
    double loading = load_cost * loads / outputs;
    /* The loads above already include the one that finishing counts. */
    design->tiles.instructions = multiplying + loading + design_finishing(problem) - UNPACK_COST +
                                 BLOCKED_MAGNITUDE_COST * (terms - 1);
    design->unaligned_slowdown = BLOCKED_UNALIGNED;
    design->passes = BLOCKED_PASSES;
    design->code_size = BLOCKED_PRODUCT_CODE * outputs * products + BLOCKED_LOAD_CODE * loads;
}

/* Completes a design that has its files and taps. */
static design complete(design design, const gpu *gpu, gpu_family family, const problem *problem,
                       page_size page, double product_cost) {
    int products = design.tap_count,
        terms = problem->filter->magnitude ? problem->filter->term_count : 1;
    if (problem->reproducible)
        return NOT_REPRODUCIBLE;
    if (products > MOST_PRODUCTS)
        return TOO_LARGE;

    gpu_shape shape = gpu_shape_for(gpu, family, problem, products);
    shape.rows = (int)divide_up(shape.rows, terms);
    shape = design_narrow(shape, shape.run, page, 0);
    design.spec.functions[0] = "blocked";
    design_outline(&design, shape.run,
                   (gpu_tiling){.width = shape.across * shape.run,
                                .height = shape.down * shape.rows,
                                .threads = shape.across * shape.down,
                                .unit = family == PACKED ? problem->filter->unit : 0},
                   shape.registers);
    spec_define(&design.spec, "TERMS", terms);
    spec_define(&design.spec, "ROWS", shape.rows);
    spec_define(&design.spec, "ACROSS", shape.across);
    spec_define(&design.spec, "DOWN", shape.down);

    set_costs(&design, shape, terms, product_cost);
    return design;
}

static design design_blocked(const gpu *gpu, const problem *problem, page_size page) {
    const analysis *filter = problem->filter;
    int width = filter->trimmed.width, area = width * filter->trimmed.height;
    if (!is_small(problem, 1))
        return TOO_LARGE;
    if (filter->magnitude ? filter->term_count < 2 : !filter->trimmed.weights)
        return REFUSED("it takes drawn weights, or a magnitude of several terms");
    design design = {.problem = problem,
                     .tiles.ones_margin = ones_margin_by_weights(problem, LONGEST_RUN),
                     .spec.files = {runs_source, taps_source, float_taps_source, blocked_source}};
    for (int k = 0; k < area && !filter->magnitude; k++)
        design_add_weight(&design, stencil_weight(&filter->trimmed, k));
    for (int k = 0; k < area * filter->term_count && filter->magnitude; k++)
        design_add_weight(&design,
                          design_line_weight(filter, k / area, AXIS_X, k % width) *
                              design_line_weight(filter, k / area, AXIS_Y, k % area / width) *
                              design_line_weight(filter, k / area, AXIS_Z, 0));
    return complete(design, gpu, BLOCKED, problem, page, 1);
}

DESIGNED_VARIANT(gpu_blocked, design_blocked, .name = "blocked", .algorithm = CONV_ALGORITHM_DIRECT,
                 .serves = WITH_ALL_TYPES | WITH_MAGNITUDE | WITH_TERMS_ONLY);

static bool fit_bytes(const analysis *filter) {
    bool is_signed = filter->negative_sum < 0;
    for (int k = 0; filter->integers && k < filter->trimmed.width * filter->trimmed.height; k++)
        if (filter->integers[k] < INT8_MIN ||
            filter->integers[k] > (is_signed ? INT8_MAX : UINT8_MAX))
            return false;
    return filter->integers != NULL;
}

static design design_packed(const gpu *gpu, const problem *problem, page_size page) {
    const analysis *filter = problem->filter;
    const stencil *taps = &filter->trimmed;
    if (!is_small(problem, TAPS_PER_DOT_PRODUCT))
        return TOO_LARGE;
    if (problem->in_type != CONV_U8 || problem->alpha == ALPHA_WEIGHTED || !fit_bytes(filter) ||
        !design_can_use_unit(problem, filter->unit))
        return REFUSED("the samples or the weights do not fit 8 bits");
    design design = {.problem = problem,
                     .spec.files = {runs_source, taps_source, packed_taps_source, blocked_source}};
    for (int j = 0; j < taps->height; j++)
        for (int first = 0; first < taps->width; first += TAPS_PER_DOT_PRODUCT) {
            uint32_t word = 0;
            for (int i = first; i < min64(first + TAPS_PER_DOT_PRODUCT, taps->width); i++)
                word |= (uint32_t)(uint8_t)filter->integers[j * taps->width + i] << 8 * (i - first);
            design_add_word(&design, word);
        }
    spec_define(&design.spec, "SIGNED_WEIGHTS", filter->negative_sum < 0);
    double product_cost = gpu->architecture >= FIRST_DOT_PRODUCT_ARCHITECTURE
                              ? DOT_PRODUCT_COST
                              : EMULATED_DOT_PRODUCT_COST;
    return complete(design, gpu, PACKED, problem, page, product_cost);
}

DESIGNED_VARIANT(gpu_packed, design_packed, .name = "packed", .algorithm = CONV_ALGORITHM_DIRECT,
                 .serves = WITH_SIGNED | WITH_HALVES);
