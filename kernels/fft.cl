/* The kernels around a library's transforms: cut overlapping tiles out of the image, multiply their
 * spectra by the filter's, and put back the part of each tile that did not wrap round. Along z the
 * spectra are summed directly, which costs less than a third transform. fft_bounds.cl says which
 * results may be put back; fft_spikes.cl and fft_windows.cl help more of them to be. */

enum { TAPS_AT_ONCE = 6 };

/* ---- The filter's spectrum. Its pages are counted through all filters of a bank. ---- */

/* A thread has one weight's place in a page. */
KERNEL TYPED(spread_weights)(GLOBAL const tap_range *restrict table, stencil_frame filter,
                             GLOBAL const filter_norms *restrict norms,
                             GLOBAL real2 *restrict tiles, tiling tiling, int first_page) {
    int i = GROUP_X * FFT_THREADS + THREAD, page = first_page + GROUP_Z;
    if (i >= filter.width)
        return;
    int row = page * filter.height + GROUP_Y;
    real weight = spans_of(table, &filter, 0).weights[row * filter.width + i];
    real size = (real)tiling.width * tiling.height;
    real2 scaled = {weight / norms[page / filter.depth].gain / size, 0};
    tiles[place_in_tiles(&tiling, GROUP_Z, i, GROUP_Y)] = scaled;
}

KERNEL TYPED(keep_spectra)(GLOBAL const real2 *restrict tiles, GLOBAL real2 *restrict spectrum,
                           tiling tiling, int first_page) {
    int i = GROUP_X * FFT_THREADS + THREAD;
    if (i < tiling.width)
        spectrum[place_in_tiles(&tiling, first_page + GROUP_Z, i, GROUP_Y)] =
            tiles[place_in_tiles(&tiling, GROUP_Z, i, GROUP_Y)];
}

/* ---- Forward ---- */

/* A thread has FFT_ROWS rows of one column of a page. */
DEVICE survey cut_column(GLOBAL const uchar *in, GLOBAL real2 *column, const frame *whole,
                         const tiling *tiling, const stencil_frame *filter, real ceiling) {
    const int i = GROUP_X * FFT_THREADS + THREAD, j = GROUP_Y * FFT_ROWS;
    real halves[2][FFT_ROWS], values[THREAD_SAMPLES];
    UNROLL
    for (int half_index = 0; half_index < 2; half_index++)
        load_column(whole, in, tiling, filter, GROUP_Z, half_index, i, j, halves[half_index]);
    bool takes_all = true;
    UNROLL
    for (int n = 0; n < THREAD_SAMPLES; n++) {
        const bool is_taken = fabs(halves[n % 2][n / 2]) < ceiling;
        values[n] = is_taken ? halves[n % 2][n / 2] : 0;
        takes_all &= is_taken;
    }
    uint holds = takes_all || tiling->round ? 0 : HOLDS_OUTLIER;
    if (tiling->whole) {
        UNROLL
        for (int n = 0; n < THREAD_SAMPLES; n++)
            holds |= values[n] != rint(values[n]) ? HOLDS_FRACTION : 0;
    }
    UNROLL
    for (int n = 0; n < THREAD_SAMPLES; n += 2) {
        const real2 both = {values[n], values[n + 1]};
        if (i < tiling->width && j + n / 2 < tiling->height)
            column[n / 2 * tiling->width] = both;
    }
    return survey_values(values, holds);
}

/* The rare paths of this kernel and of pasting would take registers that they need for more loads
 * under way. Before compute capability 8, a unit may hold only 1024 threads. */
#define CUTTING_KERNEL BUSY_KERNEL(FFT_THREADS, PRECISE || NVIDIA_ARCHITECTURE < 80 ? 8 : 10)

CUTTING_KERNEL TYPED(cut_tiles)(GLOBAL const uchar *restrict in, GLOBAL real2 *tiles,
                                GLOBAL cell *restrict cells,
                                GLOBAL const page_state *restrict states, frame whole,
                                tiling tiling, stencil_frame filter) {
    LOCAL_ARRAY survey shared[FFT_THREADS];
    LOCAL_ARRAY uint first_spike[1];
    GLOBAL real2 *column = tiles + place_in_tiles(&tiling, GROUP_Z, GROUP_X * FFT_THREADS + THREAD,
                                                  GROUP_Y * FFT_ROWS);
    const real ceiling = tiling.round ? states[GROUP_Z].ceiling : SMALLEST_OUTLIER;
    survey found = join_group(cut_column(in, column, &whole, &tiling, &filter, ceiling), shared);
    GLOBAL cell *own = cells + cell_index(&tiling, GROUP_Z, GROUP_X, GROUP_Y);
    int count = 0;
    NO_UNROLL
    for (; !PRECISE && count < tiling.most_spikes && has_spike(found); count++)
        found = join_group(take_spike(column, &tiling, found, own->spikes + count, first_spike),
                           shared);
    if (THREAD == 0)
        own->rest = found, own->spike_count = count;
}

