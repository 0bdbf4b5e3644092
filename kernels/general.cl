/* The kernel for any filter, format and size. Threads are numbered through rows and pages alike, so
 * that none idles however narrow the array is. */

KERNEL TYPED(general)(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                      GLOBAL uint *counters, frame whole, GLOBAL const tap_range *restrict table,
                      stencil_frame filter) {
    frame f = whole;
    const uint number = (uint)GROUP_X * GROUP_SIZE + THREAD, band = number / out_samples(&f);
    const uint bands = DIVIDE_UP(f.out_height, GENERAL_ROWS), page = band / bands;
    if (page >= (uint)f.pages)
        return;
    const int sample = number - band * out_samples(&f), y = (band - page * bands) * GENERAL_ROWS;
    spans taps = spans_of(table, &filter, turn_to_page(&f, page));
    int x = sample / f.channels, channel = sample % f.channels;
    real sums[2 * GENERAL_ROWS];
    sum_taps(&f, in, &filter, taps, x, y, channel, sums);
    int rows = min(f.out_height - y, (int)GENERAL_ROWS);
    count_clamped(counters, store_sums(&f, in, out, x, y, channel, rows, sums));
}
