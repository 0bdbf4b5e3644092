/* Which results of a transform keep the error bounds.
 *
 * A transform spreads the rounding of its largest samples over the whole tile, but the local bound
 * lets an output err only in proportion to the samples in its own window. So each page's error is
 * bounded from a survey of its samples, and an output is accepted if its sum is large beside that
 * error. The others are in doubt, and are settled by what their window holds:
 *
 *     only zeros         the sum is 0
 *     a large sample     the transform's result is good enough
 *     an outlier         it is marked, to be summed directly
 *     only small ones    it waits for a round of transforms that leaves the large samples out,
 *                        or after the last round is marked
 *
 * An outlier is a NaN or a sample from SMALLEST_OUTLIER up. It never enters a transform. */

#undef BY_TYPE
#if PRECISE
#define BY_TYPE(for_floats, for_doubles) for_doubles
#else
#define BY_TYPE(for_floats, for_doubles) for_floats
#endif

#define SMALLEST_OUTLIER BY_TYPE(1e24f, 1e290)
#define SMALLEST_SQUARED BY_TYPE(1e-12f, 1e-140) /* the squares of less tell nothing */

/* Of the lesser of SUM|w| * max|x| and the product of the two norms. It is 25 units of rounding,
 * and five times the largest error seen. */
#define TRANSFORM_ERROR BY_TYPE(1.5e-6f, 2.8e-15)

/* The local bound allows an error of SUM|w| * M / 1000, where M is the window's largest sample. No
 * sum exceeds SUM|w| * M, so one that is 1000 errors large, with a margin for its own error, shows
 * that the bound holds. So does a sample that is as large when multiplied by SUM|w|. */
#define ERRORS_IN_A_SUM 1002.0f

/* A divisor D = SUM(w * a) may be off by half of the error bound. */
#define ERRORS_IN_A_DIVISOR BY_TYPE(1e5f, 2e12)

/* An error e in the dividend SUM(w * a * x) moves the quotient by e / D, which may be M / 1000.
 * With A the page's largest a, a divisor is accepted only if
 *
 *     D >= ERRORS_IN_A_DIVISOR * TRANSFORM_ERROR * SUM|w| * A,
 *
 * and a dividend or a sample that is K errors large shows that e <= SUM|w| * A * M / K. So
 * e / D <= M / (K * ERRORS_IN_A_DIVISOR * TRANSFORM_ERROR). The 50 leave room for D's own error. */
#define ERRORS_IN_A_DIVIDEND (1050 / (ERRORS_IN_A_DIVISOR * TRANSFORM_ERROR))

/* ---- Surveys ---- */

typedef struct survey {
    real peak, squares, fraction, has_outlier;
} survey;

DEVICE survey join_surveys(survey a, survey b) {
    survey both = {fmax(a.peak, b.peak), a.squares + b.squares, fmax(a.fraction, b.fraction),
                   fmax(a.has_outlier, b.has_outlier)};
    return both;
}

/* For the group's first thread. */
DEVICE survey join_group(survey own, LOCAL survey *shared) {
    const int share = 8;
    shared[THREAD] = own;
    BARRIER();
    for (int k = THREAD + share; k < FFT_THREADS && THREAD < share; k += share)
        own = join_surveys(own, shared[k]);
    if (THREAD < share)
        shared[THREAD] = own;
    BARRIER();
    for (int k = 1; k < share && THREAD == 0; k++)
        own = join_surveys(own, shared[k]);
    return own;
}

/* Each page of a tile is surveyed in cells of FFT_THREADS by FFT_ROWS. */
DEVICE int64_t survey_index(const tiling *tiling, int page, int across, int down) {
    int64_t column = (int64_t)page * DIVIDE_UP(tiling->width, FFT_THREADS) + across;
    return column * DIVIDE_UP(tiling->height, FFT_ROWS) + down;
}

/* ---- The bound of a page of results. Its sums and errors are over the gain. ---- */

/* Of a filter: a power of two that is taken out of its spectrum; SUM|w| and sqrt(SUM w^2) over it.
 */
typedef struct filter_norms {
    real gain, magnitude, norm;
} filter_norms;

typedef struct page_bound {
    real gain, error;
    real least_sum, least_sample; /* that show an output to be good enough */
    int is_whole;                 /* the exact sums are */
    int has_outlier;
} page_bound;

