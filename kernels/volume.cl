/* 3-D filters that read and write the volume once. A group walks down many pages of one tile,
 * and stages each input page in local memory while it loads the next. A thread has ROWS rows of one
 * run, and holds their unfinished sums for the FILTER_DEPTH pages that the input page reaches.
 *
 * The positions are those of a dense filter, or if COLUMN_ROWS is not 0, those of a row, a column
 * and a line along z. A thread then filters that many rows down the column at a time. */

#define TILE_WIDTH (ACROSS * RUN)
#define TILE_HEIGHT (DOWN * ROWS)
#define WINDOW (LEFT + RUN + RIGHT)
#define PITCH (LEFT + TILE_WIDTH + RIGHT)
#define TILE_RUNS (PITCH / RUN)
#define STAGED_RUNS ((TILE_HEIGHT + FILTER_HEIGHT - 1) * TILE_RUNS)
#define THREAD_RUNS DIVIDE_UP(STAGED_RUNS, THREADS)

DEVICE int staged_run(int n) {
    return min(n * THREADS + THREAD, STAGED_RUNS - 1);
}

DEVICE void load_page(const frame *f, GLOBAL const uchar *in, int page, const int *rows,
                      real values[THREAD_RUNS][RUN]) {
    int z = fold(f, f->front + page - ANCHOR_Z, f->in_depth);
    int left = under(f, GROUP_X * TILE_WIDTH) - LEFT;
    in += (z - f->front) * f->in_page_stride;
    UNROLL
    for (int n = 0; n < THREAD_RUNS; n++)
        fetch_run(f, in, BORDER == FOLD_ZERO && z == OUTSIDE ? OUTSIDE : rows[n],
                  left + staged_run(n) % TILE_RUNS * RUN, NEAR_EDGE, values[n]);
}

/* Adds a row of positions to a run's sums. */
DEVICE void add_row(tap_list weights, int first_position, const real *window, real *sums) {
    UNROLL
    for (int i = 0; i < FILTER_WIDTH; i++)
        add_tap(weights, first_position + i, window + LEFT + (i - ANCHOR_X) * CHANNELS, sums);
}

DEVICE void load_window(LOCAL const real *tile, int row, real *window) {
    LOCAL const real *first = tile + (THREAD / ACROSS * ROWS + row) * PITCH + THREAD % ACROSS * RUN;
    UNROLL
    for (int k = 0; k < WINDOW; k += RUN)
        load_local(first + k, window + k);
}

#if COLUMN_ROWS

DEVICE void filter_down(tap_list weights, LOCAL const real *tile, LOCAL real *filtered) {
    for (int task = THREAD; task < TILE_HEIGHT / COLUMN_ROWS * TILE_RUNS; task += THREADS) {
        int at = task / TILE_RUNS * COLUMN_ROWS * PITCH + task % TILE_RUNS * RUN;
        real sums[COLUMN_ROWS + 1][RUN] = {{0}};
        UNROLL
        for (int r = 0; r < COLUMN_ROWS + FILTER_HEIGHT - 1; r++) {
            real values[RUN];
            load_local(tile + at + r * PITCH, values);
            UNROLL
            for (int o = 0; o < COLUMN_ROWS; o++)
                if (r >= o && r - o < FILTER_HEIGHT)
                    add_tap(weights, FILTER_WIDTH + r - o, values, sums[o]);
        }
        UNROLL
        for (int o = 0; o < COLUMN_ROWS; o++)
            store_local(filtered + at + o * PITCH, sums[o]);
    }
}

DEVICE void add_page(tap_list weights, LOCAL const real *filtered,
                     real sums[FILTER_DEPTH][ROWS][RUN]) {
    UNROLL
    for (int o = 0; o < ROWS; o++) {
        real window[WINDOW], values[RUN] = {0};
        load_window(filtered, o, window);
        add_row(weights, 0, window, values);
        UNROLL
        for (int k = FILTER_DEPTH - 1; k >= 0; k--)
            add_tap(weights, FILTER_WIDTH + FILTER_HEIGHT + k, values, sums[k][o]);
    }
}

#else

