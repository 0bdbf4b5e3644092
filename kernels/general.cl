/* The kernel for any filter, format and size. */

KERNEL TYPED(general)(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                      GLOBAL uint *counters, frame whole, GLOBAL const tap_range *restrict table,
                      stencil_frame filter) {
    frame f = whole;
    const numbered_column own = column_of_thread(&f, GENERAL_ROWS);
    if (own.page >= (uint)f.pages)
        return;
    spans taps = spans_of(table, &filter, turn_to_page(&f, own.page));
    const int x = own.sample / f.channels, y = own.y, channel = own.sample % f.channels;
    real sums[2 * GENERAL_ROWS];
    sum_taps(&f, in, &filter, taps, x, y, channel, sums);
    int rows = min(f.out_height - y, (int)GENERAL_ROWS);
    count_clamped(counters, store_sums(&f, in, out, x, y, channel, rows, sums));
}