/* Each of a batch's pages has one, of PAGE_STATE_BYTES at most. */
typedef struct page_state {
    page_bound bound;
    uint is_in_doubt;
    real ceiling; /* of a transformed page: the next round takes only samples below it */
} page_state;

KERNEL TYPED(bound_errors)(GLOBAL const survey *restrict surveys,
                           GLOBAL const filter_norms *restrict norms,
                           GLOBAL page_state *restrict states, frame whole, tiling tiling) {
    LOCAL_ARRAY survey shared[FFT_THREADS];
    tap_range pages = pages_under(&tiling, GROUP_X);
    int64_t end = survey_index(&tiling, pages.end, 0, 0);
    survey found = {0, 0, 0, 0};
    for (int64_t k = survey_index(&tiling, pages.first, 0, 0) + THREAD; k < end; k += FFT_THREADS)
        found = join_surveys(found, surveys[k]);
    found = join_group(found, shared);
    if (THREAD != 0)
        return;
    int pair = GROUP_X / tiling.useful_depth;
    filter_norms weights = norms[member_of_pair(&whole, &tiling, pair)];
    bool is_divisor = tiling.divided_later && locate_tile(&whole, &tiling, pair, 0).channel == 1;
    real size = found.peak * weights.magnitude;
    if (found.peak > SMALLEST_SQUARED && !is_divisor)
        size = fmin(size, sqrt(found.squares) * weights.norm);
    page_bound bound = {
        weights.gain,          TRANSFORM_ERROR * size, 0, 0, tiling.whole && found.fraction == 0,
        found.has_outlier != 0};
    bool is_exact = bound.is_whole && bound.error * bound.gain < 0.4f;
    if (is_divisor)
        bound.least_sum = ERRORS_IN_A_DIVISOR * bound.error;
    else if (!tiling.is_rough && is_float_type(whole.in_type) && !is_exact && size > 0)
        bound.least_sum =
            bound.error * (tiling.divided_later ? ERRORS_IN_A_DIVIDEND : ERRORS_IN_A_SUM);
    if (bound.least_sum > 0)
        bound.least_sample = is_divisor ? SMALLEST_OUTLIER : bound.least_sum / weights.magnitude;
    states[GROUP_X].bound = bound;
    states[GROUP_X].is_in_doubt = 0;
}

/* ---- What windows hold ---- */

enum { PROBES = 4, COLUMNS_AT_ONCE = 8 };

/* Whether a sample that lies under `count` outputs of a column, from `first`, is as large as
 * `least`. It looks at only a few, which on most images settles every sum that merely cancels. */
