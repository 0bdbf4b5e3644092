/* Giving each pass of a route its cheapest variant, and the route its price. */
#ifndef CONV_ENGINE_ROUTE_PRICE_H
#define CONV_ENGINE_ROUTE_PRICE_H

#include "engine/route/route.h"

typedef struct priced_route {
    route way;
    double setup_ms, run_ms;
    double ideal_ms; /* of a run with each pass's fastest variant */
    bool has_only_variant;
    const slot *failure; /* as in a contest */
    const char *refusal; /* from a variant of the algorithm asked for */
} priced_route;

/* Fills in all but `way`. CONV_ERROR_UNSUPPORTED, with no message, when a pass has no variant. */
conv_status route_price(const contest *race, const rules *law, const window *in, const window *out,
                        priced_route *offer, conv_error *error);

#endif
