/* Rows of tiles, summed and then stored as output samples. Plain reals and bytes go straight from
 * the registers; anything else goes by way of a chunk that stays in the L1 cache. */
#ifndef CONV_CPU_SIMD_TILE_FILTERS_H
#define CONV_CPU_SIMD_TILE_FILTERS_H

#include "base/numbers.h"
#include "core/types.h"
#include "cpu/simd/hypot.h"
#include "cpu/simd/rows.h"
#include "cpu/simd/tiles.h"

enum { CHUNK_VECTORS = 1024 / VECTOR_BYTES, CHUNK_SAMPLES = CHUNK_VECTORS * LANES };

typedef reals chunk[TILE_ROWS][CHUNK_VECTORS];

/* Runs the next statement for each `row`, and each vector `v` of `count` samples. */
#define FOR_EACH_IN_CHUNK(count)                                                                   \
    for (int row = 0; row < TILE_ROWS; row++)                                                      \
        for (int64_t v = 0; v * LANES < (count); v++)

TILE_SUMMER(sum_reals, TAP_REAL)
#ifndef DOUBLES
TILE_SUMMER(sum_words, TAP_WORDS)
TILE_SUMMER(sum_matrix, TAP_MATRIX)
#endif

/* For the forms whose sums come out as reals. */
INLINE __typeof__(&sum_reals) summer_for(tap_form form) {
#ifndef DOUBLES
    if (form != TAP_REAL)
        return form == TAP_WORDS ? sum_words : sum_matrix;
#endif
    (void)form;
    return sum_reals;
}

#if defined HAS_BYTE_PRODUCTS && !defined DOUBLES
#include "cpu/simd/short_sums.h"

TILE_SUMMER(sum_bytes, TAP_BYTES)
#endif

/* Returns the block after the sum's last. */
static const tap_block *sum_chunk(const tap_list *list, const tap_block *block, void *const *rows,
                                  int64_t x, int64_t count, chunk sums, prefetcher *ahead) {
#if defined HAS_BYTE_PRODUCTS && !defined DOUBLES
    if (list->form == TAP_BYTES) {
        reals narrow[TILE_ROWS][CHUNK_VECTORS / 2];
        sum_bytes(list, block, rows, x, x + count,
                  &(tile_store){.rows = (char *)narrow, .stride = sizeof *narrow, .gain = 1},
                  ahead);
        for (int row = 0; row < TILE_ROWS; row++)
            widen_shorts(narrow[row], count, (float)list->unit, sums[row]);
        return list->blocks + list->block_count;
    }
#endif
    tile_store to = {.rows = (char *)sums, .stride = sizeof *sums, .gain = (real)list->unit};
    summer_for(list->form)(list, block, rows, x, x + count, &to, ahead);
    while (block->ending == SUM_GOES_ON)
        block++;
    return block + 1;
}

/* The same for a term, or all of a list without any. Its running sums are added up in doubles. */
static const tap_block *sum_term(const tap_list *list, const tap_block *block, void *const *rows,
                                 int64_t x, int64_t count, chunk sums, prefetcher *ahead) {
    const tap_block *end = list->blocks + list->block_count;
    block = sum_chunk(list, block, rows, x, count, sums, ahead);
    if (block == end || block[-1].ending == TERM_ENDS)
        return block;
    doubles totals[TILE_ROWS][CHUNK_VECTORS];
    FOR_EACH_IN_CHUNK(count) {
        totals[row][v] = __builtin_convertvector(sums[row][v], doubles);
    }
    do {
        block = sum_chunk(list, block, rows, x, count, sums, ahead);
        FOR_EACH_IN_CHUNK(count) {
            totals[row][v] += __builtin_convertvector(sums[row][v], doubles);
        }
    } while (block != end && block[-1].ending != TERM_ENDS);
    FOR_EACH_IN_CHUNK(count) {
        sums[row][v] = __builtin_convertvector(totals[row][v], reals);
    }
    return block;
}

static void sum_in_place(const tap_list *list, void *const *rows, int64_t first,
                         const output_rows *to, int64_t x, int64_t end, prefetcher *ahead) {
    tile_store direct = {.rows = to->out + x * (int64_t)sizeof(real),
                         .stride = to->out_stride,
                         .gain = to->problem ? (real)to->problem->scale : 1,
                         .ones_margin = (real)list->ones_margin,
                         .streams = to->streams && (x - to->lead) % LANES == 0};
    summer_for(list->form)(list, list->blocks, rows, first + x, first + end, &direct, ahead);
}

/* Returns whether the sums could go straight from the registers. */
static bool filter_plainly(const tap_list *list, void *const *rows, int64_t first,
                           const output_rows *to, prefetcher *ahead) {
    if (list->form == TAP_WORDS || list->form == TAP_BYTES || list->sum_count > 1 ||
        list->term_count > 0)
        return false;
    if (!to->problem) {
        sum_in_place(list, rows, first, to, 0, to->samples, ahead);
        return true;
    }
    if (to->rows < TILE_ROWS || to->samples < TILE_SAMPLES || !stores_plain_reals(to->problem))
        return false;
    /* The first and last tiles overlap the others. */
    int64_t end = to->samples - (to->samples - to->lead) % TILE_SAMPLES;
    if (to->lead > 0)
        sum_in_place(list, rows, first, to, 0, TILE_SAMPLES, ahead);
    sum_in_place(list, rows, first, to, to->lead, end, ahead);
    const int64_t rest = round_up(to->samples - end, LANES);
    if (rest > 0)
        sum_in_place(list, rows, first, to,
                     to->samples - (goes_by_vectors(list->form, rest) ? rest : TILE_SAMPLES),
                     to->samples, ahead);
    return true;
}

