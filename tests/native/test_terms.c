/* Named filters keep their terms, and weights of low rank get them. */
#include "base/numbers.h"
#include <math.h>

#include "check.h"
#include "filter/analysis.h"
#include "filter/factor.h"
#include "filter/terms.h"
#include "random.h"

static conv_filter *parse(const char *description) {
    conv_filter *filter;
    CHECK_OK(conv_filter_parse(description, &filter, &error));
    return filter;
}

static void wide_filters_are_never_drawn(void) {
    static const struct {
        const char *name;
        int terms;
    } wide[] = {{"gaussian:500", 1},    {"gaussian:500,500,500", 1}, {"box:4097,4097,4097", 1},
                {"unsharp:500,1", 2},   {"highpass:500", 2},         {"dog:300,500", 2},
                {"log:500", 2},         {"log:100,100,100", 3},      {"gradient:500", 2},
                {"gabor:500,900,30", 2}};
    for (int i = 0; i < COUNT_OF(wide); i++) {
        conv_filter *filter = parse(wide[i].name);
        analysis facts;
        CHECK_OK(analysis_create(filter, false, false, &facts, &error));
        CHECK_THAT(!filter->weights && !facts.trimmed.weights && facts.term_count == wide[i].terms,
                   "%s", wide[i].name);
        analysis_release(&facts);
        conv_filter_destroy(filter);
    }
}

/* Its weights as a file of floats would hold them. Destroys `terms`. */
static conv_filter *drawn(conv_filter *terms, bool precise) {
    conv_filter *filter;
    const int *size = terms->size;
    CHECK_OK(filter_allocate(size[AXIS_X], size[AXIS_Y], size[AXIS_Z], 1, &filter, &error));
    conv_array weights = {.size = sizeof weights, .data = filter->weights};
    CHECK_OK(conv_filter_draw(terms, &weights, &error));
    for (int64_t k = 0; !precise && k < filter_volume(filter); k++)
        filter->weights[k] = (float)filter->weights[k];
    conv_filter_destroy(terms);
    return filter;
}

/* Any terms that are found must add up to the weights. Destroys the filter. */
static int rank_of(conv_filter *filter, bool precise) {
    CHECK_OK(filter_factor(filter, precise, &error));
    const int *size = filter->size;
    double miss = 0;
    for (int k = 0; filter->term_count && k < filter_volume(filter); k++) {
        double sum = 0;
        for (const term *part = filter->terms; part < filter->terms + filter->term_count; part++)
            sum += part->gain * part->lines[AXIS_X][k % size[AXIS_X]] *
                   part->lines[AXIS_Y][k / size[AXIS_X] % size[AXIS_Y]] *
                   part->lines[AXIS_Z][k / size[AXIS_X] / size[AXIS_Y]];
        miss += fabs(sum - filter->weights[k]);
    }
    CHECK(miss <= (precise ? 0.1 * PRECISE_ERROR_BOUND : WEIGHT_ERROR_BUDGET) *
                      filter_magnitude(filter, 0));
    int rank = filter->term_count;
    conv_filter_destroy(filter);
    return rank;
}

static void drawn_filters_get_their_terms_back(bool precise) {
    static const struct {
        const char *name;
        int rank;
    } known[] = {{"gaussian:3", 1},   {"gaussian:2,1,1.5", 1}, {"box:9,4", 1},
                 {"sobel-x", 1},      {"log:4.2", 2},          {"dog:3,5", 2},
                 {"unsharp:4,1", 2},  {"gabor:4,9,35,10", 2},  {"disk:15", 0},
                 {"motion:31,30", 0}, {"laplacian", 0}};
    for (int i = 0; i < COUNT_OF(known); i++) {
        int rank = rank_of(drawn(parse(known[i].name), precise), precise);
        CHECK_THAT(rank == known[i].rank, "%s has %d terms", known[i].name, rank);
    }
}

static conv_filter *random_terms(uint64_t *random, int rank) {
    conv_filter *filter;
    int size[] = {random_int(random, 20, 50), random_int(random, 20, 50), 1};
    CHECK_OK(filter_allocate_terms(size, rank, &filter, &error));
    for (int t = 0; t < rank; t++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            for (int i = 0; i < size[axis]; i++)
                filter->terms[t].lines[axis][i] = axis == AXIS_Z ? 1 : random_double(random, -1, 1);
    return filter;
}

static void random_weights_of_low_rank_get_terms(bool precise) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t random = seed;
        int rank = 1 + (int)(seed % CONV_MAX_TERMS);
        int found = rank_of(drawn(random_terms(&random, rank), precise), precise);
        CHECK_THAT(found == rank, "seed %d: %d terms, not %d", (int)seed, found, rank);

        conv_filter *noisy = drawn(random_terms(&random, rank), precise);
        for (int64_t k = 0; k < filter_volume(noisy); k++)
            noisy->weights[k] *= 1 + random_double(&random, -1, 1) * (precise ? 1e-11 : 1e-4);
        CHECK(rank_of(noisy, precise) == 0);
    }
}

/* Terms with a tap where the weights have none would spread a NaN too far. */
static void a_hole_in_the_weights_stays(void) {
    conv_filter *filter = drawn(parse("gaussian:3"), false);
    filter->weights[0] = 0;
    CHECK(rank_of(filter, false) == 0);
}

int main(void) {
    wide_filters_are_never_drawn();
    for (int precise = 0; precise <= 1; precise++) {
        drawn_filters_get_their_terms_back(precise);
        random_weights_of_low_rank_get_terms(precise);
    }
    a_hole_in_the_weights_stays();
    return EXIT_SUCCESS;
}
