/* What the windows of doubtful outputs hold: see fft_bounds.cl. Each kind of sample becomes a bit,
 * and those bits are spread over the filter's extent along one axis after another. */

enum { PROBES = 4, COLUMNS_AT_ONCE = 8 };

/* ---- A quick look ---- */

/* Whether a sample that lies under `count` outputs of a column, from `first`, is as large as
 * `least`. It looks at only a few, which on most images settles every sum that merely cancels. */
DEVICE bool finds_sample_above(const output_column *outputs, GLOBAL const uchar *in,
                               const stencil_frame *filter, int first, int count, real least) {
    const frame *f = &outputs->f;
    const int z = fold(f, f->front, f->in_depth), rows = filter->height - (count - 1);
    const place last = output_at(outputs, first + count - 1);
    const int left = f->left + last.x - filter->anchor_x, top = f->top + last.y - filter->anchor_y;
    in += (z - f->front) * f->in_page_stride;
    bool found = false;
    NO_UNROLL
    for (int n = 1; n < 2 * PROBES && z != OUTSIDE && !found; n += 2) {
        int x = fold(f, left + n * filter->width / (2 * PROBES), f->in_width);
        int y = fold(f, top + n * rows / (2 * PROBES), f->in_height);
        found = (x | y) >= 0 && fabs(load_sample(f->in_type, input_row(f, in, y),
                                                 x * f->channels + outputs->channel)) >= least;
    }
    return found;
}

/* Those of FFT_ROWS doubtful outputs, as bits, for which no large sample is quickly found. It gives
 * up at the first such, since the whole page must then be scanned anyway. */
DEVICE uint probe_windows(const output_column *outputs, GLOBAL const uchar *in,
                          const stencil_frame *filter, uint doubtful, real least) {
    const int count = filter->height >= FFT_ROWS ? FFT_ROWS : 1;
    NO_UNROLL
    for (int first = 0; doubtful >> first; first += count) {
        uint rows = ((1u << count) - 1) << first;
        if (doubtful & rows && !finds_sample_above(outputs, in, filter, first, count, least))
            break;
        doubtful &= ~rows;
    }
    return doubtful;
}

/* ---- The bits ---- */

/* For WINDOW_ROWS rows of a column, a word for each kind of sample. */
typedef uint4 window_bits;
#define HAVE_NON_ZERO x
#define HAVE_LARGE y
#define HAVE_OUTLIER z

DEVICE void add_bits(window_bits *found, window_bits more, int shift) {
    found->HAVE_NON_ZERO |= more.HAVE_NON_ZERO >> shift;
    found->HAVE_LARGE |= more.HAVE_LARGE >> shift;
    found->HAVE_OUTLIER |= more.HAVE_OUTLIER >> shift;
}

/* A transformed page has bits OF_SAMPLES. A page of results has them OF_COLUMNS, which are windows
 * one sample wide; and in each row, those of blocks of columns follow. */
enum { OF_SAMPLES, OF_COLUMNS };

DEVICE int64_t bits_row(const tiling *tiling, int kind, int page, int half_index, int word) {
    const int64_t words = DIVIDE_UP(tiling->height, WINDOW_ROWS);
    return (((int64_t)4 * page + 2 * kind + half_index) * words + word) * BITS_PITCH(tiling);
}

/* Whether any result over a transformed page is in doubt. `large` is what would settle them all. */
DEVICE bool causes_doubt(GLOBAL const page_state *states, const tiling *tiling, int page,
                         real *large) {
    const tap_range over = pages_over(tiling, page);
    bool is_in_doubt = false;
    *large = 0;
    for (int k = over.first; k < over.end; k++)
        if (states[k].is_in_doubt) {
            is_in_doubt = true;
            *large = fmax(*large, states[k].bound.least_sample);
        }
    return is_in_doubt;
}

/* In these kernels, GROUP_Y counts the words down both halves of a page. */
DEVICE window_bits scan_word(GLOBAL const uchar *in, const frame *whole, const tiling *tiling,
                             const stencil_frame *filter, int i, real large) {
    const int top = GROUP_Y / 2 * WINDOW_ROWS;
    window_bits found = {0, 0, 0, 0};
    NO_UNROLL
    for (int j = 0; j < min(tiling->height - top, (int)WINDOW_ROWS); j += FFT_ROWS) {
        real values[FFT_ROWS];
        load_column(whole, in, tiling, filter, GROUP_Z, GROUP_Y % 2, i, top + j, values);
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++) {
            const uint bit = 1u << (j + r);
            found.HAVE_NON_ZERO |= values[r] != 0 ? bit : 0;
            found.HAVE_LARGE |= fabs(values[r]) >= large ? bit : 0;
            found.HAVE_OUTLIER |= fabs(values[r]) < SMALLEST_OUTLIER ? 0 : bit;
        }
    }
    return found;
}

KERNEL TYPED(scan_samples)(GLOBAL const uchar *restrict in, GLOBAL page_state *states,
                           GLOBAL window_bits *restrict bits, frame whole, tiling tiling,
                           stencil_frame filter) {
    real large;
    const bool is_in_doubt = causes_doubt(states, &tiling, GROUP_Z, &large);
    if (GROUP_X + GROUP_Y + THREAD == 0)
        states[GROUP_Z].ceiling = large;
    bits += bits_row(&tiling, OF_SAMPLES, GROUP_Z, GROUP_Y % 2, GROUP_Y / 2);
    EACH_COLUMN (i, is_in_doubt ? tiling.width : 0)
        bits[i] = scan_word(in, &whole, &tiling, &filter, i, large);
}

