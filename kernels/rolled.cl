/* Any filter with no build of its own, at over half the speed of an unrolled kernel.
 *
 * A group makes a tile of each channel in turn. It stages the input under a block of the filter in
 * local memory, and skips the block if that is all zeros. A thread sums a segment of one row, CHUNK
 * taps at a time. With `marks`, it makes only the samples that are marked there, and only if they
 * were too many to list. */

enum { SEGMENT = 16, CHUNK = 8 };
enum { PITCH = ROLLED_PITCH(PRECISE), BLOCK_HEIGHT = ROLLED_BLOCK_HEIGHT(PRECISE) };
enum { STAGED_ROWS = ROLLED_HEIGHT + BLOCK_HEIGHT - 1 };

/* So many rows of a block keep a running float within LONGEST_RUN taps. */
enum { SUMMED_ROWS = 4 };

/* Whether any thread of the group says so. `votes` is 0 before and after. */
DEVICE bool any_thread(bool says_so, LOCAL uint *votes) {
    if (says_so)
        atomic_or(votes, 1);
    BARRIER();
    bool found = *votes != 0;
    BARRIER();
    if (THREAD == 0)
        *votes = 0;
    BARRIER();
    return found;
}

/* For the block whose first weight lies over `first` at the tile's first output. Each thread stages
 * one column, and returns whether that has more than zeros. */
DEVICE bool stage_block(const frame *f, GLOBAL const uchar *page, int channel, place first,
                        int piece, int width, int height, LOCAL real *tile) {
    if (THREAD >= ROLLED_WIDTH + width - 1)
        return false;
    first.x += THREAD;
    int rows = ROLLED_HEIGHT + height - 1;
    bool has_any = false;
    NO_UNROLL
    for (int start = 0; start < rows; start += ROWS_AT_ONCE) {
        real values[ROWS_AT_ONCE];
        load_down(f, page, below(first, start, piece), channel, piece, rows - start, values);
        UNROLL
        for (int n = 0; n < ROWS_AT_ONCE; n++) {
            tile[(start + n) * PITCH + THREAD] = values[n];
            has_any |= values[n] != 0;
        }
    }
    return has_any;
}

DEVICE void add_row(LOCAL const real *samples, GLOBAL const real *weights, int first, int end,
                    real *sums) {
    NO_UNROLL
    for (int start = first / 4 * 4; start < end; start += CHUNK) {
        real window[SEGMENT + CHUNK], chunk[CHUNK];
        UNROLL
        for (int i = 0; i < CHUNK; i++)
            chunk[i] = start + i < end ? weights[start + i] : 0;
        UNROLL
        for (int k = 0; k < SEGMENT + CHUNK; k += LANES)
            load_local(samples + start + k, window + k);
        UNROLL
        for (int i = 0; i < CHUNK; i++) {
            if (chunk[i] == 0)
                continue;
            UNROLL
            for (int k = 0; k < SEGMENT; k++)
                sums[k] = fma(chunk[i], window[i + k], sums[k]);
        }
    }
}

DEVICE void move_sums(real *from, real *to) {
    UNROLL
    for (int k = 0; k < SEGMENT; k++) {
        to[k] += from[k];
        from[k] = 0;
    }
}

/* No further tap can change a NaN. */
DEVICE bool has_a_number(const real *sums, const real *more) {
    bool found = false;
    UNROLL
    for (int k = 0; k < SEGMENT; k++)
        found |= sums[k] == sums[k] && more[k] == more[k];
    return found;
}

DEVICE LOCAL real *thread_segment(LOCAL real *tile) {
    return tile + THREAD % ROLLED_HEIGHT * PITCH + THREAD / ROLLED_HEIGHT * SEGMENT;
}

/* The block starts at position `left` of row `first_row` of the filter, counted through its pages.
 */
DEVICE void add_block(const stencil_frame *filter, spans taps, int left, int first_row, int height,
                      LOCAL real *tile, real *page_sums) {
    real sums[SEGMENT] = {0};
    NO_UNROLL
    for (int j = 0; j < height; j++) {
        tap_range row = taps.rows[first_row + j];
        add_row(thread_segment(tile) + j * PITCH,
                taps.weights + (first_row + j) * filter->width + left, max(row.first - left, 0),
                min(row.end - left, (int)ROLLED_BLOCK_WIDTH), sums);
        if (j % SUMMED_ROWS == SUMMED_ROWS - 1 || j == height - 1)
            move_sums(sums, page_sums);
    }
}

