/* Spikes: samples that stand far above the rest of their cell, such as hot pixels. One would set
 * the error of its whole page, and so put every result in doubt. So a few from each cell are left
 * out of the transform, and their products with the weights are added to its results. */

/* A spike has so much of its cell's energy, in a cell that spans too wide a range to have a gap. */
#define SPIKE_SHARE 0.3f
#define SPIKE_RANGE 256

DEVICE bool has_spike(survey found) {
    return found.peak * found.peak > SPIKE_SHARE * found.squares &&
           found.peak > SPIKE_RANGE * found.least;
}

enum { NO_SAMPLE = FFT_THREADS * THREAD_SAMPLES };

/* Moves the cell's first sample that is as large as its peak out of the tile. Returns the survey of
 * what is left in the thread's column. */
DEVICE survey take_spike(GLOBAL real2 *column, const tiling *tiling, survey whole,
                         GLOBAL spike *taken, LOCAL uint *first) {
    const bool is_inside = GROUP_X * FFT_THREADS + THREAD < tiling->width;
    const int rows = is_inside ? tiling->height - GROUP_Y * FFT_ROWS : 0;
    real values[THREAD_SAMPLES];
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++) {
        real2 both = {0, 0};
        if (r < rows)
            both = column[r * tiling->width];
        values[2 * r] = both.x, values[2 * r + 1] = both.y;
    }
    uint own = NO_SAMPLE;
    UNROLL
    for (int n = THREAD_SAMPLES - 1; n >= 0; n--)
        own = fabs(values[n]) == whole.peak ? THREAD * THREAD_SAMPLES + n : own;
    if (THREAD == 0)
        *first = NO_SAMPLE;
    BARRIER();
    if (own != NO_SAMPLE)
        atomic_min(first, own);
    BARRIER();
    if (*first == own) {
        const int at = own % THREAD_SAMPLES;
        GLOBAL real *sample = (GLOBAL real *)(column + at / 2 * tiling->width) + at % 2;
        taken->value = *sample;
        taken->number = own;
        *sample = 0;
    }
    UNROLL
    for (int n = 0; n < THREAD_SAMPLES; n++)
        values[n] = THREAD * THREAD_SAMPLES + n == *first ? 0 : values[n];
    return survey_values(values, whole.holds | HOLDS_SPIKE);
}

/* A spike as the first row of a cell of results meets it. Under column 0 it would lie at `tap` of
 * the filter's page `k`, which is counted through rows as long as the filter's, or as a piece. */
typedef struct near_spike {
    real2 value;
    int i, tap, k;
} near_spike;

DEVICE int taps_in_row(const tiling *tiling, const stencil_frame *filter) {
    return tiling->piece ? tiling->piece : filter->width;
}

/* Each thread finds one of those that may reach a cell of results, or zeros. */
DEVICE near_spike find_spike(GLOBAL const cell *cells, const tiling *tiling,
                             const stencil_frame *filter, int cell_x) {
    const int n = THREAD % tiling->most_spikes, nth = THREAD / tiling->most_spikes;
    const int across = (tiling->piece ? 0 : cell_x) + nth % tiling->cells_across;
    const int down =
        (tiling->piece ? 0 : GROUP_Y) + nth / tiling->cells_across % tiling->cells_down;
    const tap_range pages = pages_under(tiling, GROUP_Z);
    const int page = pages.first + nth / (tiling->cells_across * tiling->cells_down);
    near_spike found = {{0, 0}, 0, 0, 0};
    if (across * FFT_THREADS >= tiling->width || down * FFT_ROWS >= tiling->height ||
        page >= pages.end)
        return found;
    GLOBAL const cell *own = cells + cell_index(tiling, page, across, down);
    if (n >= own->spike_count)
        return found;
    const spike taken = own->spikes[n];
    found.value.x = taken.number % 2 ? 0 : taken.value;
    found.value.y = taken.number % 2 ? taken.value : 0;
    found.i = across * FFT_THREADS + taken.number / THREAD_SAMPLES;
    const int j = (down - GROUP_Y) * FFT_ROWS + taken.number % THREAD_SAMPLES / 2;
    found.tap = j * taps_in_row(tiling, filter) + found.i;
    found.k = page % tiling->pages + tiling->first_page - GROUP_Z % tiling->useful_depth;
    return found;
}

