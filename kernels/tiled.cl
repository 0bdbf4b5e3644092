/* Dense filters too large to unroll whole. The input under STAGED_ROWS rows of the filter is staged
 * in local memory, and the code for one filter row serves them all. */

#define STAGES DIVIDE_UP(FILTER_HEIGHT, STAGED_ROWS)
#define STAGED_RUNS ((TILE_HEIGHT + STAGED_ROWS - 1) * TILE_RUNS)
#define THREAD_RUNS DIVIDE_UP(STAGED_RUNS, THREADS)
#define LOADS_AT_ONCE DIVIDE_UP(THREAD_RUNS, DIVIDE_UP(THREAD_RUNS, 8))

DEVICE bool find_weight(tap_list weights, int row, int i, real *weight) {
    *weight = table_weight(weights, row, i);
    return !HAS_ZEROS || *weight != 0;
}

DEVICE void stage(const frame *f, GLOBAL const uchar *in, LOCAL real *tile, int first, int top,
                  int zone) {
    NO_UNROLL
    for (int start = THREAD; start < STAGED_RUNS; start += LOADS_AT_ONCE * THREADS) {
        real values[LOADS_AT_ONCE][RUN];
        UNROLL
        for (int n = 0; n < LOADS_AT_ONCE; n++) {
            uint run = min(start + n * THREADS, STAGED_RUNS - 1);
            int y = top + run / TILE_RUNS, sample = first + run % TILE_RUNS * RUN;
            fetch_run(f, in, zone == INSIDE ? y : fold(f, y, f->in_height), sample, zone,
                      values[n]);
        }
        UNROLL
        for (int n = 0; n < LOADS_AT_ONCE; n++) {
            uint run = start + n * THREADS;
            if (run < STAGED_RUNS)
                store_local(tile + run / TILE_RUNS * PITCH + run % TILE_RUNS * RUN, values[n]);
        }
    }
}

SHAPED_KERNEL tiled(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                    GLOBAL uint *counters, frame whole, tap_argument taps) {
    LOCAL_ARRAY real tile[(TILE_HEIGHT + STAGED_ROWS - 1) * PITCH];
    frame f = whole;
    int member = specialise(&f, GROUP_Z);
    int first_row = TAPS_BY_VALUE || IN_CONSTANT_MEMORY ? 0 : member * FILTER_HEIGHT;
    int first = under(&f, GROUP_X * TILE_WIDTH) - LEFT, y = GROUP_ROW * TILE_HEIGHT;
    bool careful = loads_need_care(&f, first, first + TILE_RUNS * RUN, y,
                                   TILE_HEIGHT + STAGES * STAGED_ROWS - FILTER_HEIGHT);
    /* One running float may add only so many taps: after SUMMED_ROWS rows it moves to `totals`. */
    real sums[SEGMENT] = {0}, totals[SEGMENT] = {0};
    NO_UNROLL
    for (int start = 0; start < FILTER_HEIGHT; start += STAGED_ROWS) {
        if (STAGES > 1)
            BARRIER();
        int top = f.top + y - ANCHOR_Y + start;
        if (!careful)
            stage(&f, in, tile, first, top, INSIDE);
        else if (f.aligned)
            stage(&f, in, tile, first, top, NEAR_EDGE);
        else
            stage(&f, in, tile, first, top, ANYWHERE);
        BARRIER();
        NO_UNROLL
        for (int j = start; j < min(start + STAGED_ROWS, FILTER_HEIGHT); j++) {
            add_filter_row(tile + (SEGMENT_ROW + j - start) * PITCH + SEGMENT_FIRST, TAP_LIST(taps),
                           first_row + j, sums);
            if (SUMMED_ROWS < FILTER_HEIGHT && j % SUMMED_ROWS == SUMMED_ROWS - 1) {
                UNROLL
                for (int k = 0; k < SEGMENT; k++) {
                    totals[k] += sums[k];
                    sums[k] = 0;
                }
            }
        }
    }
    UNROLL
    for (int k = 0; k < SEGMENT; k++)
        sums[k] = SUMMED_ROWS < FILTER_HEIGHT ? sums[k] + totals[k] : sums[k];
    store_tile(&f, in, out, counters, tile, sums);
}