/* ---- Multiplying, by the conjugate, which makes it a correlation ---- */

/* Under a filter of one page, in place. A thread has one vector of frequencies. */
KERNEL TYPED(multiply_spectra)(GLOBAL real_vector *restrict tiles,
                               GLOBAL const real_vector *restrict spectrum, frame whole,
                               tiling tiling) {
    int k = GROUP_X * FFT_THREADS + THREAD, count = tiling.width * tiling.height / (LANES / 2);
    if (k >= count)
        return;
    GLOBAL real_vector *address = tiles + (int64_t)GROUP_Y * count + k;
    real a[LANES], b[LANES], product[LANES];
    split_vector(*address, a);
    load_global(spectrum + (int64_t)member_of_pair(&whole, &tiling, GROUP_Y) * count + k, b);
    UNROLL
    for (int n = 0; n < LANES; n += 2) {
        product[n] = fma(a[n], b[n], a[n + 1] * b[n + 1]);
        product[n + 1] = fma(a[n + 1], b[n], -a[n] * b[n + 1]);
    }
    *address = join_vector(product);
}

DEVICE real2 page_or_zero(GLOBAL const real2 *first, int page, int pages, int count) {
    real2 zero = {0, 0};
    return (uint)page < (uint)pages ? first[(int64_t)page * count] : zero;
}

/* A thread has one frequency of FFT_PAGES pages of results. */
KERNEL TYPED(correlate_pages)(GLOBAL const real2 *restrict tiles,
                              GLOBAL const real2 *restrict spectrum, GLOBAL real2 *restrict results,
                              frame whole, tiling tiling) {
    int blocks = DIVIDE_UP(tiling.useful_depth, FFT_PAGES), first = GROUP_X % blocks * FFT_PAGES;
    int frequency = GROUP_X / blocks * FFT_THREADS + THREAD, taps = filter_pages(&tiling);
    int count = tiling.width * tiling.height, z = first - tiling.first_page;
    if (frequency >= count)
        return;
    tiles += (int64_t)GROUP_Y * tiling.pages * count + frequency;
    spectrum += (int64_t)member_of_pair(&whole, &tiling, GROUP_Y) * taps * count + frequency;
    int first_tap = max(-z - (FFT_PAGES - 1), 0), end_tap = min(taps, tiling.pages - z);
    real2 window[FFT_PAGES + TAPS_AT_ONCE - 1];
    real reals[FFT_PAGES] = {0}, imaginaries[FFT_PAGES] = {0};
    UNROLL
    for (int n = 0; n < FFT_PAGES - 1; n++)
        window[n] = page_or_zero(tiles, z + first_tap + n, tiling.pages, count);
    NO_UNROLL
    for (int start = first_tap; start < end_tap; start += TAPS_AT_ONCE) {
        real2 weights[TAPS_AT_ONCE];
        UNROLL
        for (int k = 0; k < TAPS_AT_ONCE; k++) {
            weights[k] = page_or_zero(spectrum, start + k, taps, count);
            window[FFT_PAGES - 1 + k] = page_or_zero(tiles, z + FFT_PAGES - 1 + start + k,
                                                     start + k < taps ? tiling.pages : 0, count);
        }
        UNROLL
        for (int k = 0; k < TAPS_AT_ONCE; k++) {
            UNROLL
            for (int n = 0; n < FFT_PAGES; n++) {
                real2 a = window[n + k], b = weights[k];
                reals[n] = fma(a.x, b.x, fma(a.y, b.y, reals[n]));
                imaginaries[n] = fma(a.y, b.x, fma(-a.x, b.y, imaginaries[n]));
            }
        }
        UNROLL
        for (int n = 0; n < FFT_PAGES - 1; n++)
            window[n] = window[n + TAPS_AT_ONCE];
    }
    UNROLL
    for (int n = 0; n < FFT_PAGES; n++) {
        real2 sum = {reals[n], imaginaries[n]};
        if (first + n < tiling.useful_depth)
            results[((int64_t)GROUP_Y * tiling.useful_depth + first + n) * count + frequency] = sum;
    }
}

