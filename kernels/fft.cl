/* The steps round a library's transforms: cut overlapping tiles out of the image, multiply their
 * spectra by the filter's, and put back the part of each tile that did not wrap round.
 *
 * A transform would spread a NaN or an overflow over its whole tile. Such a sample is left out, its
 * piece is marked, and marked pieces are summed directly instead. */

enum { HAS_WILD_SAMPLE = 1, HAS_FRACTION = 2 };

#define TAMEST_WILD_SAMPLE 1e24f

typedef struct piece {
    int x, y, page, channel; /* of its first output */
} piece;

DEVICE piece locate_piece(const frame *f, const tiling *cut, int index) {
    int tile = (cut->first_piece + index) / f->channels;
    int row = tile / cut->across;
    piece found = {tile % cut->across * cut->useful_width, row % cut->down * cut->useful_height,
                   row / cut->down,
                   (cut->first_piece + index) % f->channels};
    return found;
}

/* The tiles lie one under another; a thread has FFT_ROWS rows of one column. */
KERNEL cut_tiles(GLOBAL const uchar *restrict in, GLOBAL float2 *restrict tiles, GLOBAL uint *marks,
                 frame whole, tiling cut, stencil_frame filter) {
    int i = GROUP_X * GROUP_SIZE + THREAD;
    int pair = GROUP_Y * FFT_ROWS / cut.height, j = GROUP_Y * FFT_ROWS % cut.height;
    if (i >= cut.width)
        return;
    float values[2][FFT_ROWS];
    UNROLL
    for (int part = 0; part < 2; part++) {
        int index = 2 * pair + part;
        piece from = locate_piece(&whole, &cut, index);
        frame f = whole;
        turn_to_page(&f, from.page);
        int column = index < cut.piece_count ? fold(&f, f.left + from.x + i - filter.anchor_x, f.in_width) : OUTSIDE;
        int rows[FFT_ROWS];
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++)
            rows[r] = fold(&f, f.top + from.y + j + r - filter.anchor_y, f.in_height);
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++)
            values[part][r] = rows[r] == OUTSIDE || column == OUTSIDE
                                  ? 0
                                  : load_sample(f.in_type, input_row(&f, in, rows[r]),
                                                column * f.channels + from.channel);
        uint found = 0;
        UNROLL
        for (int r = 0; r < FFT_ROWS; r++) {
            float value = values[part][r];
            bool wild = !(fabs(value) < TAMEST_WILD_SAMPLE);
            found |= wild ? HAS_WILD_SAMPLE : cut.whole && value != rint(value) ? HAS_FRACTION : 0;
            values[part][r] = wild ? 0 : value;
        }
        if (found)
            atomic_or(marks + index, found);
    }
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++) {
        float2 both = {values[0][r], values[1][r]};
        tiles[(int64_t)(GROUP_Y * FFT_ROWS + r) * cut.width + i] = both;
    }
}

/* By the conjugate, which makes it a correlation. A thread has two frequencies. */
KERNEL multiply_spectra(GLOBAL float4 *restrict tiles, GLOBAL const float4 *restrict spectrum,
                        tiling cut) {
    int k = GROUP_X * GROUP_SIZE + THREAD, count = cut.width * cut.height / 2;
    if (k >= count)
        return;
    GLOBAL float4 *place = tiles + (int64_t)GROUP_Y * count + k;
    float4 a = *place, b = spectrum[k];
    float4 product = {fma(a.x, b.x, a.y * b.y), fma(a.y, b.x, -a.x * b.y), fma(a.z, b.z, a.w * b.w),
                      fma(a.w, b.z, -a.z * b.w)};
    *place = product;
}

/* A thread has GENERAL_ROWS rows of one column. */
KERNEL paste_tiles(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                   GLOBAL uint *counters, frame whole, GLOBAL const span *restrict table, stencil_frame filter,
                   GLOBAL const float2 *restrict tiles, GLOBAL const uint *marks, tiling cut) {
    int i = GROUP_X * GROUP_SIZE + THREAD;
    int pair = GROUP_Y * GENERAL_ROWS / cut.height, j = GROUP_Y * GENERAL_ROWS % cut.height;
    if (i >= cut.useful_width || j >= cut.useful_height)
        return;
    float2 both[GENERAL_ROWS];
    UNROLL
    for (int r = 0; r < GENERAL_ROWS; r++)
        both[r] = tiles[(int64_t)(GROUP_Y * GENERAL_ROWS + r) * cut.width + i];
    uint clamped = 0;
    NO_UNROLL
    for (int index = 2 * pair; index < min(2 * pair + 2, cut.piece_count); index++) {
        piece to = locate_piece(&whole, &cut, index);
        frame f = whole;
        turn_to_page(&f, to.page);
        int x = to.x + i, y = to.y + j;
        if (x >= f.out_width || y >= f.out_height)
            continue;
        float sums[2 * GENERAL_ROWS] = {0};
        UNROLL
        for (int r = 0; r < GENERAL_ROWS; r++) {
            float sum = cut.gain * (index % 2 ? both[r].y : both[r].x);
            sums[r] = cut.whole && !marks[index] ? rint(sum) : sum;
        }
        if (marks[index] & HAS_WILD_SAMPLE)
            sum_taps(&f, in, &filter, spans_of(table, &filter, 0), x, y, to.channel, sums);
        int rows = min(min(cut.useful_height - j, f.out_height - y), (int)GENERAL_ROWS);
        clamped += store_sums(&f, in, out, &filter, x, y, to.channel, rows, sums);
    }
    count_clamped(counters, clamped);
}
