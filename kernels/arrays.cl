/* The correlation of arrays.h, summed directly or, at the end of this file, by transform.
 *
 * A group loads a block of weights, and the samples under it for a tile of outputs. Each thread
 * slides a window of registers along a row of those. A small tile leaves threads over, so they form
 * slices that share out the block's rows, and add their sums up at the end. Neighbouring threads
 * take neighbouring rows, whose odd pitch in vectors keeps them on different banks. */

typedef struct four_reals {
    real at[4];
} __attribute__((aligned(16))) four_reals;

/* The remainder, while the number becomes the quotient. Most bases here need no division. */
DEVICE int take_digit(uint *number, uint base) {
    const uint whole = *number;
    *number = base == 1 ? whole : whole < base ? 0 : whole / base;
    return (int)(whole - *number * base);
}

/* The offset of a page in each view. */
DEVICE void find_page(const arrays_frame *f, uint page, int64_t *offsets) {
    UNROLL
    for (int view = 0; view < ARRAYS_VIEWS; view++)
        offsets[view] = f->views[view].offset;
    UNROLL
    for (int axis = 0; axis < PAGE_AXES; axis++) {
        if (f->pages[axis] == 1)
            continue;
        const uint place = take_digit(&page, f->pages[axis]);
        UNROLL
        for (int view = 0; view < ARRAYS_VIEWS; view++)
            offsets[view] += place * f->views[view].page_strides[axis];
    }
}

DEVICE int place_of(int border, int index, int size) {
    if ((uint)index < (uint)size)
        return index;
    frame with_border;
    with_border.border = border;
    return fold(&with_border, index, size);
}

/* To a thread's next place in a rectangle that the group goes through row by row. */
DEVICE void walk(int *x, int *y, int across, int down, int width) {
    *x += across;
    *y += down + (*x >= width);
    *x -= *x >= width ? width : 0;
}

/* Copies a rectangle of a plane to local memory. */
DEVICE void stage(GLOBAL const uchar *plane, const arrays_view *view, int border, int left, int top,
                  int width, int height, LOCAL real *to, int pitch) {
    if (THREAD >= width * height)
        return;
    const int across = ARRAYS_THREADS % width, down = ARRAYS_THREADS / width;
    for (int x = THREAD % width, y = THREAD / width; y < height;) {
        real values[4];
        int places[4];
        UNROLL
        for (int k = 0; k < 4; k++) {
            const int column = place_of(border, left + x, view->size[0]);
            const int row = y < height ? place_of(border, top + y, view->size[1]) : OUTSIDE;
            places[k] = y < height ? y * pitch + x : OUTSIDE;
            values[k] = column == OUTSIDE || row == OUTSIDE
                            ? 0
                            : *(GLOBAL const real *)(plane + column * view->strides[0] +
                                                     row * view->strides[1]);
            walk(&x, &y, across, down, width);
        }
        UNROLL
        for (int k = 0; k < 4; k++)
            if (places[k] != OUTSIDE)
                to[places[k]] = values[k];
    }
}

DEVICE void read_eight(LOCAL const real *from, real *to) {
    const four_reals low = ((LOCAL const four_reals *)from)[0];
    const four_reals high = ((LOCAL const four_reals *)from)[1];
    UNROLL
    for (int k = 0; k < 4; k++) {
        to[k] = low.at[k];
        to[4 + k] = high.at[k];
    }
}

/* Adds up to ARRAYS_RUN taps, and moves the window on. What lies past them may not be a number. */
DEVICE void add_run(LOCAL const real *samples, LOCAL const real *weights, int taps, real *window,
                    real *sums) {
    real factors[ARRAYS_RUN];
    read_eight(weights, factors);
    read_eight(samples + ARRAYS_RUN, window + ARRAYS_RUN);
    UNROLL
    for (int tap = 0; tap < ARRAYS_RUN; tap++) {
        if (tap >= taps)
            break;
        UNROLL
        for (int k = 0; k < ARRAYS_RUN; k++)
            sums[k] = fma(factors[tap], window[tap + k], sums[k]);
    }
    UNROLL
    for (int k = 0; k < ARRAYS_RUN; k++)
        window[k] = window[ARRAYS_RUN + k];
}

DEVICE void add_segment(LOCAL const real *samples, LOCAL const real *weights, int taps,
                        real *totals) {
    real window[2 * ARRAYS_RUN], sums[ARRAYS_RUN] = {0};
    read_eight(samples, window);
    int done = 0;
    for (; done + ARRAYS_RUN < taps; done += ARRAYS_RUN)
        add_run(samples + done, weights + done, ARRAYS_RUN, window, sums);
    add_run(samples + done, weights + done, taps - done, window, sums);
    UNROLL
    for (int k = 0; k < ARRAYS_RUN; k++)
        totals[k] += sums[k];
}