/* ---- Back ---- */

/* The outputs that are not stored yet have a bit each, in a byte for FFT_ROWS rows of a column. */
DEVICE int64_t pending_index(const tiling *tiling, int page, int half_index, int i, int j) {
    int64_t bytes = DIVIDE_UP(tiling->height, FFT_ROWS);
    return ((2 * page + half_index) * bytes + j / FFT_ROWS) * tiling->width + i;
}

/* Rounding must not change a sign, nor fill an empty window. */
DEVICE real sum_of_half(const tiling *tiling, const page_bound *bound, real2 both, int half_index) {
    real sum = half_index ? both.y : both.x;
    const bool may_be_zero = bound->has_gap || (tiling->positive && sum < 0);
    return may_be_zero && fabs(sum) <= bound->error ? 0 : sum;
}

DEVICE void store_output(const output_column *outputs, GLOBAL const uchar *in, GLOBAL uchar *out,
                         const page_bound *bound, int row, real sum, uint *clamped) {
    sum *= bound->gain;
    const place at = output_at(outputs, row);
    store_sum(&outputs->f, in, out, at.x, at.y, outputs->channel, bound->is_whole ? rint(sum) : sum,
              0, clamped);
}

/* Stores those of FFT_ROWS sums that have a bit in `rows`. Mostly they need only their scale. */
DEVICE void store_outputs(const output_column *outputs, GLOBAL const uchar *in, GLOBAL uchar *out,
                          const page_bound *bound, uint rows, real *sums, uint *clamped) {
    const frame *f = &outputs->f;
    if ((PRECISE || f->out_type == SAMPLE_F32) && f->alpha == RULE_ABSENT && !bound->is_whole) {
        GLOBAL uchar *first = output_row(f, out, outputs->first.y) +
                              (outputs->first.x * f->channels + outputs->channel) * sizeof(real);
        const int64_t stride =
            outputs->piece ? outputs->piece * f->channels * (int64_t)sizeof(real) : f->out_stride;
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++)
            if (rows >> r & 1)
                *(GLOBAL real *)(first + r * stride) =
                    finish_colour(f, bound->gain * sums[r], 0, false);
        return;
    }
    NO_UNROLL
    for (int row = 0; rows >> row; row++) {
        if (rows >> row & 1)
            store_output(outputs, in, out, bound, row, sums[0], clamped);
        UNROLL
        for (int r = 1; r < FFT_ROWS; r++)
            sums[r - 1] = sums[r];
    }
}

/* Stores the results that are in no doubt, of FFT_ROWS rows of one column of a page. Returns
 * whether any is left. */
DEVICE bool paste_column(GLOBAL const uchar *in, GLOBAL uchar *out, const frame *whole,
                         const stencil_frame *filter, GLOBAL const real2 *results, page_bound bound,
                         GLOBAL uchar *pending, const tiling *tiling, uint *clamped) {
    const int i = GROUP_X * FFT_THREADS + THREAD, j = GROUP_Y * FFT_ROWS;
    real2 both[FFT_ROWS];
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        both[r] =
            results[place_in_tiles(tiling, GROUP_Z, i, min(j + r, tiling->result_height - 1))];
    bool is_in_doubt = false;
    NO_UNROLL
    for (int half_index = 0; half_index < 2; half_index++) {
        output_column outputs = locate_outputs(whole, tiling, GROUP_Z, half_index, i, j, FFT_ROWS);
        GLOBAL uchar *left = pending + pending_index(tiling, GROUP_Z, half_index, i, j);
        uint due = tiling->round ? *left : (1u << outputs.rows) - 1, doubtful = 0;
        real sums[FFT_ROWS];
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++) {
            sums[r] = sum_of_half(tiling, &bound, both[r], half_index);
            doubtful |= fabs(sums[r]) >= bound.least_sum ? 0 : 1u << r;
        }
        doubtful = bound.holds & HOLDS_OUTLIER ? due : doubtful & due;
        if (!(bound.holds & HOLDS_OUTLIER) && !is_in_doubt)
            doubtful = probe_windows(&outputs, in, filter, doubtful, bound.least_sample);
        store_outputs(&outputs, in, out, &bound, due & ~doubtful, sums, clamped);
        *left = (uchar)doubtful;
        is_in_doubt |= doubtful != 0;
    }
    return is_in_doubt;
}

