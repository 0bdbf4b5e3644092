/* Summing any filter with the reference's operations in the reference's order, so that the results
 * are reproducible. A thread makes GENERAL_ROWS rows of one
 * sample. */

/* One filter of a table, which has the span of every row of every filter and then their weights. */
typedef struct spans {
    GLOBAL const tap_range *rows;
    GLOBAL const real *weights;
} spans;

DEVICE spans spans_of(GLOBAL const tap_range *table, const stencil_frame *filter, int member) {
    int row = member * filter->depth * filter->height;
    spans found = {table + row, (GLOBAL const real *)(table + filter->rows) + row * filter->width};
    return found;
}

/* For output (x, y). */
DEVICE bool taps_lie_inside(const frame *f, const stencil_frame *filter, int x, int y) {
    int left = f->left + x - filter->anchor_x, top = f->top + y - filter->anchor_y;
    return left >= 0 && left + filter->width <= f->in_width && top >= 0 &&
           top + GENERAL_ROWS + filter->height - 1 <= f->in_height;
}

/* One filter row whose first weight lies over (x, y) of the input. `type` is a constant at each
 * call, which keeps its test out of the loop. */
DEVICE void sum_row_inside(const frame *f, GLOBAL const uchar *page, GLOBAL const real *weights,
                           tap_range taps, int x, int y, int channel, int type, real *sums) {
    GLOBAL const uchar *row = input_row(f, page, y);
    NO_UNROLL
    for (int i = taps.first; i < taps.end; i++) {
        real weight = weights[i];
        if (weight == 0)
            continue;
        UNROLL
        for (int r = 0; r < GENERAL_ROWS; r++)
            sums[r] +=
                weight * load_sample(type, row + r * f->in_stride, (x + i) * f->channels + channel);
    }
}

/* The same at any position. Where colour is weighted, the sums of alpha follow those of colour. */
DEVICE void sum_row_anywhere(const frame *f, GLOBAL const uchar *page, GLOBAL const real *weights,
                             tap_range taps, int x, int y, int channel, real *sums) {
    int rows[GENERAL_ROWS], last = f->channels - 1;
    UNROLL
    for (int r = 0; r < GENERAL_ROWS; r++)
        rows[r] = fold(f, y + r, f->in_height);
    NO_UNROLL
    for (int i = taps.first; i < taps.end; i++) {
        real weight = weights[i];
        int column = fold(f, x + i, f->in_width);
        if (weight == 0 || column == OUTSIDE)
            continue;
        UNROLL
        for (int r = 0; r < GENERAL_ROWS; r++) {
            if (rows[r] == OUTSIDE)
                continue;
            GLOBAL const uchar *row = input_row(f, page, rows[r]);
            real value = load_sample(f->in_type, row, column * f->channels + channel);
            if (!PRECISE && f->alpha == RULE_WEIGHTED && channel != last) {
                real alpha = load_sample(f->in_type, row, column * f->channels + last);
                value *= alpha;
                sums[GENERAL_ROWS + r] += weight * alpha;
            }
            sums[r] += weight * value;
        }
    }
}

/* `type` is the input's if the taps lie inside and colour is not weighted, and otherwise this. */
#define ANYWHERE_TYPE (-1)

/* Each filter row has its own sum, and so has each page. */
DEVICE void sum_pages(const frame *f, GLOBAL const uchar *in, const stencil_frame *filter,
                      spans taps, int x, int y, int channel, int type, real *sums) {
    const int count = type == ANYWHERE_TYPE ? 2 * GENERAL_ROWS : GENERAL_ROWS;
    x += f->left - filter->anchor_x;
    y += f->top - filter->anchor_y;
    NO_UNROLL
    for (int k = 0; k < filter->depth; k++) {
        int z = fold(f, f->front + k - filter->anchor_z, f->in_depth);
        GLOBAL const uchar *page = in + (z - f->front) * f->in_page_stride;
        real page_sums[2 * GENERAL_ROWS] = {0};
        NO_UNROLL
        for (int j = 0; j < filter->height && z != OUTSIDE; j++) {
            int row = k * filter->height + j;
            GLOBAL const real *weights = taps.weights + row * filter->width;
            real row_sums[2 * GENERAL_ROWS] = {0};
            if (type == ANYWHERE_TYPE)
                sum_row_anywhere(f, page, weights, taps.rows[row], x, y + j, channel, row_sums);
            else
                sum_row_inside(f, page, weights, taps.rows[row], x, y + j, channel, type, row_sums);
            UNROLL
            for (int r = 0; r < count; r++)
                page_sums[r] += row_sums[r];
        }
        UNROLL
        for (int r = 0; r < count; r++)
            sums[r] += page_sums[r];
    }
}

/* Fills 2 * GENERAL_ROWS sums for the outputs from (x, y) down. */
DEVICE void sum_taps(const frame *f, GLOBAL const uchar *in, const stencil_frame *filter,
                     spans taps, int x, int y, int channel, real *sums) {
    UNROLL
    for (int r = 0; r < 2 * GENERAL_ROWS; r++)
        sums[r] = 0;
    bool is_rare_type = !PRECISE && f->in_type > SAMPLE_F32;
    if (!taps_lie_inside(f, filter, x, y) || f->alpha == RULE_WEIGHTED || is_rare_type)
        sum_pages(f, in, filter, taps, x, y, channel, ANYWHERE_TYPE, sums);
    else if (!PRECISE && f->in_type == SAMPLE_U8)
        sum_pages(f, in, filter, taps, x, y, channel, SAMPLE_U8, sums);
    else if (!PRECISE && f->in_type == SAMPLE_U16)
        sum_pages(f, in, filter, taps, x, y, channel, SAMPLE_U16, sums);
    else
        sum_pages(f, in, filter, taps, x, y, channel, SAMPLE_F32, sums);
}

/* Devices disagree on a NaN's bits, so one stands for all. */
#undef THE_NAN
#if PRECISE
#define THE_NAN as_double((int64_t)0x7ff8 << 48)
#else
#define THE_NAN 0x7fc00000u
#endif

DEVICE void store_sum(const frame *f, GLOBAL const uchar *in, GLOBAL uchar *out, int x, int y,
                      int channel, real sum, real alpha_sum, uint *clamped) {
    int index = x * f->channels + channel;
    bool alpha = is_alpha(f, channel);
    if (alpha && f->alpha == RULE_KEPT)
        sum = sample_under(f, in, y, index);
    real value = alpha ? finish_alpha(f, sum) : finish_colour(f, sum, alpha_sum, false);
    encoded bits = alpha ? encode_alpha(f, value) : encode(f, value, true, clamped);
    store_sample(f->out_type, output_row(f, out, y), index,
                 (PRECISE || f->out_type == SAMPLE_F32) && isnan(value) ? THE_NAN : bits);
}

/* Stores the first `rows` of sum_taps()'s sums. The loop stays rolled, which keeps the first build
 * short. */
DEVICE uint store_sums(const frame *f, GLOBAL const uchar *in, GLOBAL uchar *out, int x, int y,
                       int channel, int rows, real *sums) {
    uint clamped = 0;
    NO_UNROLL
    for (int r = 0; r < rows; r++) {
        store_sum(f, in, out, x, y + r, channel, sums[0], sums[GENERAL_ROWS], &clamped);
        UNROLL
        for (int later = 1; later < 2 * GENERAL_ROWS; later++)
            sums[later - 1] = sums[later];
    }
    return clamped;
}