/* To the sums of FFT_ROWS results down column i. Returns whether it reaches that column. */
DEVICE bool add_spike(near_spike near, GLOBAL const real *weights, const stencil_frame *filter,
                      const tiling *tiling, int i, real2 *sums) {
    if (!tiling->piece && (uint)(near.i - i) >= (uint)filter->width)
        return false;
    const uint area = filter->width * filter->height;
    weights += near.k * area;
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++) {
        const uint tap = near.tap - i - r * taps_in_row(tiling, filter);
        const real weight = tap < area ? weights[tap] : 0;
        sums[r].x = fma(weight, near.value.x, sums[r].x);
        sums[r].y = fma(weight, near.value.y, sums[r].y);
    }
    return true;
}

/* `found` has a bit for each of the spikes that is not zeros. `results` is the column's first. */
DEVICE void add_to_column(LOCAL const near_spike *spikes, LOCAL const uint *found,
                          GLOBAL const real *weights, real gain, const stencil_frame *filter,
                          const tiling *tiling, int i, GLOBAL real2 *results) {
    real2 sums[FFT_ROWS];
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        sums[r].x = sums[r].y = 0;
    bool is_reached = false;
    NO_UNROLL
    for (int word = 0; word < FFT_THREADS / 32; word++)
        for (uint left = found[word]; left; left &= left - 1)
            is_reached |= add_spike(spikes[32 * word + popcount(~left & (left - 1))], weights,
                                    filter, tiling, i, sums);
    const int rows = is_reached ? tiling->result_height - GROUP_Y * FFT_ROWS : 0;
    const real over_gain = 1 / gain;
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        if (r < rows) {
            const real2 both = results[r * tiling->width];
            sums[r].x = fma(sums[r].x, over_gain, both.x);
            sums[r].y = fma(sums[r].y, over_gain, both.y);
        }
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        if (r < rows)
            results[r * tiling->width] = sums[r];
}

KERNEL TYPED(add_spikes)(GLOBAL const cell *restrict cells,
                         GLOBAL const page_state *restrict states,
                         GLOBAL const tap_range *restrict table, stencil_frame filter,
                         GLOBAL real2 *restrict results, frame whole, tiling tiling) {
    LOCAL_ARRAY near_spike spikes[FFT_THREADS];
    LOCAL_ARRAY uint found[FFT_THREADS / 32];
    const int width = states[GROUP_Z].bound.holds & HOLDS_SPIKE ? tiling.result_width : 0;
    NO_UNROLL
    for (int cell_x = GROUP_X; cell_x * FFT_THREADS < width; cell_x += GROUPS_ACROSS) {
        const int member = member_of_pair(&whole, &tiling, GROUP_Z / tiling.useful_depth);
        const int i = cell_x * FFT_THREADS + THREAD;
        const near_spike own = spikes[THREAD] = find_spike(cells, &tiling, &filter, cell_x);
        if (THREAD < FFT_THREADS / 32)
            found[THREAD] = 0;
        BARRIER();
        if (own.value.x != own.value.y)
            atomic_or(found + THREAD / 32, 1u << THREAD % 32);
        BARRIER();
        if (i < width)
            add_to_column(spikes, found, spans_of(table, &filter, member).weights,
                          states[GROUP_Z].bound.gain, &filter, &tiling, i,
                          results + place_in_tiles(&tiling, GROUP_Z, i, GROUP_Y * FFT_ROWS));
        BARRIER();
    }
}
