/* Small filters on rows that are too short or too ill aligned to move in runs. It is general.cl
 * with the loops unrolled completely, so each input row is loaded once for all the outputs over it.
 */

#define INPUT_ROWS (ROWS + FILTER_HEIGHT - 1)

/* Adds page k of the filter. `samples` and `rows` come from fold(). */
DEVICE void add_page(const frame *f, GLOBAL const uchar *in, tap_list weights, int k,
                     const int *samples, const int *rows, real *sums) {
    const int z = FILTER_DEPTH > 1 ? fold(f, f->front + k - ANCHOR_Z, f->in_depth) : f->front;
    in += (z - f->front) * f->in_page_stride;
    UNROLL
    for (int r = 0; r < INPUT_ROWS; r++) {
        GLOBAL const uchar *row = input_row(f, in, rows[r]);
        UNROLL
        for (int i = 0; i < FILTER_WIDTH; i++) {
            const real value = BORDER == FOLD_ZERO && (z | rows[r] | samples[i]) < 0
                                   ? 0
                                   : load_sample(IN_TYPE, row, samples[i]);
            UNROLL
            for (int o = 0; o < ROWS; o++)
                if (r >= o && r - o < FILTER_HEIGHT)
                    add_tap(weights, (k * FILTER_HEIGHT + r - o) * FILTER_WIDTH + i, &value,
                            sums + o);
        }
    }
}

SHAPED_KERNEL narrow(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                     GLOBAL uint *counters, frame whole, tap_argument taps) {
    frame f = whole;
    const numbered_column own = column_of_thread(&f, ROWS);
    if (own.page >= (uint)f.pages)
        return;
    specialise(&f, own.page);
    const int sample = own.sample, y = own.y;
    int samples[FILTER_WIDTH], rows[INPUT_ROWS];
    UNROLL
    for (int i = 0; i < FILTER_WIDTH; i++)
        samples[i] = fold(&f, f.left + sample / CHANNELS + i - ANCHOR_X, f.in_width) * CHANNELS +
                     sample % CHANNELS;
    UNROLL
    for (int r = 0; r < INPUT_ROWS; r++)
        rows[r] = fold(&f, f.top + y + r - ANCHOR_Y, f.in_height);
    real sums[ROWS] = {0};
    UNROLL
    for (int k = 0; k < FILTER_DEPTH; k++)
        add_page(&f, in, TAP_LIST(taps), k, samples, rows, sums);
    uint clamped = 0;
    UNROLL
    for (int o = 0; o < ROWS; o++)
        if (y + o < f.out_height)
            store_sample(OUT_TYPE, output_row(&f, out, y + o), sample,
                         encode(&f, finish_colour(&f, sums[o], 0, true), MAY_CLAMP, &clamped));
    count_clamped(counters, clamped);
}