DEVICE GLOBAL real *real_at(GLOBAL uchar *page, const arrays_view *view, int x, int y, int z) {
    return (GLOBAL real *)(page + x * view->strides[0] + y * view->strides[1] +
                           z * view->strides[2]);
}

KERNEL TYPED(correlate_arrays)(GLOBAL const uchar *restrict samples,
                               GLOBAL const uchar *restrict weights, GLOBAL uchar *restrict out,
                               UNCOPIED arrays_frame f, arrays_tiling t) {
    LOCAL_ARRAY real memory[ARRAYS_LOCAL_BYTES / sizeof(real)];
    LOCAL real *block = memory + t.samples_pitch * (t.tile[1] + t.block[1] - 1);
    const arrays_view *in = &f.views[SAMPLES_VIEW], *by = &f.views[WEIGHTS_VIEW];
    const arrays_view *to = &f.views[OUT_VIEW];

    const int64_t plane = t.first_plane + GROUP_Y;
    uint number = t.first_group + GROUP_X, page = (uint)plane;
    const int part = take_digit(&number, t.parts);
    const int left = take_digit(&number, t.tiles[0]) * t.tile[0], top = number * t.tile[1];
    const int z = take_digit(&page, to->size[2]);
    int64_t offsets[ARRAYS_VIEWS];
    find_page(&f, page, offsets);

    const int tile_threads = t.tile[0] / ARRAYS_RUN * t.tile[1];
    const int slices = ARRAYS_THREADS / tile_threads, slice = THREAD / tile_threads;
    const int x = THREAD % tile_threads / t.tile[1] * ARRAYS_RUN, y = THREAD % t.tile[1];
    real totals[ARRAYS_RUN] = {0};
    for (int index = part; index < t.blocks[0] * t.blocks[1] * by->size[2]; index += t.parts) {
        uint tap_z = index;
        const int first_x = take_digit(&tap_z, t.blocks[0]) * t.block[0];
        const int first_y = take_digit(&tap_z, t.blocks[1]) * t.block[1];
        const int width = min(t.block[0], by->size[0] - first_x);
        const int height = min(t.block[1], by->size[1] - first_y);
        const int sample_z = place_of(f.border, f.origin[2] + z + (int)tap_z, in->size[2]);
        if (sample_z != OUTSIDE) {
            stage(samples + offsets[SAMPLES_VIEW] + sample_z * in->strides[2], in, f.border,
                  f.origin[0] + left + first_x, f.origin[1] + top + first_y, t.tile[0] + width - 1,
                  t.tile[1] + height - 1, memory, t.samples_pitch);
            stage(weights + offsets[WEIGHTS_VIEW] + tap_z * by->strides[2], by, FOLD_ZERO, first_x,
                  first_y, width, height, block, t.weights_pitch);
        }
        BARRIER();
        const int end = sample_z != OUTSIDE && slice < slices ? width : 0;
        for (int row = slice % height, column = slice / height * ARRAYS_SEGMENT; column < end;) {
            add_segment(memory + (y + row) * t.samples_pitch + x + column,
                        block + row * t.weights_pitch + column,
                        min((int)ARRAYS_SEGMENT, width - column), totals);
            for (row += slices; row >= height; row -= height)
                column += ARRAYS_SEGMENT;
        }
        BARRIER();
    }

    const int pitch = t.tile[0] + 1, slice_pitch = pitch * t.tile[1];
    UNROLL
    for (int k = 0; k < ARRAYS_RUN; k++)
        if (slice < slices)
            memory[slice * slice_pitch + y * pitch + x + k] = totals[k];
    BARRIER();
    const int across = ARRAYS_THREADS % t.tile[0], down = ARRAYS_THREADS / t.tile[0];
    const int rows = min(t.tile[1], to->size[1] - top);
    for (int column = THREAD % t.tile[0], row = THREAD / t.tile[0]; row < rows;
         walk(&column, &row, across, down, t.tile[0])) {
        if (left + column >= to->size[0])
            continue;
        real sum = 0;
        for (int other = 0; other < slices; other++)
            sum += memory[other * slice_pitch + row * pitch + column];
        const int64_t sample = (plane * to->size[1] + top + row) * to->size[0] + left + column;
        if (t.parts > 1)
            ((GLOBAL real *)out)[sample * t.parts + part] = sum;
        else
            *real_at(out + offsets[OUT_VIEW], to, left + column, top + row, z) = sum;
    }
}

