/* The steps round a library's transforms: cut overlapping tiles out of the image, multiply their
 * spectra by the filter's, and put back the part of each tile that did not wrap round. Along z the
 * spectra are summed directly, which costs less than a third transform.
 *
 * A transform spreads the rounding of its largest samples over the whole tile. So each tile's error
 * is bounded from its samples, and an output for which that could be too much is not stored but
 * marked, to be summed directly. A wild sample, such as a NaN, is left out of the transform, and
 * the outputs near it are marked. */

#define TAMEST_WILD_SAMPLE 1e24f

/* Of the lesser of SUM|w| * max|x| and the product of the two norms; five times the largest seen.
 */
#define TRANSFORM_ERROR 1.5e-6f

/* A result, or a sample times SUM|w|, that is so many errors large shows that the local bound
 * holds. A divisor must be larger, and so must the sum that it divides. */
#define ERRORS_IN_A_SUM 1002.0f
#define ERRORS_IN_A_DIVISOR 1e5f
#define ERRORS_IN_A_DIVIDEND 7e3f

enum { PROBES = 16, TAPS_AT_ONCE = 6 };

typedef struct piece {
    int x, y, z, item, channel; /* of its first output */
    bool exists;
} piece;

DEVICE piece locate_piece(const frame *f, const tiling *cut, int pair, int part) {
    pair += cut->first_pair;
    int tile = pair % cut->pairs * 2 + part, row = tile / cut->across, plane = pair / cut->pairs;
    piece found = {tile % cut->across * cut->useful_width,
                   row % cut->down * cut->useful_height,
                   row / cut->down * cut->useful_depth,
                   plane / f->channels,
                   plane % f->channels,
                   row < cut->down * cut->deep};
    return found;
}

/* ---- Surveys of samples: their peak, their sum of squares, any fraction, any wild one ---- */

DEVICE float4 join_surveys(float4 a, float4 b) {
    float4 both = {fmax(a.x, b.x), a.y + b.y, fmax(a.z, b.z), fmax(a.w, b.w)};
    return both;
}

/* For the group's first thread. */
DEVICE float4 join_group(float4 own, LOCAL float4 *room) {
    const int share = 8;
    room[THREAD] = own;
    BARRIER();
    for (int k = THREAD + share; k < FFT_THREADS && THREAD < share; k += share)
        own = join_surveys(own, room[k]);
    if (THREAD < share)
        room[THREAD] = own;
    BARRIER();
    for (int k = 1; k < share && THREAD == 0; k++)
        own = join_surveys(own, room[k]);
    return own;
}

/* Each page of a tile is surveyed in cells of FFT_THREADS by FFT_ROWS. */
DEVICE int64_t survey_place(const tiling *cut, int page, int across, int down) {
    int64_t column = (int64_t)page * DIVIDE_UP(cut->width, FFT_THREADS) + across;
    return column * (cut->height / FFT_ROWS) + down;
}

/* The transformed pages that lie under a page of results. */
DEVICE tap_range pages_under(const tiling *cut, int page) {
    int z = page % cut->useful_depth - cut->first_page;
    int first = page / cut->useful_depth * cut->pages;
    tap_range pages = {first + max(z, 0),
                       first + min(z + cut->depth - cut->useful_depth + 1, cut->pages)};
    return pages;
}

/* ---- Forward ---- */

/* A thread has one weight's place in a page. */
KERNEL spread_weights(GLOBAL const tap_range *restrict table, stencil_frame filter,
                      GLOBAL float2 *restrict tiles, tiling cut) {
    int i = GROUP_X * FFT_THREADS + THREAD;
    if (i >= filter.width)
        return;
    float weight =
        spans_of(table, &filter, 0).weights[(GROUP_Z * filter.height + GROUP_Y) * filter.width + i];
    float2 scaled = {weight / cut.gain / ((float)cut.width * cut.height), 0};
    tiles[((int64_t)GROUP_Z * cut.height + GROUP_Y) * cut.width + i] = scaled;
}