#define PASTING_KERNEL BUSY_KERNEL(FFT_THREADS, PRECISE ? 5 : 8)

PASTING_KERNEL TYPED(paste_tiles)(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                                  GLOBAL uint *counters, frame whole, stencil_frame filter,
                                  GLOBAL const real2 *restrict results, GLOBAL page_state *states,
                                  GLOBAL uchar *restrict pending, tiling tiling) {
    LOCAL_ARRAY uint votes[1];
    if (THREAD == 0)
        *votes = 0;
    BARRIER();
    uint clamped = 0;
    if (GROUP_X * FFT_THREADS + THREAD < tiling.result_width &&
        paste_column(in, out, &whole, &filter, results, states[GROUP_Z].bound, pending, &tiling,
                     &clamped))
        atomic_or(votes, 1);
    count_clamped(counters, clamped);
    BARRIER();
    if (THREAD == 0 && *votes)
        atomic_or(&states[GROUP_Z].is_in_doubt, 1);
}

/* Stores those of the outputs in `due` that their windows clear, and returns the others. */
DEVICE uint store_cleared(const output_column *outputs, GLOBAL const uchar *in, GLOBAL uchar *out,
                          GLOBAL const real2 *column, int half_index, const tiling *tiling,
                          const page_bound *bound, window_bits windows, uint due, uint *clamped) {
    NO_UNROLL
    for (int r = 0; r < outputs->rows; r++) {
        const uint bit = due & ~windows.HAVE_OUTLIER & 1u << r;
        if (!bit)
            continue;
        const bool is_empty = !(windows.HAVE_NON_ZERO & bit);
        real sum = is_empty ? 0 : sum_of_half(tiling, bound, column[r * tiling->width], half_index);
        if (is_empty || windows.HAVE_LARGE & bit || fabs(sum) >= bound->least_sum) {
            store_output(outputs, in, out, bound, r, sum, clamped);
            due ^= bit;
        }
    }
    return due;
}

/* Settles the others by their windows. A thread has WINDOW_ROWS rows of one half of a page. */
KERNEL TYPED(settle_doubts)(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                            GLOBAL uint *counters, frame whole, stencil_frame filter,
                            GLOBAL const real2 *restrict results,
                            GLOBAL const page_state *restrict states,
                            GLOBAL uchar *restrict pending, GLOBAL const window_bits *restrict bits,
                            GLOBAL uint *marks, GLOBAL int64_t *list, mark_frame marked,
                            tiling tiling) {
    const int j = GROUP_Y / 2 * WINDOW_ROWS, half_index = GROUP_Y % 2;
    if (!states[GROUP_Z].is_in_doubt)
        return;
    const page_bound bound = states[GROUP_Z].bound;
    const int rows = min(tiling.result_height - j, (int)WINDOW_ROWS);
    uint clamped = 0;
    EACH_COLUMN (i, tiling.result_width) {
        uint due = 0;
        for (int r = 0; r < rows; r += FFT_ROWS)
            due |= (uint)pending[pending_index(&tiling, GROUP_Z, half_index, i, j + r)] << r;
        if (!due)
            continue;
        const window_bits windows =
            join_columns(bits + bits_row(&tiling, OF_COLUMNS, GROUP_Z, half_index, GROUP_Y / 2),
                         &tiling, i, filter.width, bound.holds & HOLDS_OUTLIER ? 0 : due);
        output_column outputs = locate_outputs(&whole, &tiling, GROUP_Z, half_index, i, j, rows);
        due = store_cleared(&outputs, in, out, results + place_in_tiles(&tiling, GROUP_Z, i, j),
                            half_index, &tiling, &bound, windows, due, &clamped);
        const uint waiting = due & ~windows.HAVE_OUTLIER;
        for (int r = 0; r < rows; r += FFT_ROWS)
            pending[pending_index(&tiling, GROUP_Z, half_index, i, j + r)] = (uchar)(waiting >> r);
        if (waiting)
            atomic_add(marks + MARK_WAITING + tiling.round, (uint)popcount(waiting));
        if (tiling.round < tiling.rounds - 1)
            due &= windows.HAVE_OUTLIER;
        if (due)
            mark(marks, list, &marked,
                 mark_bit(&outputs.f, &marked, outputs.item, outputs.channel, outputs.first),
                 tiling.piece ? tiling.piece : (int64_t)32 * marked.words, due);
    }
    count_clamped(counters, clamped);
}
