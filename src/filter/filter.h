/* A filter: its weights, the sum of products that they are, or both. */
#ifndef CONV_FILTER_FILTER_H
#define CONV_FILTER_FILTER_H

#include "base/axes.h"
#include "conv.h"

enum { LONGEST_NOTE = 319 };

/* The places from `first` along an axis. */
typedef struct place_range {
    int first, count;
} place_range;

/* The weight at (i, j, k) is gain * lines[AXIS_X][i] * lines[AXIS_Y][j] * lines[AXIS_Z][k]. */
typedef struct term {
    double gain;
    double *lines[FILTER_AXES]; /* each as long as the filter's side */
} term;

struct conv_filter {
    int size[FILTER_AXES], anchor[FILTER_AXES];
    int64_t members; /* over 1 for a bank, which has no terms */

    double *weights; /* by member, page and row; NULL for a filter that was born as terms */
    int term_count;  /* 0 where none are known */
    term terms[CONV_MAX_TERMS];
    bool magnitude;       /* the result is the hypot of the terms' results, not their sum */
    bool terms_are_blurs; /* each term without its gain is a blur, and skips missing data alone */

    /* What its name said. Filters made from it do not inherit these. */
    bool is_named, names_z, is_derivative;
    char note[LONGEST_NOTE + 1];

    /* A named formula has its reach as its size, and no weight but 0. */
    struct formula_call *formula;
    int result_count;

    _Atomic(float *) first_page; /* for conv_filter_weights() */
};

/* Weights of zero, anchored at the centre. A size past a limit is CONV_ERROR_ARGUMENT. */
conv_status filter_allocate(int64_t width, int64_t height, int64_t depth, int64_t members,
                            conv_filter **filter, conv_error *error);

conv_status filter_check_size(int64_t width, int64_t height, int64_t depth, conv_error *error);
conv_status filter_check_count(int64_t volume, int64_t members, conv_error *error);
conv_status filter_check_finite(const conv_filter *filter, conv_error *error);

/* A weight is held twice, by the filter and by a plan. */
enum { FILTER_BYTES_PER_WEIGHT = 2 * sizeof(double) };

/* Refuses to spend more than `memory` bytes on a filter, unless that is 0. */
conv_status filter_check_memory(int64_t bytes, int64_t memory, conv_error *error);

/* Also puts the anchor at the centre. */
void filter_set_size(conv_filter *filter, const int size[FILTER_AXES]);

void filter_add_note(conv_filter *filter, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns the status. Unless that is CONV_OK, first destroys the filter and sets it to NULL. */
conv_status filter_discard(conv_filter **filter, conv_status status);

/* The weights of one member. */
int64_t filter_volume(const conv_filter *filter);

int filter_longest_side(const conv_filter *filter);

/* How many are not 0. */
int64_t filter_count_taps(const double *weights, int64_t count);

/* A member's weights added up, and their magnitudes; for terms, an upper bound on the latter. */
double filter_sum(const conv_filter *filter, int64_t member);
double filter_magnitude(const conv_filter *filter, int64_t member);

/* Makes the weights of a filter without terms sum to 1. */
void filter_normalize(conv_filter *filter);

/* Whether it is no magnitude, and none of its weights or terms is negative. */
bool filter_is_positive(const conv_filter *filter);

/* Whether they have the same weights or terms, about the same anchor. */
bool filters_are_equal(const conv_filter *a, const conv_filter *b);

/* The functions below each make a new filter. */

/* With another anchor, where -1 is the centre; and turned about it on every axis if `flip`. */
conv_status filter_orient(const conv_filter *from, const int anchor[FILTER_AXES], bool flip,
                          conv_filter **filter, conv_error *error);

/* One filter of a bank. */
conv_status filter_member(const conv_filter *bank, int64_t member, conv_filter **filter,
                          conv_error *error);

/* A box of the weights, anchored at its centre. */
conv_status filter_crop(const conv_filter *from, const place_range kept[FILTER_AXES],
                        conv_filter **filter, conv_error *error);

/* One term's lines along the axes in `axes`, as bits, without its gain or its rim of zeros. */
conv_status filter_part(const conv_filter *from, int term_index, unsigned axes,
                        conv_filter **filter, conv_error *error);

conv_status filter_swap(const conv_filter *from, int axis, int other, conv_filter **filter,
                        conv_error *error);

/* Along each axis where `extent` is not 0, adds up the weights that meet the same sample in an
 * image of that extent, at every output inside it. The side is then at most 2 * extent + 1. It
 * leaves an axis alone where weights of both signs would meet. */
conv_status filter_fold(const conv_filter *from, const int64_t extent[FILTER_AXES],
                        conv_border border, conv_filter **filter, conv_error *error);

#endif
