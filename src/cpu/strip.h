/* A strip: the box of output that one thread filters in one go, small enough for the rows under the
 * filter to stay in the cache. Borders, types and alpha end here: the algorithms see rows of reals,
 * which are floats or doubles as the problem's arithmetic is. */
#ifndef CONV_CPU_STRIP_H
#define CONV_CPU_STRIP_H

#include "core/operands.h"
#include "cpu/level.h"

/* Hands out a thread's working memory. Without `memory` it only adds up the sizes. */
typedef struct arena {
    char *memory;
    int64_t used;
} arena;

void *arena_take(arena *scratch, int64_t count, size_t size);

typedef struct strip {
    const problem *problem;
    const simd_level *simd;
    int64_t layout;    /* the kernel's */
    operands operands; /* `out` is the strip. One item, and under a 2-D filter one page. */
    int64_t member;    /* of a bank */
    bool prefetches;   /* the operands are too large for the core's own cache */
    bool is_huge;      /* their output is too large for any */
    watch watch;       /* a method whose time grows with the filter asks it, and may leave off */
    arena scratch;

    int lead;     /* the samples before the first whole vector of each output row */
    bool streams; /* the output passes the cache by, which saves reading it first */

    /* A loaded row's pixels: left of the image, in it from `first_inside`, and right of it. */
    int64_t before, inside, after, first_inside;
    int32_t *border_columns; /* the column behind each one that is outside */
    int64_t clamped;
} strip;

/* Call once the fields up to `scratch` are set. */
void strip_begin(strip *strip);

static inline int64_t strip_samples(const strip *strip) {
    return strip->operands.out.width * strip->problem->channels;
}

/* The samples of a loaded row: the strip's own and those that the filter reaches beside it. */
static inline int64_t strip_padded_samples(const strip *strip) {
    return (strip->before + strip->inside + strip->after) * strip->problem->channels;
}

static inline int64_t strip_input_rows(const strip *strip) {
    return strip->operands.out.height + strip->problem->filter->trimmed.height - 1;
}

/* A strip that is good only for loading `count` of this one's padded pixels, from `first`. */
strip strip_columns_of(const strip *strip, int64_t first, int64_t count);

/* Whether each pixel of the border is a zero or one of the strip's `inside`. If so, a row of reals
 * that has only its inside can be completed. */
bool strip_holds_border(const strip *strip);
void strip_fill_border(const strip *strip, void *row);

/* Sets `lead` and `streams`, where they pay. Call it before taking led rows. */
void strip_align(strip *strip);

/* A scratch row for `samples` reals, with room for a tile and a vector that overhang its end. */
void *strip_take_row(strip *strip, int64_t samples);

/* The first of `count` such rows, which lie `*stride` bytes apart. */
char *strip_take_spaced_rows(strip *strip, int64_t count, int64_t samples, int64_t *stride);

/* A table of them. */
void **strip_take_rows(strip *strip, int count, int64_t samples);

/* The same, with a vector starting `lead` samples into each. */
void **strip_take_led_rows(strip *strip, int count, int64_t samples);

/* Loads an input row. Row 0 of page 0 lies under the filter's first row and page at the strip's
 * first output. */
void strip_load(const strip *strip, int64_t y, int64_t z, void *row);

/* Whether the image's samples need no change. */
static inline bool strip_may_lie_in_place(const strip *strip) {
    return type_is_float(strip->problem->in_type) && strip->problem->alpha != ALPHA_WEIGHTED;
}

/* The `inside` of that row where it lies in the image; or NULL in a border of zeros. */
const void *strip_inside(const strip *strip, int64_t y, int64_t z);

/* The same under a 2-D filter, but NULL too unless it may be read in whole vectors. */
const void *strip_vectors_inside(const strip *strip, int64_t y);

/* The same, but NULL too if it needs some change. */
const void *strip_inside_in_place(const strip *strip, int64_t y, int64_t z);

/* The same for a whole row, which has no border. */
const void *strip_row_in_place(const strip *strip, int64_t y, int64_t z);

/* The same for the strip's own width from padded pixel `x`, if tiles may overhang its end. */
const void *strip_tiles_in_place(const strip *strip, int64_t x, int64_t y, int64_t z);

/* A row with its border, but still in the input's type. */
void strip_load_raw(const strip *strip, int64_t y, int64_t z, void *row);

/* The same for 8-bit samples, as widen_to_pairs() gives them. */
void strip_load_pairs(const strip *strip, int64_t y, int64_t z, void *row);

/* Finishes sums as the reference does, but for ones.h, into row `y` of the strip's page `z`.
 */
void strip_store(strip *strip, int64_t y, int64_t z, const void *sums);

/* Start fetching what strip_load() will read, or strip_store() write, for that row. */
void strip_prefetch_input(const strip *strip, int64_t y, int64_t z);
void strip_prefetch_output(const strip *strip, int64_t y, int64_t z);

/* The same for a prefetcher with so many calls: the image's part of some input rows, or some output
 * rows along y or z. */
prefetch_range strip_input_range(const strip *strip, int64_t y, int64_t z, int64_t rows,
                                 int64_t calls);
prefetch_range strip_output_range(const strip *strip, int64_t y, int64_t z, int axis, int64_t rows,
                                  int64_t calls);

/* The calls that a prefetcher gets from a list of taps over rows of so many samples. */
int64_t strip_calls(const strip *strip, const tap_list *taps, int64_t samples);

/* Up to TILE_ROWS output rows from there, one after another along y or z. */
output_rows strip_output(const strip *strip, int64_t y, int64_t z, int axis);

#endif
