/* For kernels that filter rows held in local memory, as reals. RUN is LANES.
 *
 * A group makes TILE_HEIGHT rows of TILE_WIDTH samples, and a thread SEGMENT samples of one row.
 * Neighbouring threads take neighbouring rows, and PITCH is an odd number of runs, so their loads
 * fall in different banks. */

#define TILE_RUNS ((LEFT + TILE_WIDTH + RIGHT) / RUN)
#define PITCH ((TILE_RUNS | 1) * RUN)
#define SEGMENT_ROW (THREAD % TILE_HEIGHT)
#define SEGMENT_FIRST (THREAD / TILE_HEIGHT * SEGMENT)

/* The kernel defines this. It says whether position i of a row has a weight, and gives it. */
DEVICE bool find_weight(tap_list weights, int row, int i, real *weight);

/* Adds one row of the filter to a segment's sums. `samples` starts LEFT samples before the segment.
 * Each run is loaded just before its first use, so that a wide filter needs few registers. */
DEVICE void add_filter_row(LOCAL const real *samples, tap_list weights, int row, real *sums) {
    const int lead = LEFT - ANCHOR_X * CHANNELS;
    real window[LEFT + SEGMENT + RIGHT];
    UNROLL
    for (int k = 0; k < SEGMENT; k += RUN)
        load_local(samples + k, window + k);
    UNROLL
    for (int i = 0; i < FILTER_WIDTH; i++) {
        int start = lead + i * CHANNELS, newest = (start + SEGMENT - 1) / RUN * RUN;
        UNROLL
        for (int run = newest - (CHANNELS - 1) / RUN * RUN; run <= newest; run += RUN)
            if (run >= SEGMENT && (i == 0 || run >= start + SEGMENT - CHANNELS))
                load_local(samples + run, window + run);
        real weight;
        if (!find_weight(weights, row, i, &weight))
            continue;
        UNROLL
        for (int k = 0; k < SEGMENT; k++)
            sums[k] = fma(weight, window[start + k], sums[k]);
    }
}

DEVICE uint store_tile_runs(const frame *f, GLOBAL const uchar *in, GLOBAL uchar *out,
                            LOCAL const real *tile, bool careful) {
    uint clamped = 0;
    UNROLL
    for (int n = 0; n < SEGMENT / RUN; n++) {
        int run = n * THREADS + THREAD;
        int row = run / (TILE_WIDTH / RUN), first = run % (TILE_WIDTH / RUN) * RUN;
        if (THREADS * SEGMENT > TILE_WIDTH * TILE_HEIGHT && row >= TILE_HEIGHT)
            break;
        real sums[RUN];
        load_local(tile + row * PITCH + first, sums);
        store_run(f, in, out, GROUP_ROW * TILE_HEIGHT + row, GROUP_X * TILE_WIDTH + first, sums,
                  careful, &clamped);
    }
    return clamped;
}

/* The segments go back through the tile, so that neighbouring threads store neighbouring runs. */
DEVICE void store_tile(const frame *f, GLOBAL const uchar *in, GLOBAL uchar *out,
                       GLOBAL uint *counters, LOCAL real *tile, const real *sums) {
    bool careful = stores_need_care(f, (GROUP_X + 1) * TILE_WIDTH, (GROUP_ROW + 1) * TILE_HEIGHT);
    BARRIER();
    if (SEGMENT_FIRST < TILE_WIDTH) {
        UNROLL
        for (int k = 0; k < SEGMENT; k += RUN)
            store_local(tile + SEGMENT_ROW * PITCH + SEGMENT_FIRST + k, sums + k);
    }
    BARRIER();
    count_clamped(counters, careful ? store_tile_runs(f, in, out, tile, true)
                                    : store_tile_runs(f, in, out, tile, false));
}
