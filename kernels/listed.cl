/* Sums the outputs that kernels/marks.h has listed, a group to each. That takes far more work for
 * each than kernels/rolled.cl does, but a few of them keep the whole device busy. */

enum { TAPS_IN_A_SUM = 64 };

/* The taps along an axis that lie over more than a border of zeros. Tap 0 lies over `first`. */
DEVICE tap_range taps_over_samples(const frame *f, int first, int taps, int size) {
    tap_range range = {0, taps};
    if (f->border == FOLD_ZERO)
        range.first = max(-first, 0), range.end = max(min(taps, size - first), range.first);
    return range;
}

/* A thread's share of one output's sum. */
DEVICE real sum_share(const frame *f, GLOBAL const uchar *in, const stencil_frame *filter,
                      GLOBAL const real *weights, place at, int channel) {
    const int left = f->left + at.x - filter->anchor_x, top = f->top + at.y - filter->anchor_y;
    const int front = f->front - filter->anchor_z;
    const tap_range across = taps_over_samples(f, left, filter->width, f->in_width);
    const tap_range down = taps_over_samples(f, top, filter->height, f->in_height);
    const tap_range deep = taps_over_samples(f, front, filter->depth, f->in_depth);
    const uint width = across.end - across.first, height = down.end - down.first;
    const uint count = width * height * (deep.end - deep.first);
    real total = 0;
    for (uint start = THREAD; start < count; start += TAPS_IN_A_SUM * FFT_THREADS) {
        real sum = 0;
        for (uint n = start; n < min(count, start + TAPS_IN_A_SUM * FFT_THREADS);
             n += FFT_THREADS) {
            const int i = across.first + n % width, j = down.first + n / width % height;
            const int k = deep.first + n / width / height;
            GLOBAL const uchar *page =
                in + (fold(f, front + k, f->in_depth) - f->front) * f->in_page_stride;
            const real sample =
                load_sample(f->in_type, input_row(f, page, fold(f, top + j, f->in_height)),
                            fold(f, left + i, f->in_width) * f->channels + channel);
            const real weight = weights[(k * filter->height + j) * filter->width + i];
            sum = fma(weight, weight != 0 ? sample : 0, sum);
        }
        total += sum;
    }
    return total;
}

DEVICE real add_shares(real share, LOCAL real *shares) {
    shares[THREAD] = share;
    BARRIER();
    for (int count = FFT_THREADS / 2; count > 0; count /= 2) {
        if (THREAD < count)
            shares[THREAD] += shares[THREAD + count];
        BARRIER();
    }
    return shares[0];
}

KERNEL TYPED(sum_listed)(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                         GLOBAL uint *counters, frame whole, GLOBAL const tap_range *restrict table,
                         stencil_frame filter, GLOBAL const uint *restrict marks,
                         GLOBAL const int64_t *restrict list, mark_frame marked) {
    LOCAL_ARRAY real shares[FFT_THREADS];
    const int sharing = whole.channels / marked.channels;
    const int count = marks[MARK_OVERFLOWS] ? 0 : marks[MARK_LISTED] * sharing;
    uint clamped = 0;
    for (int n = GROUP_Y; n < count; n += GROUPS_DOWN) {
        const int64_t bit = list[n / sharing], row = bit / 32 / marked.words;
        const place at = {(int)(bit - row * marked.words * 32), (int)(row % marked.height)};
        const int64_t page = row / marked.height, plane = page / marked.depth;
        const int channel = (int)(plane % marked.channels) + n % sharing;
        frame f = whole;
        const int member =
            turn_to_page(&f, (uint)(plane / marked.channels * marked.depth + page % marked.depth));
        const real sum = add_shares(
            sum_share(&f, in, &filter, spans_of(table, &filter, member).weights, at, channel),
            shares);
        if (THREAD == 0)
            store_sum(&f, in, out, at.x, at.y, channel, sum, 0, &clamped);
        BARRIER();
    }
    count_clamped(counters, clamped);
}