/* Under a large filter each page has its own sum, since one running sum would drift. */
DEVICE void add_page(tap_list weights, LOCAL const real *tile, real sums[FILTER_DEPTH][ROWS][RUN]) {
    real page_sums[FILTER_DEPTH][ROWS][RUN] = {{{0}}};
    UNROLL
    for (int r = 0; r < ROWS + FILTER_HEIGHT - 1; r++) {
        real window[WINDOW];
        load_window(tile, r, window);
        UNROLL
        for (int n = FILTER_DEPTH * ROWS - 1; n >= 0; n--) {
            int k = n / ROWS, o = n % ROWS;
            if (r >= o && r - o < FILTER_HEIGHT)
                add_row(weights, (k * FILTER_HEIGHT + r - o) * FILTER_WIDTH, window,
                        SUMS_PAGES ? page_sums[k][o] : sums[k][o]);
        }
    }
    UNROLL
    for (int n = 0; n < FILTER_DEPTH * ROWS * RUN && SUMS_PAGES; n++)
        sums[n / (ROWS * RUN)][n / RUN % ROWS][n % RUN] +=
            page_sums[n / (ROWS * RUN)][n / RUN % ROWS][n % RUN];
}

#endif

/* The sums that have had k pages come to be those that get page k. */
DEVICE void turn_sums(real sums[FILTER_DEPTH][ROWS][RUN]) {
    UNROLL
    for (int n = FILTER_DEPTH * ROWS * RUN - 1; n >= 0; n--) {
        int k = n / (ROWS * RUN), o = n / RUN % ROWS;
        sums[k][o][n % RUN] = k ? sums[k ? k - 1 : 0][o][n % RUN] : 0;
    }
}

SHAPED_KERNEL volume(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                     GLOBAL uint *counters, frame whole, tap_argument taps) {
    LOCAL_ARRAY real tile[STAGED_RUNS * RUN];
#if COLUMN_ROWS
    LOCAL_ARRAY real filtered[TILE_HEIGHT * PITCH];
#endif
    frame f = whole;
    int tiles_deep = DIVIDE_UP(f.out_depth, f.tile_depth),
        first_page = GROUP_Z % tiles_deep * f.tile_depth;
    int pages = min(f.out_depth - first_page, f.tile_depth) + FILTER_DEPTH - 1;
    specialise(&f, GROUP_Z / tiles_deep * f.out_depth + first_page);
    int first = GROUP_X * TILE_WIDTH + THREAD % ACROSS * RUN, top = GROUP_Y * TILE_HEIGHT;
    bool careful = stores_need_care(&f, (GROUP_X + 1) * TILE_WIDTH, top + TILE_HEIGHT);
    int rows[THREAD_RUNS];
    UNROLL
    for (int n = 0; n < THREAD_RUNS; n++)
        rows[n] = fold(&f, f.top + top - ANCHOR_Y + staged_run(n) / TILE_RUNS, f.in_height);

    real next[THREAD_RUNS][RUN], sums[FILTER_DEPTH][ROWS][RUN] = {{{0}}};
    uint clamped = 0;
    load_page(&f, in, 0, rows, next);
    NO_UNROLL
    for (int page = 0; page < pages; page++) {
        UNROLL
        for (int n = 0; n < THREAD_RUNS; n++)
            if (n * THREADS + THREAD < STAGED_RUNS)
                store_local(tile + (n * THREADS + THREAD) * RUN, next[n]);
        BARRIER();
        load_page(&f, in, min(page + 1, pages - 1), rows, next);
        turn_sums(sums);
#if COLUMN_ROWS
        filter_down(TAP_LIST(taps), tile, filtered);
        BARRIER();
        add_page(TAP_LIST(taps), filtered, sums);
#else
        add_page(TAP_LIST(taps), tile, sums);
        BARRIER();
#endif
        GLOBAL uchar *target = out + (page - (FILTER_DEPTH - 1)) * f.out_page_stride;
        UNROLL
        for (int o = 0; o < ROWS; o++) {
            int y = top + THREAD / ACROSS * ROWS + o;
            if (page >= FILTER_DEPTH - 1 && careful)
                store_run(&f, in, target, y, first, sums[FILTER_DEPTH - 1][o], true, &clamped);
            else if (page >= FILTER_DEPTH - 1)
                store_run(&f, in, target, y, first, sums[FILTER_DEPTH - 1][o], false, &clamped);
        }
    }
    count_clamped(counters, clamped);
}