DEVICE bool finds_sample_above(const output_column *outputs, GLOBAL const uchar *in,
                               const stencil_frame *filter, int first, int count, real least) {
    const frame *f = &outputs->f;
    const int z = fold(f, f->front, f->in_depth), rows = filter->height - (count - 1);
    const int left = f->left + outputs->x - filter->anchor_x;
    const int top = f->top + outputs->y + first + count - 1 - filter->anchor_y;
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

/* Whether the windows of WINDOW_ROWS outputs down a column hold each kind of sample, as bits. */
typedef uint4 window_bits;
#define HAVE_NON_ZERO x
#define HAVE_LARGE y
#define HAVE_OUTLIER z

/* A row has the bits of each column, and then those of each block of columns. */
DEVICE int64_t bits_index(const tiling *tiling, int page, int half_index, int i, int j) {
    int64_t words = DIVIDE_UP(tiling->useful_height, WINDOW_ROWS);
    return ((2 * page + half_index) * words + j / WINDOW_ROWS) * BITS_PITCH(tiling) + i;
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

/* Finds those bits for windows one sample wide and one page deep. A thread walks down `rows` of one
 * column of one half of a transformed page, and remembers where it last saw each kind. */
KERNEL TYPED(scan_columns)(GLOBAL const uchar *restrict in, GLOBAL page_state *states,
                           GLOBAL window_bits *restrict columns, frame whole, tiling tiling,
                           stencil_frame filter, int rows) {
    real large;
    const bool is_in_doubt = causes_doubt(states, &tiling, GROUP_Z, &large);
    const int i = GROUP_X * FFT_THREADS + THREAD, half_index = GROUP_Y % 2;
    if (i == 0 && GROUP_Y == 0)
        states[GROUP_Z].ceiling = large;
    if (!is_in_doubt || i >= tiling.width)
        return;
    const int first = GROUP_Y / 2 * rows, end = min(first + rows, tiling.useful_height);
    const int below = filter.height - 1;
    int last_non_zero = -1, last_large = -1, last_outlier = -1;
    const window_bits none = {0, 0, 0, 0};
    window_bits found = none;
    NO_UNROLL
    for (int top = first - ROUND_UP(below, FFT_ROWS); top < end; top += FFT_ROWS) {
        real values[FFT_ROWS];
        load_column(&whole, in, &tiling, &filter, GROUP_Z, half_index, i, top + below, values);
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++) {
            const int j = top + r;
            const uint bit = 1u << (j & (WINDOW_ROWS - 1));
            last_non_zero = values[r] != 0 ? j + below : last_non_zero;
            last_large = fabs(values[r]) >= large ? j + below : last_large;
            last_outlier = fabs(values[r]) < SMALLEST_OUTLIER ? last_outlier : j + below;
            found.HAVE_NON_ZERO |= last_non_zero >= j ? bit : 0;
            found.HAVE_LARGE |= last_large >= j ? bit : 0;
            found.HAVE_OUTLIER |= last_outlier >= j ? bit : 0;
        }
        if ((top + FFT_ROWS) % WINDOW_ROWS != 0 && top + FFT_ROWS < end)
            continue;
        if (top >= first)
            columns[bits_index(&tiling, GROUP_Z, half_index, i, top)] = found;
        found = none;
    }
}

/* Adds the bits of a row from `first` to `end` - 1. It stops once all of the windows in `enough`
 * have a large sample, unless that is 0. */
DEVICE void join_bits(GLOBAL const window_bits *row, int first, int end, uint enough,
                      window_bits *found) {
    NO_UNROLL
    for (; first < end && (!enough || enough & ~found->HAVE_LARGE); first += COLUMNS_AT_ONCE) {
        UNROLL
        for (int k = 0; k < COLUMNS_AT_ONCE; k++) {
            window_bits more = row[min(first + k, end - 1)];
            found->HAVE_NON_ZERO |= more.HAVE_NON_ZERO;
            found->HAVE_LARGE |= more.HAVE_LARGE;
            found->HAVE_OUTLIER |= more.HAVE_OUTLIER;
        }
    }
}

/* A thread has one block of one row of bits. */
KERNEL TYPED(join_blocks)(GLOBAL const page_state *restrict states, GLOBAL window_bits *columns,
                          tiling tiling) {
    const int block = GROUP_X * FFT_THREADS + THREAD, shift = tiling.block_shift;
    real large;
    if (block >= tiling.width >> shift || !causes_doubt(states, &tiling, GROUP_Z, &large))
        return;
    GLOBAL window_bits *row =
        columns + bits_index(&tiling, GROUP_Z, GROUP_Y % 2, 0, GROUP_Y / 2 * WINDOW_ROWS);
    window_bits found = {0, 0, 0, 0};
    join_bits(row, block << shift, (block + 1) << shift, 0, &found);
    row[tiling.width + block] = found;
}

/* The bits for the whole windows of the outputs from (i, j) down, in a page of results: those of
 * the blocks that lie wholly in the window, and of the columns on both sides. */
DEVICE window_bits join_columns(GLOBAL const window_bits *columns, const tiling *tiling, int page,
                                int half_index, int i, int j, uint enough) {
    const tap_range pages = pages_under(tiling, page);
    const int end = i + tiling->width - tiling->useful_width + 1, shift = tiling->block_shift;
    const int first_block = (i + (1 << shift) - 1) >> shift;
    const int end_block = shift ? end >> shift : first_block;
    window_bits found = {0, 0, 0, 0};
    for (int under = pages.first; under < pages.end; under++) {
        GLOBAL const window_bits *row = columns + bits_index(tiling, under, half_index, 0, j);
        join_bits(row + tiling->width, first_block, end_block, enough, &found);
        join_bits(row, i, first_block << shift, enough, &found);
        join_bits(row, end_block << shift, end, enough, &found);
    }
    return found;
}