/* Returns how many samples of each row could go straight from the registers as bytes. */
static int64_t filter_to_bytes(const tap_list *list, void *const *rows, int64_t first,
                               const output_rows *to, prefetcher *ahead, int64_t *clamped) {
    const problem *problem = to->problem;
    if ((list->form != TAP_REAL && list->form != TAP_WORDS) || list->sum_count > 1 ||
        list->term_count > 0 || to->rows < TILE_ROWS || !problem || problem->out_type != CONV_U8 ||
        !only_scales(problem))
        return 0;
    ints outside = {0};
    int64_t whole = to->samples - to->samples % TILE_SAMPLES;
    tile_store direct = {.rows = to->out,
                         .stride = to->out_stride,
                         .gain = (real)(list->unit * problem->scale),
                         .to_bytes = problem,
                         .clamped = &outside};
    summer_for(list->form)(list, list->blocks, rows, first, first + whole, &direct, ahead);
    *clamped -= lane_total(outside);
    return whole;
}

/* The lines at the ends are shared with other samples, and so are stored as usual. */
INLINE void stream_row(const real *sums, real scale, int64_t count, real *out) {
    int64_t x = min64((int64_t)(-(uintptr_t)out % VECTOR_BYTES / sizeof(real)), count);
    store_first(out, scale * load(sums), x);
    for (; x + LANES <= count; x += LANES)
        stream((char *)(out + x), scale * load(sums + x));
    store_first(out + x, scale * load(sums + x), count - x);
}

static int64_t filter_by_chunks(const tap_list *list, void *const *rows, int64_t first,
                                const output_rows *to, prefetcher *ahead) {
    static const problem as_they_are = {.in_type = BY_PRECISION(CONV_F32, CONV_F64),
                                        .out_type = BY_PRECISION(CONV_F32, CONV_F64),
                                        .scale = 1};
    const problem *problem = to->problem ? to->problem : &as_they_are;
    const int64_t in_size = problem->alpha == ALPHA_ABSENT ? 0 : type_size(problem->in_type);
    const int64_t out_size = type_size(problem->out_type);
    const bool keeps_sums = stores_sums_unchanged(problem);
    int64_t clamped = 0;
    int64_t x = filter_to_bytes(list, rows, first, to, ahead, &clamped);
    for (int64_t count; x < to->samples; x += count) {
        chunk terms[CONV_MAX_TERMS];
        count = x < to->lead ? to->lead : min64(CHUNK_SAMPLES, to->samples - x);
        const tap_block *block = list->blocks;
        for (int t = 0; t == 0 || t < list->term_count; t++)
            block = sum_term(list, block, rows, first + x, count, terms[t], ahead);
        output_rows part = *to;
        part.problem = problem;
        part.samples = count;
        part.in = in_size ? to->in + x * in_size : NULL;
        part.out += x * out_size;
        if (list->ones_margin > 0)
            FOR_EACH_IN_CHUNK(count) {
                terms[0][row][v] = round_to_one(terms[0][row][v], (real)list->ones_margin);
            }
        /* Stores that come between the roots have time to drain. */
        for (int row = 0; row < to->rows; row++) {
            char *out = part.out + row * to->out_stride;
            if (list->term_count > 0)
                take_hypot(terms[0][row], list->term_count, sizeof(chunk), count);
            if (CAN_STREAM && to->streams)
                stream_row((real *)terms[0][row], (real)problem->scale, count, (real *)out);
            else if (keeps_sums)
                copy_bytes(terms[0][row], count * out_size, out);
        }
        if (!(CAN_STREAM && to->streams) && !keeps_sums)
            clamped += store_rows(terms[0], sizeof terms[0][0], &part);
    }
    return clamped;
}

#if defined HAS_BYTE_PRODUCTS && !defined DOUBLES
static int64_t filter_bytes(const tap_list *list, void *const *rows, const output_rows *to,
                            prefetcher *ahead) {
    const short_finish finish = short_finish_for(list->divisor, to->problem);
    const int64_t most = CHUNK_VECTORS * sizeof(shorts) / sizeof(int16_t);
    int64_t clamped = 0;
    for (int64_t x = 0; x < to->samples; x += most) {
        chunk sums;
        shorts outside[2] = {{0}, {0}};
        int64_t count = min64(most, to->samples - x);
        sum_bytes(list, list->blocks, rows, x, x + count,
                  &(tile_store){.rows = (char *)sums, .stride = sizeof *sums, .gain = 1}, ahead);
        for (int row = 0; row < to->rows; row++)
            store_shorts(&finish, sums[row], count,
                         to->out + row * to->out_stride + x * (finish.is_u8 ? 1 : 2), outside);
        if (finish.may_clamp)
            clamped += lane_total(add_pairs(-(outside[0] + outside[1])));
    }
    return clamped;
}
#endif

static int64_t filter_rows(const tap_list *list, void *const *rows, int64_t first,
                           const output_rows *to, prefetcher *ahead) {
#if defined HAS_BYTE_PRODUCTS && !defined DOUBLES
    if (list->divisor)
        return filter_bytes(list, rows, to, ahead);
#endif
    int64_t clamped = filter_plainly(list, rows, first, to, ahead)
                          ? 0
                          : filter_by_chunks(list, rows, first, to, ahead);
    if (to->streams)
        end_streaming();
    return clamped;
}

#endif