/* Zeros past the inputs that the band needs, which would only add to the error. */
DEVICE void load_column(const frame *whole, GLOBAL const uchar *in, const stencil_frame *filter,
                        piece from, int i, int j, int k, float *values) {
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
                 GLOBAL float4 *restrict surveys, frame whole, tiling cut, stencil_frame filter) {
    LOCAL_ARRAY float4 room[FFT_THREADS];
    int i = min(GROUP_X * FFT_THREADS + THREAD, cut.width - 1), j = GROUP_Y * FFT_ROWS;
    bool is_inside = GROUP_X * FFT_THREADS + THREAD < cut.width;
    float values[2][FFT_ROWS];
    UNROLL
    for (int part = 0; part < 2; part++)
        load_column(&whole, in, &filter, locate_piece(&whole, &cut, GROUP_Z / cut.pages, part), i,
                    j, cut.first_page + GROUP_Z % cut.pages, values[part]);
    float4 found = {0, 0, 0, 0};
    UNROLL
    for (int n = 0; n < 2 * FFT_ROWS; n++) {
        float *value = &values[n % 2][n / 2];
        bool is_tame = fabs(*value) < TAMEST_WILD_SAMPLE;
        *value = is_tame ? *value : 0;
        float4 own = {fabs(*value), is_inside ? *value * *value : 0,
                      cut.whole ? fabs(*value - rint(*value)) : 0, is_tame ? 0.0f : 1.0f};
        found = join_surveys(found, own);
    }
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++) {
        float2 both = {values[0][r], values[1][r]};
        if (is_inside)
            tiles[((int64_t)GROUP_Z * cut.height + j + r) * cut.width + i] = both;
    }
    found = join_group(found, room);
    if (THREAD == 0)
        surveys[survey_place(&cut, GROUP_Z, GROUP_X, GROUP_Y)] = found;
}

KERNEL bound_errors(GLOBAL const float4 *restrict surveys, GLOBAL page_bound *restrict bounds,
                    tiling cut) {
    LOCAL_ARRAY float4 room[FFT_THREADS];
    tap_range pages = pages_under(&cut, GROUP_X);
    int64_t end = survey_place(&cut, pages.end, 0, 0);
    float4 found = {0, 0, 0, 0};
    for (int64_t k = survey_place(&cut, pages.first, 0, 0) + THREAD; k < end; k += FFT_THREADS)
        found = join_surveys(found, surveys[k]);
    found = join_group(found, room);
    float size = found.x * cut.magnitude;
    if (found.x > 1e-12f) /* or the squares tell nothing */
        size = fmin(size, sqrt(found.y) * cut.norm);
    page_bound bound = {TRANSFORM_ERROR * size, cut.whole && found.z == 0, found.w != 0};
    if (THREAD == 0)
        bounds[GROUP_X] = bound;
}

/* ---- Multiplying, by the conjugate, which makes it a correlation ---- */

/* Under a filter of one page, in place. A thread has two frequencies. */
KERNEL multiply_spectra(GLOBAL float4 *restrict tiles, GLOBAL const float4 *restrict spectrum,
                        tiling cut) {
    int k = GROUP_X * FFT_THREADS + THREAD, count = cut.width * cut.height / 2;
    if (k >= count)
        return;
    GLOBAL float4 *place = tiles + (int64_t)GROUP_Y * count + k;
    float4 a = *place, b = spectrum[k];
    float4 product = {fma(a.x, b.x, a.y * b.y), fma(a.y, b.x, -a.x * b.y), fma(a.z, b.z, a.w * b.w),
                      fma(a.w, b.z, -a.z * b.w)};
    *place = product;
}

DEVICE float2 page_or_zero(GLOBAL const float2 *first, int page, int pages, int count) {
    float2 zero = {0, 0};
    return (uint)page < (uint)pages ? first[(int64_t)page * count] : zero;
}