/* For each row of a word, whether it or one of the next `rows` - 1 has a bit. */
DEVICE uint any_within(uint word, uint next, int rows) {
    uint64_t both = (uint64_t)next << WINDOW_ROWS | word;
    for (int done = 1; done < rows; done += min(done, rows - done))
        both |= both >> min(done, rows - done);
    return (uint)both;
}

DEVICE window_bits bits_within(window_bits word, window_bits next, int rows) {
    window_bits found = {any_within(word.HAVE_NON_ZERO, next.HAVE_NON_ZERO, rows),
                         any_within(word.HAVE_LARGE, next.HAVE_LARGE, rows),
                         any_within(word.HAVE_OUTLIER, next.HAVE_OUTLIER, rows), 0};
    return found;
}

/* Of a column, in so many words from `first` on, through all pages under a page of results. */
DEVICE window_bits bits_under(GLOBAL const window_bits *column, const tiling *tiling, int first,
                              int count) {
    const tap_range pages = pages_under(tiling, GROUP_Z);
    const int end = min(first + count, DIVIDE_UP(tiling->height, (int)WINDOW_ROWS));
    window_bits found = {0, 0, 0, 0};
    for (int word = first; word < end; word++)
        for (int page = pages.first; page < pages.end; page++)
            add_bits(&found, column[bits_row(tiling, OF_SAMPLES, page, GROUP_Y % 2, word)], 0);
    return found;
}

/* A filter's height is some whole words, and then from 1 to WINDOW_ROWS rows more. */
DEVICE window_bits join_down(GLOBAL const window_bits *column, const tiling *tiling, int height) {
    const int word = GROUP_Y / 2, words = (height - 1) / WINDOW_ROWS;
    window_bits last = bits_under(column, tiling, word + words, 1);
    window_bits found = bits_within(last, bits_under(column, tiling, word + words + 1, 1),
                                    height - words * WINDOW_ROWS);
    if (words > 0) {
        window_bits first = bits_under(column, tiling, word, 1);
        const window_bits between = bits_under(column, tiling, word + 1, words - 1);
        add_bits(&first, between, 0);
        add_bits(&last, between, 0);
        add_bits(&found, bits_within(first, last, WINDOW_ROWS), 0);
    }
    return found;
}

KERNEL TYPED(join_rows)(GLOBAL const page_state *restrict states, GLOBAL window_bits *bits,
                        tiling tiling, stencil_frame filter) {
    const int64_t row = bits_row(&tiling, OF_COLUMNS, GROUP_Z, GROUP_Y % 2, GROUP_Y / 2);
    EACH_COLUMN (i, states[GROUP_Z].is_in_doubt ? tiling.width : 0)
        bits[row + i] = join_down(bits + i, &tiling, filter.height);
}

/* Adds the bits of a row from `first` to `end` - 1. It stops once all of the windows in `enough`
 * have a large sample, unless that is 0. */
DEVICE void join_bits(GLOBAL const window_bits *row, int first, int end, uint enough,
                      window_bits *found) {
    NO_UNROLL
    for (; first < end && (!enough || enough & ~found->HAVE_LARGE); first += COLUMNS_AT_ONCE) {
        UNROLL
        for (int k = 0; k < COLUMNS_AT_ONCE; k++)
            add_bits(found, row[min(first + k, end - 1)], 0);
    }
}

KERNEL TYPED(join_blocks)(GLOBAL const page_state *restrict states, GLOBAL window_bits *bits,
                          tiling tiling) {
    const int shift = tiling.block_shift;
    GLOBAL window_bits *row =
        bits + bits_row(&tiling, OF_COLUMNS, GROUP_Z, GROUP_Y % 2, GROUP_Y / 2);
    EACH_COLUMN (block, states[GROUP_Z].is_in_doubt ? tiling.width >> shift : 0) {
        window_bits found = {0, 0, 0, 0};
        join_bits(row, block << shift, (block + 1) << shift, 0, &found);
        row[tiling.width + block] = found;
    }
}

/* As join_bits(), from the blocks that lie wholly in the range and the columns on both sides. */
DEVICE window_bits join_by_blocks(GLOBAL const window_bits *row, const tiling *tiling, int first,
                                  int end, uint enough) {
    const int shift = tiling->block_shift;
    const int from = shift ? min((first + (1 << shift) - 1) >> shift << shift, end) : end;
    const int to = max(end >> shift << shift, from);
    window_bits found = {0, 0, 0, 0};
    join_bits(row + tiling->width, from >> shift, to >> shift, enough, &found);
    join_bits(row, first, from, enough, &found);
    join_bits(row, to, end, enough, &found);
    return found;
}

/* For the whole windows of the outputs from column i of a row of bits. A window that passes the end
 * of a piece goes on in the next, which is the next bit. */
DEVICE window_bits join_columns(GLOBAL const window_bits *row, const tiling *tiling, int i,
                                int filter_width, uint enough) {
    window_bits found = {0, 0, 0, 0};
    NO_UNROLL
    for (int n = 0; n < (tiling->piece ? tiling->height : 1); n++) {
        const int end = min(i + filter_width - n * tiling->width, tiling->width);
        const uint missing = enough & ~found.HAVE_LARGE;
        if (end <= 0 || (enough && !missing))
            break;
        add_bits(&found, join_by_blocks(row, tiling, n ? 0 : i, end, missing << n), n);
    }
    return found;
}
