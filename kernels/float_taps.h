/* For blocked.cl: one multiply-add for each non-zero weight. */

typedef real sum_type;

DEVICE void arrange_window(loaded *window) {
}

/* Adds row j of the filter to a run's sums. `window` starts LEFT samples before the run. */
DEVICE void add_taps(tap_list weights, const loaded *window, int j, sum_type *sums) {
    UNROLL
    for (int i = 0; i < FILTER_WIDTH; i++)
        add_tap(weights, j * FILTER_WIDTH + i, window + LEFT + (i - ANCHOR_X) * CHANNELS, sums);
}
