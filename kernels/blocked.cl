/* Small filters, with no local memory. A thread holds the sums of ROWS rows of one run in registers
 * and loads each input row once for all of them. The loops unroll completely, so zeros vanish. A
 * group is ACROSS by DOWN threads. For a magnitude, the weights are TERMS filters, one under
 * another. */

#define WINDOW (LEFT + RUN + RIGHT)
#define INPUT_ROWS (ROWS + FILTER_HEIGHT - 1)

/* NEAR_EDGE, only the thread's own run comes whole. ANYWHERE, it makes only FEW_ROWS at a time, to
 * save code and registers. */
#define FEW_ROWS (ROWS % 2 ? 1 : 2)

DEVICE uint filter_block(const frame *f, GLOBAL const uchar *in, GLOBAL uchar *out,
                         tap_list weights, int first, int y, int zone) {
    int top = f->top + y - ANCHOR_Y, rows = zone == ANYWHERE ? FEW_ROWS : ROWS;
    int source = under(f, first);
    /* Folding branches, so it comes first: the loads can then all be under way at once. */
    int samples[WINDOW], folded[INPUT_ROWS];
    if (zone != INSIDE) {
        UNROLL
        for (int k = 0; k < WINDOW; k++)
            samples[k] = fold_sample(f, source - LEFT + k);
        UNROLL
        for (int r = 0; r < INPUT_ROWS; r++)
            folded[r] = fold(f, top + r, f->in_height);
    }
    sum_type sums[ROWS][TERMS][RUN] = {{{0}}};
    UNROLL
    for (int r = 0; r < INPUT_ROWS; r++) {
        loaded window[WINDOW];
        UNROLL
        for (int k = 0; k < WINDOW; k += RUN) {
            if (zone == INSIDE)
                load_run(input_row(f, in, top) + r * f->in_stride + source * IN_SIZE, k - LEFT,
                         true, window + k);
            else if (zone == NEAR_EDGE && k == LEFT)
                load_run(input_row(f, in, folded[r]), source, folded[r] != OUTSIDE, window + k);
            else
                gather_run(f, in, folded[r], samples + k, window + k);
        }
        arrange_window(window);
        UNROLL
        for (int n = 0; n < ROWS * TERMS; n++) {
            int o = n / TERMS, t = n % TERMS;
            if (r >= o && r - o < FILTER_HEIGHT)
                add_taps(weights, window, t * FILTER_HEIGHT + r - o, sums[o][t]);
        }
    }
    uint clamped = 0;
    UNROLL
    for (int o = 0; o < ROWS; o++) {
        real run[RUN];
        UNROLL
        for (int n = 0; n < TERMS * RUN; n++) {
            int t = n / RUN, k = n % RUN;
            run[k] = t ? magnitude(run[k], sums[o][t][k]) : sums[o][0][k];
        }
        if (o < rows && (zone == INSIDE || y + o < f->out_height))
            store_run(f, in, out, y + o, first, run, zone == ANYWHERE, &clamped);
    }
    return clamped;
}

SHAPED_KERNEL blocked(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                      GLOBAL uint *counters, frame whole, tap_argument taps) {
    frame f = whole;
    specialise(&f, GROUP_Z);
    int group_first = GROUP_X * ACROSS * RUN, group_y = GROUP_ROW * DOWN * ROWS;
    int first = group_first + THREAD % ACROSS * RUN, y = group_y + THREAD / ACROSS * ROWS;
    uint clamped = 0;
    int group_end = group_first + ACROSS * RUN;
    if (!loads_need_care(&f, under(&f, group_first) - LEFT, under(&f, group_end) + RIGHT, group_y,
                         DOWN * ROWS) &&
        !stores_need_care(&f, group_end, group_y + DOWN * ROWS)) {
        clamped = filter_block(&f, in, out, TAP_LIST(taps), first, y, INSIDE);
    } else if (is_whole(&f, under(&f, first), under(&f, first + RUN)) &&
               first + RUN <= out_samples(&f)) {
        clamped = filter_block(&f, in, out, TAP_LIST(taps), first, y, NEAR_EDGE);
    } else if (first < out_samples(&f)) {
        NO_UNROLL
        for (int o = 0; o < ROWS; o += FEW_ROWS)
            clamped += filter_block(&f, in, out, TAP_LIST(taps), first, y + o, ANYWHERE);
    }
    count_clamped(counters, clamped);
}
