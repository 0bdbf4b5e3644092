/* The kernels around a library's transforms: cut overlapping tiles out of the image, multiply their
 * spectra by the filter's, and put back the part of each tile that did not wrap round. Along z the
 * spectra are summed directly, which costs less than a third transform.
 *
 * A transform spreads the rounding of its largest samples over the whole tile. So each tile's error
 * is bounded from its samples, and an output for which that could be too much is not stored but
 * marked, to be summed directly. An outlier, which is a NaN or a sample from SMALLEST_OUTLIER up,
 * is left out of the transform, and the outputs near it are marked. */

#define SMALLEST_OUTLIER 1e24f

/* Of the lesser of SUM|w| * max|x| and the product of the two norms; five times the largest seen.
 */
#define TRANSFORM_ERROR 1.5e-6f

/* The local bound allows an error of SUM|w| * max|x| / 1000, where x lies under the filter. No
 * result exceeds SUM|w| * max|x|, so one that is 1000 errors large, with a margin for its own
 * error, shows that the bound holds. So does a sample that is as large when multiplied by SUM|w|. A
 * divisor may be off by half of ERROR_BOUND, which takes 1e5 errors; the sum that it divides needs
 * a margin too. */
#define ERRORS_IN_A_SUM 1002.0f
#define ERRORS_IN_A_DIVISOR 1e5f
#define ERRORS_IN_A_DIVIDEND 7e3f

enum { PROBES = 16, TAPS_AT_ONCE = 6 };

typedef struct tile_origin {
    int x, y, z, item, channel; /* of its first output */
    bool exists;
} tile_origin;

DEVICE tile_origin locate_tile(const frame *f, const tiling *tiling, int pair, int half_index) {
    pair += tiling->first_pair;
    int tile = pair % tiling->pairs * 2 + half_index, row = tile / tiling->across,
        plane = pair / tiling->pairs;
    tile_origin found = {tile % tiling->across * tiling->useful_width,
                         row % tiling->down * tiling->useful_height,
                         row / tiling->down * tiling->useful_depth,
                         plane / f->channels,
                         plane % f->channels,
                         row < tiling->down * tiling->deep};
    return found;
}

/* ---- Surveys of samples: their peak, their sum of squares, any fraction, any outlier ---- */

DEVICE float4 join_surveys(float4 a, float4 b) {
    float4 both = {fmax(a.x, b.x), a.y + b.y, fmax(a.z, b.z), fmax(a.w, b.w)};
    return both;
}

/* For the group's first thread. */
DEVICE float4 join_group(float4 survey, LOCAL float4 *shared) {
    const int share = 8;
    shared[THREAD] = survey;
    BARRIER();
    for (int k = THREAD + share; k < FFT_THREADS && THREAD < share; k += share)
        survey = join_surveys(survey, shared[k]);
    if (THREAD < share)
        shared[THREAD] = survey;
    BARRIER();
    for (int k = 1; k < share && THREAD == 0; k++)
        survey = join_surveys(survey, shared[k]);
    return survey;
}

/* Each page of a tile is surveyed in cells of FFT_THREADS by FFT_ROWS. */
DEVICE int64_t survey_index(const tiling *tiling, int page, int across, int down) {
    int64_t column = (int64_t)page * DIVIDE_UP(tiling->width, FFT_THREADS) + across;
    return column * (tiling->height / FFT_ROWS) + down;
}

/* The transformed pages that lie under a page of results. */
DEVICE tap_range pages_under(const tiling *tiling, int page) {
    int z = page % tiling->useful_depth - tiling->first_page;
    int first = page / tiling->useful_depth * tiling->pages;
    tap_range pages = {first + max(z, 0),
                       first + min(z + tiling->depth - tiling->useful_depth + 1, tiling->pages)};
    return pages;
}

/* ---- Forward ---- */

/* A thread has one weight's position in a page. */
KERNEL spread_weights(GLOBAL const tap_range *restrict table, stencil_frame filter,
                      GLOBAL float2 *restrict tiles, tiling tiling) {
    int i = GROUP_X * FFT_THREADS + THREAD;
    if (i >= filter.width)
        return;
    float weight =
        spans_of(table, &filter, 0).weights[(GROUP_Z * filter.height + GROUP_Y) * filter.width + i];
    float2 scaled = {weight / tiling.gain / ((float)tiling.width * tiling.height), 0};
    tiles[((int64_t)GROUP_Z * tiling.height + GROUP_Y) * tiling.width + i] = scaled;
}