/* In a fixed order, so that every run gives the same bits. */
KERNEL TYPED(add_parts)(GLOBAL const real *restrict parts, GLOBAL uchar *restrict out,
                        UNCOPIED arrays_frame f, arrays_tiling t) {
    const arrays_view *to = &f.views[OUT_VIEW];
    const uint sample = GROUP_X * ARRAYS_THREADS + THREAD, row = sample / to->size[0];
    const uint plane = row / to->size[1], page = plane / to->size[2];
    if (page >= f.page_count)
        return;
    real sum = 0;
    for (int part = 0; part < t.parts; part++)
        sum += parts[(int64_t)sample * t.parts + part];
    int64_t offsets[ARRAYS_VIEWS];
    find_page(&f, page, offsets);
    *real_at(out + offsets[OUT_VIEW], to, sample % to->size[0], row % to->size[1],
             plane % to->size[2]) = sum;
}

/* ---- By transform: the samples' spectrum times the conjugate of the weights'. Each plane of the
 * output is one tile, which is large enough for nothing to wrap round. ---- */

typedef struct tile_place {
    int x, y, z;
    bool exists;
    int64_t offsets[ARRAYS_VIEWS];
} tile_place;

DEVICE tile_place place_in_tiles(const arrays_frame *f, const arrays_batch *batch, uint index) {
    const uint row = index / batch->width;
    const int64_t plane = batch->first_plane + row / batch->height;
    const int64_t page = plane / f->views[OUT_VIEW].size[2];
    tile_place found;
    found.x = index % batch->width;
    found.y = row % batch->height;
    found.z = (int)(plane - page * f->views[OUT_VIEW].size[2]);
    found.exists = page < f->page_count;
    find_page(f, (uint)page, found.offsets);
    return found;
}

DEVICE real2 read_complex(GLOBAL const uchar *page, const arrays_view *view, int border, int x,
                          int y, int z, bool is_wanted) {
    x = place_of(border, x, view->size[0]);
    y = place_of(border, y, view->size[1]);
    z = place_of(border, z, view->size[2]);
    real2 value;
    value.x = value.y = 0;
    if (is_wanted && x != OUTSIDE && y != OUTSIDE && z != OUTSIDE)
        value.x = *real_at((GLOBAL uchar *)page, view, x, y, z);
    return value;
}

KERNEL TYPED(cut_arrays)(GLOBAL const uchar *restrict samples, GLOBAL const uchar *restrict weights,
                         GLOBAL real2 *restrict sample_tiles, GLOBAL real2 *restrict weight_tiles,
                         UNCOPIED arrays_frame f, arrays_batch batch) {
    const uint index = GROUP_X * ARRAYS_THREADS + THREAD;
    if (index >= batch.count)
        return;
    const arrays_view *by = &f.views[WEIGHTS_VIEW], *to = &f.views[OUT_VIEW];
    const tile_place at = place_in_tiles(&f, &batch, index);
    const bool is_under =
        at.x < to->size[0] + by->size[0] - 1 && at.y < to->size[1] + by->size[1] - 1;
    sample_tiles[index] = read_complex(samples + at.offsets[SAMPLES_VIEW], &f.views[SAMPLES_VIEW],
                                       f.border, f.origin[0] + at.x, f.origin[1] + at.y,
                                       f.origin[2] + at.z, at.exists && is_under);
    weight_tiles[index] =
        read_complex(weights + at.offsets[WEIGHTS_VIEW], by, FOLD_ZERO, at.x, at.y, 0, at.exists);
}

KERNEL TYPED(multiply_arrays)(GLOBAL real2 *restrict samples, GLOBAL const real2 *restrict weights,
                              arrays_batch batch) {
    const uint index = GROUP_X * ARRAYS_THREADS + THREAD;
    if (index >= batch.count)
        return;
    const real gain = 1 / ((real)batch.width * (real)batch.height);
    const real2 a = samples[index], b = weights[index];
    real2 product;
    product.x = a.x * gain * b.x + a.y * gain * b.y;
    product.y = a.y * gain * b.x - a.x * gain * b.y;
    samples[index] = product;
}

KERNEL TYPED(paste_arrays)(GLOBAL const real2 *restrict tiles, GLOBAL uchar *restrict out,
                           UNCOPIED arrays_frame f, arrays_batch batch) {
    const uint index = GROUP_X * ARRAYS_THREADS + THREAD;
    const arrays_view *to = &f.views[OUT_VIEW];
    if (index >= batch.count || (int)(index % batch.width) >= to->size[0])
        return;
    const tile_place at = place_in_tiles(&f, &batch, index);
    if (at.exists && at.y < to->size[1])
        *real_at(out + at.offsets[OUT_VIEW], to, at.x, at.y, at.z) = tiles[index].x;
}
