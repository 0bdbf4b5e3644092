/* TERMS columns, each times a row, in one launch: their sum, or with MAGNITUDE their hypot.
 *
 * For each term, ACROSS by DOWN threads filter ROWS rows of one run each down the column, straight
 * from the image into local memory. The row is then applied there. The positions of a term are its
 * column's and then its row's.
 *
 * A term whose bit is set in DIFFERENCES_DOWN or DIFFERENCES_ACROSS is a derivative. Its weights
 * are for each sample's difference to the next along that axis, which has no level to round. */

#define INPUT_ROWS (ROWS + FILTER_HEIGHT - 1)
#define TERM_POSITIONS (FILTER_HEIGHT + FILTER_WIDTH)
#define LOADS_AT_ONCE 8

/* Threads that run in lockstep take one path, or they would each wait through both. */
#define LOCKSTEP_THREADS 32

DEVICE bool find_weight(tap_list weights, int term, int i, real *weight) {
    *weight = tap_weight(weights, term * TERM_POSITIONS + FILTER_HEIGHT + i);
    return is_tap(term * TERM_POSITIONS + FILTER_HEIGHT + i);
}

DEVICE void add_summed_row(tap_list weights, int term, int r, const real *values,
                           real sums[ROWS][RUN]) {
    UNROLL
    for (int o = 0; o < ROWS; o++)
        if (r >= o && r - o < FILTER_HEIGHT)
            add_tap(weights, term * TERM_POSITIONS + r - o, values, sums[o]);
}

/* `right` has the samples of the next pixels, and `above` keeps the row before. */
DEVICE void add_input_row(tap_list weights, int term, int r, const real *values, const real *right,
                          real *above, real sums[ROWS][RUN]) {
    const bool is_down = DIFFERENCES_DOWN >> term & 1, is_across = DIFFERENCES_ACROSS >> term & 1;
    real summed[RUN];
    UNROLL
    for (int k = 0; k < RUN; k++) {
        summed[k] = is_down ? values[k] - above[k] : is_across ? right[k] - values[k] : values[k];
        above[k] = values[k];
    }
    add_summed_row(weights, term, r - is_down, summed, sums);
}

/* Past the `rest` of the tile's row, no difference has a tap. */
DEVICE void filter_down(const frame *f, GLOBAL const uchar *in, tap_list weights, int term,
                        int first, int rest, int top, real sums[ROWS][RUN]) {
    real above[RUN] = {0};
    GLOBAL const uchar *address = input_row(f, in, top) + first * IN_SIZE;
    UNROLL
    for (int r = 0; r < INPUT_ROWS; r++) {
        real values[RUN], right[RUN] = {0};
        load_run(address + r * f->in_stride, 0, true, values);
        UNROLL
        for (int k = CHANNELS; k < RUN + CHANNELS && DIFFERENCES_ACROSS >> term & 1; k++)
            right[k - CHANNELS] = k < RUN    ? values[k % RUN]
                                  : k < rest ? load_sample(IN_TYPE, address + r * f->in_stride, k)
                                             : 0;
        add_input_row(weights, term, r, values, right, above, sums);
    }
}

/* Folding branches, so it comes before each batch of loads. */
DEVICE void filter_down_carefully(const frame *f, GLOBAL const uchar *in, tap_list weights,
                                  int term, int first, int top, real sums[ROWS][RUN]) {
    const bool is_across = DIFFERENCES_ACROSS >> term & 1;
    int samples[RUN + CHANNELS];
    real above[RUN] = {0};
    UNROLL
    for (int k = 0; k < RUN + is_across * CHANNELS; k++)
        samples[k] = fold_sample(f, first + k);
    UNROLL
    for (int start = 0; start < INPUT_ROWS; start += LOADS_AT_ONCE) {
        int rows[LOADS_AT_ONCE];
        UNROLL
        for (int n = 0; n < LOADS_AT_ONCE; n++)
            rows[n] = fold(f, top + start + n, f->in_height);
        UNROLL
        for (int n = 0; n < LOADS_AT_ONCE; n++) {
            real values[RUN], right[RUN] = {0};
            gather_run(f, in, rows[n], samples, values);
            if (is_across)
                gather_run(f, in, rows[n], samples + CHANNELS, right);
            add_input_row(weights, term, start + n, values, right, above, sums);
        }
    }
}