/* Zeros past the inputs that the output needs, which would only add to the error. */
DEVICE void load_column(const frame *whole, GLOBAL const uchar *in, const stencil_frame *filter,
                        tile_origin from, int i, int j, int k, float *values) {
    frame f = *whole;
    turn_to_page(&f, from.item * f.out_depth);
    int x = from.x + i, y = from.y + j, z = from.z + k;
    bool is_needed =
        from.exists && x < f.out_width + filter->width - 1 && z < f.out_depth + filter->depth - 1;
    int column = fold(&f, f.left + x - filter->anchor_x, f.in_width), rows[FFT_ROWS];
    int page = is_needed ? fold(&f, f.front + z - filter->anchor_z, f.in_depth) : OUTSIDE;
    in += (page - f.front) * f.in_page_stride;
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        rows[r] = y + r < f.out_height + filter->height - 1
                      ? fold(&f, f.top + y + r - filter->anchor_y, f.in_height)
                      : OUTSIDE;
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        values[r] = (rows[r] | column | page) < 0
                        ? 0
                        : load_sample(f.in_type, input_row(&f, in, rows[r]),
                                      column * f.channels + from.channel);
}

/* A thread has FFT_ROWS rows of one column of a page. */
KERNEL cut_tiles(GLOBAL const uchar *restrict in, GLOBAL float2 *restrict tiles,
                 GLOBAL float4 *restrict surveys, frame whole, tiling tiling,
                 stencil_frame filter) {
    LOCAL_ARRAY float4 shared[FFT_THREADS];
    int i = min(GROUP_X * FFT_THREADS + THREAD, tiling.width - 1), j = GROUP_Y * FFT_ROWS;
    bool is_inside = GROUP_X * FFT_THREADS + THREAD < tiling.width;
    float values[2][FFT_ROWS];
    UNROLL
    for (int half_index = 0; half_index < 2; half_index++)
        load_column(&whole, in, &filter,
                    locate_tile(&whole, &tiling, GROUP_Z / tiling.pages, half_index), i, j,
                    tiling.first_page + GROUP_Z % tiling.pages, values[half_index]);
    float4 found = {0, 0, 0, 0};
    UNROLL
    for (int n = 0; n < 2 * FFT_ROWS; n++) {
        float *value = &values[n % 2][n / 2];
        bool is_ordinary = fabs(*value) < SMALLEST_OUTLIER;
        *value = is_ordinary ? *value : 0;
        float4 survey = {fabs(*value), is_inside ? *value * *value : 0,
                         tiling.whole ? fabs(*value - rint(*value)) : 0, is_ordinary ? 0.0f : 1.0f};
        found = join_surveys(found, survey);
    }
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++) {
        float2 both = {values[0][r], values[1][r]};
        if (is_inside)
            tiles[((int64_t)GROUP_Z * tiling.height + j + r) * tiling.width + i] = both;
    }
    found = join_group(found, shared);
    if (THREAD == 0)
        surveys[survey_index(&tiling, GROUP_Z, GROUP_X, GROUP_Y)] = found;
}

KERNEL bound_errors(GLOBAL const float4 *restrict surveys, GLOBAL page_bound *restrict bounds,
                    tiling tiling) {
    LOCAL_ARRAY float4 shared[FFT_THREADS];
    tap_range pages = pages_under(&tiling, GROUP_X);
    int64_t end = survey_index(&tiling, pages.end, 0, 0);
    float4 found = {0, 0, 0, 0};
    for (int64_t k = survey_index(&tiling, pages.first, 0, 0) + THREAD; k < end; k += FFT_THREADS)
        found = join_surveys(found, surveys[k]);
    found = join_group(found, shared);
    float size = found.x * tiling.magnitude;
    if (found.x > 1e-12f) /* or the squares tell nothing */
        size = fmin(size, sqrt(found.y) * tiling.norm);
    page_bound bound = {TRANSFORM_ERROR * size, tiling.whole && found.z == 0, found.w != 0};
    if (THREAD == 0)
        bounds[GROUP_X] = bound;
}

/* ---- Multiplying, by the conjugate, which makes it a correlation ---- */