/* A thread has one frequency of FFT_PAGES pages of results. */
KERNEL correlate_pages(GLOBAL const float2 *restrict tiles, GLOBAL const float2 *restrict spectrum,
                       GLOBAL float2 *restrict results, tiling cut) {
    int blocks = DIVIDE_UP(cut.useful_depth, FFT_PAGES), first = GROUP_X % blocks * FFT_PAGES;
    int frequency = GROUP_X / blocks * FFT_THREADS + THREAD,
        taps = cut.depth - cut.useful_depth + 1;
    int count = cut.width * cut.height, z = first - cut.first_page;
    if (frequency >= count)
        return;
    tiles += (int64_t)GROUP_Y * cut.pages * count + frequency;
    int first_tap = max(-z - (FFT_PAGES - 1), 0), end_tap = min(taps, cut.pages - z);
    float2 window[FFT_PAGES + TAPS_AT_ONCE - 1];
    float reals[FFT_PAGES] = {0}, imaginaries[FFT_PAGES] = {0};
    UNROLL
    for (int n = 0; n < FFT_PAGES - 1; n++)
        window[n] = page_or_zero(tiles, z + first_tap + n, cut.pages, count);
    NO_UNROLL
    for (int start = first_tap; start < end_tap; start += TAPS_AT_ONCE) {
        float2 weights[TAPS_AT_ONCE];
        UNROLL
        for (int k = 0; k < TAPS_AT_ONCE; k++) {
            weights[k] = page_or_zero(spectrum + frequency, start + k, taps, count);
            window[FFT_PAGES - 1 + k] = page_or_zero(tiles, z + FFT_PAGES - 1 + start + k,
                                                     start + k < taps ? cut.pages : 0, count);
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
        if (first + n < cut.useful_depth)
            results[((int64_t)GROUP_Y * cut.useful_depth + first + n) * count + frequency] = sum;
    }
}

/* ---- Back ---- */

/* Whether a cell under the filter, at FFT_ROWS outputs from (i, j) of a tile, has a wild sample. */
DEVICE bool is_near_wild(GLOBAL const float4 *surveys, const tiling *cut,
                         const stencil_frame *filter, int i, int j, tap_range pages) {
    int bottom = min(j + FFT_ROWS + filter->height - 1, cut->height) - 1;
    NO_UNROLL
    for (int page = pages.first; page < pages.end; page++)
        for (int across = i / FFT_THREADS; across * FFT_THREADS < i + filter->width; across++)
            for (int down = j / FFT_ROWS; down <= bottom / FFT_ROWS; down++)
                if (surveys[survey_place(cut, page, across, down)].w != 0)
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
                             const tiling *cut, int x, int y, int channel, float sum,
                             page_bound bound) {
    float error = bound.error;
    if (bound.has_wild)
        return false;
    if (cut->divided_later && channel == 1)
        return sum >= ERRORS_IN_A_DIVISOR * error;
    if (cut->is_rough || f->in_type != SAMPLE_F32 || (bound.is_whole && error * cut->gain < 0.4f))
        return true;
    float least = (cut->divided_later ? ERRORS_IN_A_DIVIDEND : ERRORS_IN_A_SUM) * error;
    return fabs(sum) >= least ||
           has_sample_above(f, in, filter, x, y, channel, least / cut->magnitude);
}

/* The usual case, in which floats need only their scale. Stores nothing if any sum is in doubt. */
DEVICE bool store_plainly(const frame *f, GLOBAL uchar *out, const tiling *cut, int sample, int y,
                          int rows, const float *sums, page_bound bound) {
    bool is_plain = f->out_type == SAMPLE_F32 && f->alpha == RULE_ABSENT && !cut->divided_later &&
                    !bound.is_whole && !bound.has_wild;
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        is_plain &= r >= rows || cut->is_rough || fabs(sums[r]) >= ERRORS_IN_A_SUM * bound.error;
    GLOBAL uchar *first = output_row(f, out, y);
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        if (is_plain && r < rows)
            ((GLOBAL float *)(first + r * f->out_stride))[sample] =
                finish_colour(f, cut->gain * sums[r], 0, false);
    return is_plain;
}

/* A thread has FFT_ROWS rows of one column of a page. */
KERNEL paste_tiles(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                   GLOBAL uint *counters, frame whole, stencil_frame filter,
                   GLOBAL const float2 *restrict results, GLOBAL const float4 *restrict surveys,
                   GLOBAL const page_bound *restrict bounds, GLOBAL uint *marks, mark_frame marked,
                   tiling cut) {
    int i = GROUP_X * FFT_THREADS + THREAD, j = GROUP_Y * FFT_ROWS;
    if (i >= cut.useful_width)
        return;
    float2 both[FFT_ROWS];
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        both[r] = results[((int64_t)GROUP_Z * cut.height + j + r) * cut.width + i];
    page_bound bound = bounds[GROUP_Z];
    bound.has_wild =
        bound.has_wild && is_near_wild(surveys, &cut, &filter, i, j, pages_under(&cut, GROUP_Z));
    uint clamped = 0;
    NO_UNROLL
    for (int part = 0; part < 2; part++) {
        piece to = locate_piece(&whole, &cut, GROUP_Z / cut.useful_depth, part);
        frame f = whole;
        int x = to.x + i, z = to.z + GROUP_Z % cut.useful_depth;
        if (!to.exists || x >= f.out_width || z >= f.out_depth)
            continue;
        turn_to_page(&f, to.item * f.out_depth + z);
        float sums[FFT_ROWS];
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++) {
            float sum = part ? both[r].y : both[r].x;
            sums[r] = cut.positive && sum < 0 && sum >= -bound.error ? 0 : sum;
        }
        int end = min(to.y + min(j + FFT_ROWS, cut.useful_height), f.out_height);
        if (store_plainly(&f, out, &cut, x * f.channels + to.channel, to.y + j, end - to.y - j,
                          sums, bound))
            continue;
        NO_UNROLL
        for (int y = to.y + j; y < end; y++) {
            float sum = sums[0];
            if (keeps_the_bounds(&f, in, &filter, &cut, x, y, to.channel, sum, bound))
                store_sum(&f, in, out, &filter, x, y, to.channel,
                          bound.is_whole ? rint(cut.gain * sum) : cut.gain * sum, 0, &clamped);
            else
                mark(&f, marks, &marked, to.item, to.channel, x, y);
            UNROLL
            for (int r = 1; r < FFT_ROWS; r++)
                sums[r - 1] = sums[r];
        }
    }
    count_clamped(counters, clamped);
}