DEVICE place first_output(int piece) {
    place first = {GROUP_X * ROLLED_WIDTH * (piece ? ROLLED_HEIGHT : 1),
                   GROUP_Y * (piece ? 1 : ROLLED_HEIGHT)};
    return first;
}

/* Leaves the sums in the tile. */
DEVICE void sum_tile(const frame *f, GLOBAL const uchar *in, const stencil_frame *filter,
                     spans taps, int channel, int piece, bool is_wanted, LOCAL real *tile,
                     LOCAL uint *votes) {
    int x = f->left + first_output(piece).x - filter->anchor_x;
    int y = f->top + first_output(piece).y - filter->anchor_y;
    int across = DIVIDE_UP(filter->width, ROLLED_BLOCK_WIDTH),
        down = DIVIDE_UP(filter->height, BLOCK_HEIGHT);
    int blocks = is_wanted ? across * down * filter->depth : 0;
    real page_sums[SEGMENT] = {0}, totals[SEGMENT] = {0};
    NO_UNROLL
    for (int block = 0; block < blocks; block++) {
        int left = block % across * ROLLED_BLOCK_WIDTH, top = block / across % down * BLOCK_HEIGHT;
        int k = block / (across * down), z = fold(f, f->front + k - filter->anchor_z, f->in_depth);
        int height = min(filter->height - top, (int)BLOCK_HEIGHT);
        const place first = {x + left, y + top};
        bool has_any =
            z != OUTSIDE &&
            stage_block(f, in + (z - f->front) * f->in_page_stride, channel, first, piece,
                        min(filter->width - left, (int)ROLLED_BLOCK_WIDTH), height, tile);
        if (any_thread(has_any, votes))
            add_block(filter, taps, left, k * filter->height + top, height, tile, page_sums);
        if (!any_thread(has_a_number(page_sums, totals), votes))
            blocks = block + 1;
        if (block + 1 == blocks || (block + 1) % (across * down) == 0)
            move_sums(page_sums, totals);
    }
    UNROLL
    for (int k = 0; k < SEGMENT; k += LANES)
        store_local(thread_segment(tile) + k, totals + k);
    BARRIER();
}

KERNEL TYPED(rolled)(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                     GLOBAL uint *counters, frame whole, GLOBAL const tap_range *restrict table,
                     stencil_frame filter, int piece, GLOBAL const uint *marks, mark_frame marked) {
    LOCAL_ARRAY real tile[STAGED_ROWS * PITCH];
    LOCAL_ARRAY uint votes[1];
    if (marked.words && !marks[MARK_OVERFLOWS])
        return;
    frame f = whole;
    spans taps = spans_of(table, &filter, turn_to_page(&f, GROUP_Z));
    int item = f.first_item + GROUP_Z / f.out_depth;
    place top = first_output(piece);
    top.x += THREAD % ROLLED_WIDTH;
    int rows = min(rows_within(top, f.out_width, f.out_height, piece), (int)ROLLED_HEIGHT);
    const int row_spacing = ROLLED_THREADS / ROLLED_WIDTH;
    uint clamped = 0;
    if (THREAD == 0)
        *votes = 0;
    BARRIER();
    NO_UNROLL
    for (int channel = 0; channel < f.channels; channel++) {
        uint wanted = 0; /* a bit for each row */
        for (int r = THREAD / ROLLED_WIDTH; r < rows; r += row_spacing)
            wanted |= (uint)(!marked.words || is_marked(marks, mark_bit(&f, &marked, item, channel,
                                                                        below(top, r, piece))))
                      << r;
        sum_tile(&f, in, &filter, taps, channel, piece, any_thread(wanted != 0, votes), tile,
                 votes);
        NO_UNROLL
        for (int r = THREAD / ROLLED_WIDTH; r < rows && wanted; r += row_spacing)
            if (wanted >> r & 1)
                store_sum(&f, in, out, below(top, r, piece).x, below(top, r, piece).y, channel,
                          tile[r * PITCH + THREAD % ROLLED_WIDTH], 0, &clamped);
    }
    count_clamped(counters, clamped);
}