/* Under a filter of one page, in place. A thread has two frequencies. */
KERNEL multiply_spectra(GLOBAL float4 *restrict tiles, GLOBAL const float4 *restrict spectrum,
                        tiling tiling) {
    int k = GROUP_X * FFT_THREADS + THREAD, count = tiling.width * tiling.height / 2;
    if (k >= count)
        return;
    GLOBAL float4 *address = tiles + (int64_t)GROUP_Y * count + k;
    float4 a = *address, b = spectrum[k];
    float4 product = {fma(a.x, b.x, a.y * b.y), fma(a.y, b.x, -a.x * b.y), fma(a.z, b.z, a.w * b.w),
                      fma(a.w, b.z, -a.z * b.w)};
    *address = product;
}

DEVICE float2 page_or_zero(GLOBAL const float2 *first, int page, int pages, int count) {
    float2 zero = {0, 0};
    return (uint)page < (uint)pages ? first[(int64_t)page * count] : zero;
}

/* A thread has one frequency of FFT_PAGES pages of results. */
KERNEL correlate_pages(GLOBAL const float2 *restrict tiles, GLOBAL const float2 *restrict spectrum,
                       GLOBAL float2 *restrict results, tiling tiling) {
    int blocks = DIVIDE_UP(tiling.useful_depth, FFT_PAGES), first = GROUP_X % blocks * FFT_PAGES;
    int frequency = GROUP_X / blocks * FFT_THREADS + THREAD,
        taps = tiling.depth - tiling.useful_depth + 1;
    int count = tiling.width * tiling.height, z = first - tiling.first_page;
    if (frequency >= count)
        return;
    tiles += (int64_t)GROUP_Y * tiling.pages * count + frequency;
    int first_tap = max(-z - (FFT_PAGES - 1), 0), end_tap = min(taps, tiling.pages - z);
    float2 window[FFT_PAGES + TAPS_AT_ONCE - 1];
    float reals[FFT_PAGES] = {0}, imaginaries[FFT_PAGES] = {0};
    UNROLL
    for (int n = 0; n < FFT_PAGES - 1; n++)
        window[n] = page_or_zero(tiles, z + first_tap + n, tiling.pages, count);
    NO_UNROLL
    for (int start = first_tap; start < end_tap; start += TAPS_AT_ONCE) {
        float2 weights[TAPS_AT_ONCE];
        UNROLL
        for (int k = 0; k < TAPS_AT_ONCE; k++) {
            weights[k] = page_or_zero(spectrum + frequency, start + k, taps, count);
            window[FFT_PAGES - 1 + k] = page_or_zero(tiles, z + FFT_PAGES - 1 + start + k,
                                                     start + k < taps ? tiling.pages : 0, count);
        }
        UNROLL
        for (int k = 0; k < TAPS_AT_ONCE; k++) {
            UNROLL
            for (int n = 0; n < FFT_PAGES; n++) {
                float2 a = window[n + k], b = weights[k];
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
        float2 sum = {reals[n], imaginaries[n]};
        if (first + n < tiling.useful_depth)
            results[((int64_t)GROUP_Y * tiling.useful_depth + first + n) * count + frequency] = sum;
    }
}

/* ---- Back ---- */

/* Whether a cell under the filter, at FFT_ROWS outputs from (i, j) of a tile, has an outlier. */
DEVICE bool is_near_outlier(GLOBAL const float4 *surveys, const tiling *tiling,
                            const stencil_frame *filter, int i, int j, tap_range pages) {
    int bottom = min(j + FFT_ROWS + filter->height - 1, tiling->height) - 1;
    NO_UNROLL
    for (int page = pages.first; page < pages.end; page++)
        for (int across = i / FFT_THREADS; across * FFT_THREADS < i + filter->width; across++)
            for (int down = j / FFT_ROWS; down <= bottom / FFT_ROWS; down++)
                if (surveys[survey_index(tiling, page, across, down)].w != 0)
                    return true;
    return false;
}

/* Looks along the diagonal of the filter's rectangle at an output. */
DEVICE bool has_sample_above(const frame *f, GLOBAL const uchar *in, const stencil_frame *filter,
                             int x, int y, int channel, float least) {
    int z = fold(f, f->front, f->in_depth);
    NO_UNROLL
    for (int n = 0; n < PROBES && z != OUTSIDE; n++) {
        int i = f->left + x - filter->anchor_x + n * filter->width / PROBES;
        int j = f->top + y - filter->anchor_y + n * filter->height / PROBES;
        i = fold(f, i, f->in_width), j = fold(f, j, f->in_height);
        GLOBAL const uchar *row = input_row(f, in + (z - f->front) * f->in_page_stride, j);
        if ((i | j) >= 0 && fabs(load_sample(f->in_type, row, i * f->channels + channel)) >= least)
            return true;
    }
    return false;
}

/* Both the sum and its error are over the gain. */
DEVICE bool keeps_the_bounds(const frame *f, GLOBAL const uchar *in, const stencil_frame *filter,
                             const tiling *tiling, int x, int y, int channel, float sum,
                             page_bound bound) {
    float error = bound.error;
    if (bound.has_outlier)
        return false;
    if (tiling->divided_later && channel == 1)
        return sum >= ERRORS_IN_A_DIVISOR * error;
    if (tiling->is_rough || !is_float_type(f->in_type) ||
        (bound.is_whole && error * tiling->gain < 0.4f))
        return true;
    float least = (tiling->divided_later ? ERRORS_IN_A_DIVIDEND : ERRORS_IN_A_SUM) * error;
    return fabs(sum) >= least ||
           has_sample_above(f, in, filter, x, y, channel, least / tiling->magnitude);
}

/* The usual case, in which floats need only their scale. Stores nothing if any sum is in doubt. */
DEVICE bool store_plainly(const frame *f, GLOBAL uchar *out, const tiling *tiling, int sample,
                          int y, int rows, const float *sums, page_bound bound) {
    bool is_plain = f->out_type == SAMPLE_F32 && f->alpha == RULE_ABSENT &&
                    !tiling->divided_later && !bound.is_whole && !bound.has_outlier;
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        is_plain &= r >= rows || tiling->is_rough || fabs(sums[r]) >= ERRORS_IN_A_SUM * bound.error;
    GLOBAL uchar *first = output_row(f, out, y);
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        if (is_plain && r < rows)
            ((GLOBAL float *)(first + r * f->out_stride))[sample] =
                finish_colour(f, tiling->gain * sums[r], 0, false);
    return is_plain;
}

/* A thread has FFT_ROWS rows of one column of a page. */
KERNEL paste_tiles(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                   GLOBAL uint *counters, frame whole, stencil_frame filter,
                   GLOBAL const float2 *restrict results, GLOBAL const float4 *restrict surveys,
                   GLOBAL const page_bound *restrict bounds, GLOBAL uint *marks, mark_frame marked,
                   tiling tiling) {
    int i = GROUP_X * FFT_THREADS + THREAD, j = GROUP_Y * FFT_ROWS;
    if (i >= tiling.useful_width)
        return;
    float2 both[FFT_ROWS];
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        both[r] = results[((int64_t)GROUP_Z * tiling.height + j + r) * tiling.width + i];
    page_bound bound = bounds[GROUP_Z];
    bound.has_outlier = bound.has_outlier && is_near_outlier(surveys, &tiling, &filter, i, j,
                                                             pages_under(&tiling, GROUP_Z));
    uint clamped = 0;
    NO_UNROLL
    for (int half_index = 0; half_index < 2; half_index++) {
        tile_origin to = locate_tile(&whole, &tiling, GROUP_Z / tiling.useful_depth, half_index);
        frame f = whole;
        int x = to.x + i, z = to.z + GROUP_Z % tiling.useful_depth;
        if (!to.exists || x >= f.out_width || z >= f.out_depth)
            continue;
        turn_to_page(&f, to.item * f.out_depth + z);
        float sums[FFT_ROWS];
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++) {
            float sum = half_index ? both[r].y : both[r].x;
            sums[r] = tiling.positive && sum < 0 && sum >= -bound.error ? 0 : sum;
        }
        int end = min(to.y + min(j + FFT_ROWS, tiling.useful_height), f.out_height);
        if (store_plainly(&f, out, &tiling, x * f.channels + to.channel, to.y + j, end - to.y - j,
                          sums, bound))
            continue;
        NO_UNROLL
        for (int y = to.y + j; y < end; y++) {
            float sum = sums[0];
            if (keeps_the_bounds(&f, in, &filter, &tiling, x, y, to.channel, sum, bound))
                store_sum(&f, in, out, x, y, to.channel,
                          bound.is_whole ? rint(tiling.gain * sum) : tiling.gain * sum, 0,
                          &clamped);
            else
                mark(&f, marks, &marked, to.item, to.channel, x, y);
            UNROLL
            for (int r = 1; r < FFT_ROWS; r++)
                sums[r - 1] = sums[r];
        }
    }
    count_clamped(counters, clamped);
}
