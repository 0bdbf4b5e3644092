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
 * An outlier is a NaN or a sample from SMALLEST_OUTLIER up. It never enters a transform.
 *
 * A page has a gap if all its samples but zeros are large, as counts and masks mostly are. Then no
 * output is in doubt, once each sum that is within its error of 0 is taken for 0. */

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

enum { HOLDS_FRACTION = 1, HOLDS_OUTLIER = 2, HOLDS_SPIKE = 4 };

typedef struct survey {
    real peak, least, squares; /* `least` leaves out zeros */
    uint holds;
} survey;

#define EMPTY_SURVEY                                                                               \
    { 0, SMALLEST_OUTLIER, 0, 0 }

DEVICE survey join_surveys(survey a, survey b) {
    survey both = {fmax(a.peak, b.peak), fmin(a.least, b.least), a.squares + b.squares,
                   a.holds | b.holds};
    return both;
}

/* A thread's samples are numbered by row, and then by half. */
enum { THREAD_SAMPLES = 2 * FFT_ROWS };

DEVICE survey survey_values(const real *values, uint holds) {
    survey found = EMPTY_SURVEY;
    found.holds = holds;
    UNROLL
    for (int n = 0; n < THREAD_SAMPLES; n++) {
        const real size = fabs(values[n]);
        found.peak = fmax(found.peak, size);
        found.least = size > 0 ? fmin(found.least, size) : found.least;
        found.squares = fma(size, size, found.squares);
    }
    return found;
}

enum { JOINING_THREADS = 8 };

/* The group must meet at a barrier before it joins any more. */
DEVICE survey join_group(survey own, LOCAL survey *shared) {
    shared[THREAD] = own;
    BARRIER();
    if (THREAD < JOINING_THREADS) {
        for (int k = JOINING_THREADS; k < FFT_THREADS; k += JOINING_THREADS)
            own = join_surveys(own, shared[THREAD + k]);
        shared[THREAD] = own;
    }
    BARRIER();
    own = shared[0];
    for (int k = 1; k < JOINING_THREADS; k++)
        own = join_surveys(own, shared[k]);
    return own;
}

typedef struct spike {
    real value;
    uint number;
} spike;

/* Each page of a tile is surveyed in cells of FFT_THREADS by FFT_ROWS. One takes CELL_REALS. */
typedef struct cell {
    survey rest; /* its peak and squares are without the spikes */
    int spike_count;
    spike spikes[MOST_SPIKES];
} cell;

DEVICE int64_t cell_index(const tiling *tiling, int page, int across, int down) {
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
    int has_gap;
    uint holds;
} page_bound;

/* Each of a batch's pages has one, of PAGE_STATE_BYTES at most. */
typedef struct page_state {
    page_bound bound;
    uint is_in_doubt;
    real ceiling; /* of a transformed page: the next round takes only samples below it */
} page_state;

KERNEL TYPED(bound_errors)(GLOBAL const cell *restrict cells,
                           GLOBAL const filter_norms *restrict norms,
                           GLOBAL page_state *restrict states, frame whole, tiling tiling) {
    LOCAL_ARRAY survey shared[FFT_THREADS];
    tap_range pages = pages_under(&tiling, GROUP_X);
    int64_t end = cell_index(&tiling, pages.end, 0, 0);
    survey found = EMPTY_SURVEY;
    for (int64_t k = cell_index(&tiling, pages.first, 0, 0) + THREAD; k < end; k += FFT_THREADS)
        found = join_surveys(found, cells[k].rest);
    found = join_group(found, shared);
    if (THREAD != 0)
        return;
    int pair = GROUP_X / tiling.useful_depth;
    filter_norms weights = norms[member_of_pair(&whole, &tiling, pair)];
    bool is_divisor = tiling.divided_later && locate_tile(&whole, &tiling, pair, 0).channel == 1;
    real size = found.peak * weights.magnitude;
    if (found.peak > SMALLEST_SQUARED && !is_divisor)
        size = fmin(size, sqrt(found.squares) * weights.norm);
    page_bound bound = {weights.gain, TRANSFORM_ERROR * size, 0, 0, 0, 0, found.holds};
    bound.is_whole = tiling.whole && !(found.holds & HOLDS_FRACTION);
    bound.has_gap = !tiling.divided_later && /* taking a sum for 0 may double its error */
                    found.least * weights.magnitude >= 2 * ERRORS_IN_A_SUM * bound.error;
    bool is_sure = bound.has_gap || (bound.is_whole && bound.error * bound.gain < 0.4f);
    if (is_divisor)
        bound.least_sum = ERRORS_IN_A_DIVISOR * bound.error;
    else if (!tiling.is_rough && is_float_type(whole.in_type) && !is_sure && size > 0)
        bound.least_sum =
            bound.error * (tiling.divided_later ? ERRORS_IN_A_DIVIDEND : ERRORS_IN_A_SUM);
    if (bound.least_sum > 0)
        bound.least_sample = is_divisor ? SMALLEST_OUTLIER : bound.least_sum / weights.magnitude;
    states[GROUP_X].bound = bound;
    states[GROUP_X].is_in_doubt = 0;
}
