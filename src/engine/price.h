/* Giving each correlation of a lowered graph its cheapest variant, and the graph its price. */
#ifndef CONV_ENGINE_PRICE_H
#define CONV_ENGINE_PRICE_H

#include "engine/kernel_cache.h"
#include "engine/workspace.h"

enum { MOST_PASSED_OVER = 8 };

/* The terms on which graphs compete. */
typedef struct price_terms {
    conv_plan *plan;
    const job *job;
    device_handle *handle;
    const device *device; /* the handle's, or one thread's */
    workspace space;
    const int64_t *tile_size;
    double runs; /* of a tile, that share the setup */
    int64_t kernel_memory;
} price_terms;

typedef struct price {
    int unserved;        /* correlations for which there is no variant */
    const char *refusal; /* from a variant of the algorithm asked for; or NULL */
    bool has_only_variant;
    double setup_ms, run_ms;
    double ideal_ms; /* of a run with the fastest variants, whatever their setup */
    const cached_kernel *fastest[MOST_PASSED_OVER]; /* those of them that are not prepared */
    const cached_kernel *failure; /* a kernel that could not be prepared, and would have won */
    struct heaviest {
        const cached_kernel *kernel; /* of the correlation that takes longest, or NULL */
        operands operands;
        double run_ms;
    } heaviest;
} price;

/* Why the variant cannot serve, or NULL. */
const char *price_refusal(const variant *candidate, const device *device, const problem *problem,
                          const operands *operands);

conv_status price_graph(const price_terms *terms, graph *lowered, price *result, conv_error *error);

#endif