/* For all the threads in lockstep with this one. Where they have several blocks of rows, they have
 * both ends of the tile. */
DEVICE bool lockstep_needs_care(const frame *f, int left, int top) {
    const int first = THREAD / LOCKSTEP_THREADS * LOCKSTEP_THREADS,
              last = first + LOCKSTEP_THREADS - 1;
    const int block = first / ACROSS;
    const int blocks = ACROSS % LOCKSTEP_THREADS ? min(last, THREADS - 1) / ACROSS - block + 1 : 1;
    const int run = blocks > 1 ? 0 : first % ACROSS;
    const int end = blocks > 1 ? TILE_RUNS : min(run + LOCKSTEP_THREADS, TILE_RUNS);
    return loads_need_care(f, left + run * RUN, left + end * RUN, top + block * ROWS,
                           blocks * ROWS);
}

DEVICE void stage_term(const frame *f, GLOBAL const uchar *in, tap_list weights, int term,
                       LOCAL real *tile) {
    int run = THREAD % ACROSS, block = THREAD / ACROSS * ROWS, y = GROUP_ROW * TILE_HEIGHT + block;
    int left = under(f, GROUP_X * TILE_WIDTH) - LEFT;
    if (run >= TILE_RUNS)
        return;
    real sums[ROWS][RUN] = {{0}};
    if (lockstep_needs_care(f, left, GROUP_ROW * TILE_HEIGHT))
        filter_down_carefully(f, in, weights, term, left + run * RUN, f->top + y - ANCHOR_Y, sums);
    else
        filter_down(f, in, weights, term, left + run * RUN, (TILE_RUNS - run) * RUN,
                    f->top + y - ANCHOR_Y, sums);
    UNROLL
    for (int o = 0; o < ROWS; o++)
        store_local(tile + (block + o) * PITCH + run * RUN, sums[o]);
}

/* One test spares the whole segment its scaling. Less 1, a zero's bits are the largest. */
DEVICE void join_magnitudes(real *results, const real *sums) {
#if !PRECISE
    uint least = ~0u;
    float largest = 0;
    UNROLL
    for (int k = 0; k < SEGMENT; k++) {
        const float larger = fmax(results[k], fabs(sums[k]));
        least = min(least, as_uint(larger) - 1);
        largest = fmax(largest, larger);
    }
    if (least >= as_uint(LEAST_SQUARED) && largest <= LARGEST_SQUARED) {
        UNROLL
        for (int k = 0; k < SEGMENT; k++)
            results[k] = plain_magnitude(results[k], sums[k]);
        return;
    }
#endif
    UNROLL
    for (int k = 0; k < SEGMENT; k++)
        results[k] = magnitude(results[k], sums[k]);
}

SHAPED_KERNEL separable(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                        GLOBAL uint *counters, frame whole, tap_argument taps) {
    LOCAL_ARRAY real tile[TILE_HEIGHT * PITCH];
    frame f = whole;
    specialise(&f, GROUP_Z);
    real results[SEGMENT] = {0};
    UNROLL
    for (int term = 0; term < TERMS; term++) {
        if (term > 0)
            BARRIER();
        stage_term(&f, in, TAP_LIST(taps), term, tile);
        BARRIER();
        real sums[SEGMENT];
        UNROLL
        for (int k = 0; k < SEGMENT; k++)
            sums[k] = MAGNITUDE ? 0 : results[k];
        if (SEGMENT_FIRST < TILE_WIDTH)
            add_filter_row(tile + SEGMENT_ROW * PITCH + SEGMENT_FIRST, TAP_LIST(taps), term, sums);
        if (MAGNITUDE && term > 0) {
            join_magnitudes(results, sums);
            continue;
        }
        UNROLL
        for (int k = 0; k < SEGMENT; k++)
            results[k] = MAGNITUDE ? fabs(sums[k]) : sums[k];
    }
    store_tile(&f, in, out, counters, tile, results);
}
