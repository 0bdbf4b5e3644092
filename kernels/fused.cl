/* Any number of small filters and the arithmetic round them, in one launch:
 *
 *     LOAD_SECTION -> COLUMN_SUMS -> MIDDLE_SECTION -> ROW_SUMS -> STORE_SECTION
 *
 * The sections are parts of one pointwise program, which hand values to the sums by OP_EXPORT and
 * take them by OP_IMPORT. The build lists them, so every loop here unrolls and nothing is decoded.
 *
 * A group makes ROWS rows of TILE_WIDTH outputs, in three phases with planes of local memory
 * between them:
 *
 *  1. A thread walks down one column of the tile or its halo, with all its sums in registers. A
 *     column sum may also be a small dense filter, for which it takes WIDTH neighbouring columns.
 *  2. A thread sums ROWS neighbouring outputs of one row. Sum k replaces plane k.
 *  3. A thread has one column again, so that neighbouring threads store neighbouring samples. */

#define SPAN ((ROWS - 1) * STEP_Y + TOP + BOTTOM + 1) /* the rows that a thread loads */
#define WIDTH (DENSE_LEFT + DENSE_RIGHT + 1)
#define PITCH (THREADS + LANES) /* an odd count of vectors, which spreads rows over the banks */
#define PLANE (ROWS * PITCH)

/* Where a view's own border gives OUTSIDE, the border of the value that is summed gives this. */
#define OUTSIDE_THE_SUM (-2)

/* ---- Sums. Each keeps ROWS outputs, and is given the samples along a line one by one. ---- */

/* The second half is a box's running sums. */
typedef real output_sums[2 * ROWS];

/* A line of weights, whose positions are `spacing` apart. A first position of COPY takes the sample
 * as it is. */
typedef struct sum_line {
    int length, step, first_position, spacing, is_box;
} sum_line;

/* A box sums its outputs in blocks that all have some samples in common. Those are added once, and
 * each output then takes a suffix of the samples before them and a prefix of those after. Nothing
 * is ever subtracted, so a NaN or an outlier stays within the box. */
DEVICE void add_to_box(real *sums, int length, int at, real value) {
    const int block = length >= ROWS ? ROWS : length >= 8 ? 8 : 4;
    UNROLL
    for (int first = 0; first < ROWS; first += block) {
        const int place = at - first;
        real *own = sums + first, *prefix = sums + ROWS + first;
        if (place >= 0 && place < block) {
            own[place] = value;
        } else if (place >= block && place < length) {
            own[block - 1] += value;
        } else if (place >= length && place < length + block - 1) {
            *prefix = place == length ? value : *prefix + value;
            own[place - length + 1] += *prefix;
        }
        UNROLL
        for (int k = ROWS - 2; k >= 0; k--)
            if (place == length - 1 && k < block - 1)
                own[k] += own[k + 1];
    }
}

/* `at` counts from the first position of the first output. */
DEVICE void add_to_line(real *sums, sum_line line, tap_list weights, int at, real value) {
    if (line.is_box) {
        add_to_box(sums, line.length, at, value);
        return;
    }
    UNROLL
    for (int o = 0; o < ROWS; o++) {
        const int tap = at - o * line.step, position = line.first_position + tap * line.spacing;
        if (tap < 0 || tap >= line.length)
            continue;
        if (line.first_position == COPY)
            sums[o] = value;
        else if (is_tap(position))
            sums[o] = fma(tap_weight(weights, position), value, sums[o]);
    }
}

/* A box's second position may hold what rounding took from its weight. */
DEVICE real finished_sum(real sum, tap_list weights, int first_position, bool is_box) {
    if (!is_box)
        return sum;
    const real weight = tap_weight(weights, first_position);
    if (!is_tap(first_position + 1) || isinf(sum))
        return sum * weight;
    return fma(sum, weight, sum * tap_weight(weights, first_position + 1));
}

/* ---- Views. VIEWS lists each as a fused_view of src/core/fused.h. Borders are folded once for
 * each row and column, so that a load has no branch and many can be under way at once. ---- */

typedef GLOBAL uchar *row_address;

/* What a thread knows of its tile. A place is negative where it is outside. */
typedef struct tile_views {
    LOCAL row_address *rows; /* these two have TABLE_PITCH for each view that is loaded */
    LOCAL int *row_places;
    int64_t columns[VIEW_COUNT][WIDTH]; /* bytes */
    int column_places[VIEW_COUNT][WIDTH];
    pixel_run first; /* the tile's first output */
} tile_views;

/* The place in a view that lies `offset` from an output. */
DEVICE int locate(FRAME_SPACE fused_frame *f, int view, int placed, int format, int axis,
                  int output, int offset) {
    int place = output + offset;
    if (placed > OUTPUTS_OWN) {
        const axis_placement along = f->placements[placed].along[axis];
        place = along.start + along.step * output + offset;
        if ((uint)place >= (uint)along.extent && along.border != NO_BORDER &&
            (place = border_fold(along.border, place, along.extent)) == OUTSIDE)
            return OUTSIDE_THE_SUM;
    }
    return border_fold(format >> BORDER_SHIFT & 7, place + f->views[view].origin[axis],
                       f->views[view].extent[axis]);
}

/* The views go to different threads, so that none keeps the others waiting. */
DEVICE void locate_rows(FRAME_SPACE fused_frame *f, tile_views *tile, GLOBAL uchar *base, int view,
                        int placed, int format) {
    const bool is_summed = placed > OUTPUTS_OWN;
    NO_UNROLL
    for (int r = (THREAD + view * 32) % THREADS; r < (is_summed ? SPAN + SHIFTED_ROWS : ROWS);
         r += THREADS) {
        const int row = locate(f, view, placed, format, 1, tile->first.y, is_summed ? r - TOP : r);
        const int page = locate(f, view, placed, format, 2, tile->first.z, 0);
        tile->rows[view * TABLE_PITCH + r] =
            row_of(base, &f->views[view], &tile->first, max(row, 0), max(page, 0));
        tile->row_places[view * TABLE_PITCH + r] = min(row, page);
    }
}

DEVICE void locate_columns(FRAME_SPACE fused_frame *f, tile_views *tile, int view, int placed,
                           int format) {
    const bool is_summed = placed > OUTPUTS_OWN;
    const int offset = !is_summed ? THREAD : HAS_ROW_SUMS ? THREAD - LEFT : THREAD * STEP_X;
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        const int column = tile->column_places[view][i] =
            ONE_COLUMN_VIEWS >> view & 1 ? 0
                                         : locate(f, view, placed, format, 0, tile->first.x,
                                                  offset + (is_summed ? i - DENSE_LEFT : 0));
        tile->columns[view][i] = max(column, 0) * f->views[view].strides[0] +
                                 tile->first.channel * f->views[view].strides[3];
    }
}

DEVICE GLOBAL uchar *address_of(const tile_views *tile, int view, int r, int i) {
    GLOBAL uchar *address = tile->rows[view * TABLE_PITCH + r] + tile->columns[view][i];
#ifndef __OPENCL_VERSION__
    __builtin_assume(__isGlobal(address));
#endif
    return address;
}

DEVICE int place_of(const tile_views *tile, int view, int r, int i) {
    return min(tile->row_places[view * TABLE_PITCH + r], tile->column_places[view][i]);
}

DEVICE real fetch(const tile_views *tile, int view, int format, int r, int i) {
    real value;
    read_run(address_of(tile, view, r, i), 0, format, 1, &value);
    return value;
}

/* ---- Sections ---- */

/* What a section is given for one sample, and what it gives. */
typedef struct section_values {
    real loaded[VIEW_COUNT];
    int places[VIEW_COUNT]; /* negative where outside */
    real imports[MOST_SUMS], exports[MOST_SUMS];
} section_values;

/* Every instruction but a store. */
DEVICE void execute_in_section(section_values *values, pointwise_registers registers,
                               uint instruction, int format) {
    const int operation = FIELD(instruction, FIELD_OPERATION), a = FIELD(instruction, FIELD_A);
    const int b = FIELD(instruction, FIELD_B), c = FIELD(instruction, FIELD_C);
    real *value = registers[FIELD(instruction, FIELD_VALUE)];
    if (operation == OP_LOAD) {
        const bool is_missing = format & HAS_NODATA && values->loaded[a] == registers[b][0];
        const bool is_outside =
            (format >> BORDER_SHIFT & 7) == FOLD_ZERO && values->places[a] == OUTSIDE;
        *value = is_outside ? registers[c][0] : is_missing ? NOT_A_NUMBER : values->loaded[a];
    } else if (operation == OP_IMPORT) {
        *value = values->imports[a];
    } else if (operation == OP_EXPORT) {
        values->exports[a] = c && values->places[b] == OUTSIDE_THE_SUM ? 0 : *value;
    } else {
        calculate(operation, 1, registers[a], registers[b], registers[c], value);
    }
}

#define EXECUTE_IN_SECTION(instruction, format)                                                    \
    execute_in_section(&values, registers, instruction, format);

/* ---- The phases ---- */

DEVICE void sum_columns(tap_list weights, const tile_views *tile, pointwise_registers registers,
                        LOCAL real *planes) {
    real fetched[SPAN + SHIFTED_ROWS][WIDTH][VIEW_COUNT];
    output_sums sums[COLUMN_SUM_COUNT] = {{0}};
    section_values values;
    UNROLL
    for (int n = -ROWS_AHEAD * WIDTH; n < SPAN * WIDTH; n++) {
        const int i = (n + ROWS_AHEAD * WIDTH) % WIDTH, ahead = (n + ROWS_AHEAD * WIDTH) / WIDTH;
        const int r = ahead - ROWS_AHEAD;
#define FETCH_AHEAD(view, placed, format, source, shift, repeats)                                  \
    if (placed > OUTPUTS_OWN && view == source && ahead < SPAN + SHIFTED_ROWS)                     \
        fetched[ahead][i][view] = fetch(tile, view, format, repeats ? 0 : ahead, i);
        VIEWS(FETCH_AHEAD)
        if (r < 0)
            continue;
#define TAKE_FETCHED(view, placed, format, source, shift, repeats)                                 \
    if (placed > OUTPUTS_OWN) {                                                                    \
        values.loaded[view] = fetched[r + shift][i][source];                                       \
        values.places[view] = place_of(tile, source, r + shift, i);                                \
    }
        VIEWS(TAKE_FETCHED)
        LOAD_SECTION(EXECUTE_IN_SECTION)
#define ADD_TO_COLUMN(sum, source, left, top, width, height, first_position, is_box)               \
    if (i >= DENSE_LEFT - left && i < DENSE_LEFT - left + width) {                                 \
        const int column = first_position == COPY ? 0 : i - (DENSE_LEFT - left);                   \
        const sum_line line = {height, STEP_Y, first_position + column, width, is_box};            \
        add_to_line(sums[sum], line, weights, r - (TOP - top), values.exports[source]);            \
    }
        COLUMN_SUMS(ADD_TO_COLUMN)
    }
    UNROLL
    for (int view = 0; view < VIEW_COUNT; view++)
        values.places[view] = tile->column_places[view][DENSE_LEFT];
    UNROLL
    for (int o = 0; o < ROWS; o++) {
#define IMPORT_COLUMN(sum, source, left, top, width, height, first_position, is_box)               \
    values.imports[sum] = finished_sum(sums[sum][o], weights, first_position, is_box);
        COLUMN_SUMS(IMPORT_COLUMN)
        MIDDLE_SECTION(EXECUTE_IN_SECTION)
#define FILL_PLANE(sum, source, left, top, width, height, first_position, is_box)                  \
    if (sum == source)                                                                             \
        planes[sum * PLANE + o * PITCH + THREAD] = values.exports[sum];
        ROW_SUMS(FILL_PLANE)
    }
}

/* No later sum reads plane `sum`. */
DEVICE void sum_row(LOCAL real *planes, int sum, int source, int left, sum_line line,
                    tap_list weights) {
    const int row = THREAD % ROWS, first = THREAD / ROWS * ROWS, start = LEFT - left;
    LOCAL const real *window = planes + source * PLANE + row * PITCH + first * STEP_X;
    output_sums sums = {0};
    if (first < TILE_WIDTH) {
        UNROLL
        for (int k = 0; k < (ROWS - 1) * STEP_X + LEFT + RIGHT + 1; k += LANES) {
            real vector[LANES];
            load_local(window + k, vector);
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                add_to_line(sums, line, weights, k + lane - start, vector[lane]);
        }
    }
    UNROLL
    for (int o = 0; o < ROWS; o++)
        sums[o] = finished_sum(sums[o], weights, line.first_position, line.is_box);
    if (sum == source)
        BARRIER();
    UNROLL
    for (int o = 0; o < ROWS; o += LANES)
        store_local(planes + sum * PLANE + row * PITCH + first + o, sums + o);
}

/* Where a thread stores its next row of one view. A store has no border, and so needs no table. The
 * views may have different boxes, and the launch covers them all. */
typedef struct store_cursor {
    GLOBAL uchar *address;
    uint inside; /* a bit for each row that is left, the next lowest */
    real mean;   /* of the rows since the last store, if the view is averaged */
} store_cursor;

DEVICE store_cursor first_store(GLOBAL uchar *base, FRAME_SPACE pointwise_view *view,
                                const pixel_run *first) {
    const int x = first->x + THREAD + view->origin[0], y = first->y + view->origin[1];
    const int z = first->z + view->origin[2];
    const int above = min(max(-y, 0), ROWS), end = min(max(view->extent[1] - y, 0), ROWS);
    const bool has_column = (uint)x < (uint)view->extent[0] && (uint)z < (uint)view->extent[2];
    const store_cursor cursor = {row_of(base, view, first, y, z) + x * view->strides[0],
                                 has_column ? ((1u << end) - 1) >> above << above : 0, 0};
    return cursor;
}

/* `o` counts the rows that are stored together. */
DEVICE uint store_next(store_cursor *cursor, int64_t stride, int o, const pixel_run *first,
                       pointwise_registers registers, uint instruction, int format) {
    const real *value = registers[FIELD(instruction, FIELD_VALUE)];
    const bool is_averaged = AVERAGED_VIEWS >> FIELD(instruction, FIELD_A) & 1;
    const int rows = is_averaged ? FUSED_ROWS_AT_ONCE : 1;
    if (is_averaged) {
        cursor->mean =
            fma(cursor->inside >> o & 1 ? *value : 0, (real)1 / rows, o ? cursor->mean : 0);
        value = &cursor->mean;
    }
    if ((o + 1) % rows != 0)
        return 0;
    uint clamped = 0;
    if (cursor->inside & 1)
        clamped = store_at(cursor->address, 0, format, first, value,
                           registers[FIELD(instruction, FIELD_B)],
                           registers[FIELD(instruction, FIELD_C)]);
    cursor->address += rows * stride;
    cursor->inside >>= rows;
    return clamped;
}

/* Returns the count of clamped samples. */
DEVICE uint store_column(FRAME_SPACE fused_frame *f, GLOBAL uchar *const *bases,
                         const tile_views *tile, pointwise_registers registers,
                         LOCAL const real *planes) {
    store_cursor cursors[VIEW_COUNT];
#define START_STORING(view, placed, format, source, shift, repeats)                                \
    if (placed == STORED)                                                                          \
        cursors[view] = first_store(bases[view], &f->views[view], &tile->first);
    VIEWS(START_STORING)
    uint clamped = 0;
    NO_UNROLL
    for (int first = 0; first < ROWS; first += FUSED_ROWS_AT_ONCE) {
        section_values rows[FUSED_ROWS_AT_ONCE];
        UNROLL
        for (int o = 0; o < FUSED_ROWS_AT_ONCE; o++) {
#define FETCH_UNDER(view, placed, format, source, shift, repeats)                                  \
    if (placed == OUTPUTS_OWN) {                                                                   \
        rows[o].loaded[view] = fetch(tile, view, format, repeats ? 0 : first + o, 0);              \
        rows[o].places[view] = place_of(tile, view, first + o, 0);                                 \
    }
            VIEWS(FETCH_UNDER)
            UNROLL
            for (int sum = 0; sum < ROW_SUM_COUNT; sum++)
                rows[o].imports[sum] = planes[sum * PLANE + (first + o) * PITCH + THREAD];
        }
        UNROLL
        for (int o = 0; o < FUSED_ROWS_AT_ONCE; o++) {
#define EXECUTE_OR_STORE(instruction, format)                                                      \
    if (FIELD(instruction, FIELD_OPERATION) == OP_STORE) {                                         \
        const int view = FIELD(instruction, FIELD_A);                                              \
        clamped += store_next(&cursors[view], f->views[view].strides[1], o, &tile->first,          \
                              registers, instruction, format);                                     \
    } else {                                                                                       \
        execute_in_section(&rows[o], registers, instruction, format);                              \
    }
            STORE_SECTION(EXECUTE_OR_STORE)
        }
    }
    return clamped;
}

typedef struct fused_arguments {
    fused_frame frame;
    real weights[WEIGHT_ROOM];
} fused_arguments;

SHAPED_KERNEL fused(ALL_VIEWS(VIEW_PARAMETER), GLOBAL uint *counters,
                    FRAME_PARAMETER(fused_arguments, given)) {
    LOCAL_ARRAY real planes[ROW_SUM_COUNT * PLANE];
    LOCAL_ARRAY row_address rows[LOAD_COUNT * TABLE_PITCH];
    LOCAL_ARRAY int row_places[LOAD_COUNT * TABLE_PITCH];
    GLOBAL uchar *const bases[MOST_VIEWS] = {ALL_VIEWS(VIEW_ARGUMENT)};
    FRAME_SPACE fused_frame *f = &FRAME_OF(given)->frame;
    tap_list weights = FRAME_OF(given)->weights;
    const uint band = (uint)GROUP_X / f->across, page = band / f->down;
    tile_views tile = {rows, row_places};
    tile.first.x = ((uint)GROUP_X - band * f->across) * TILE_WIDTH;
    tile.first.y = (band - page * f->down) * ROWS;
    tile.first.z = page % f->deep;
    tile.first.item = page / f->deep;
    tile.first.count = 1;

    pointwise_registers registers;
    UNROLL
    for (int i = 0; i < MOST_CONSTANTS; i++)
        registers[MOST_VARIABLES + i][0] = real_from_bits(f->constants[i]);
#define LOCATE_ROWS(view, placed, format, source, shift, repeats)                                  \
    if (view == source && placed != STORED)                                                        \
        locate_rows(f, &tile, bases[view], view, placed, format);
    VIEWS(LOCATE_ROWS)

    uint clamped = 0;
    NO_UNROLL
    for (tile.first.channel = 0; tile.first.channel < f->channels; tile.first.channel++) {
#define LOCATE_SUMMED(view, placed, format, source, shift, repeats)                                \
    if (placed > OUTPUTS_OWN)                                                                      \
        locate_columns(f, &tile, view, placed, format);
        VIEWS(LOCATE_SUMMED)
        BARRIER();
        sum_columns(weights, &tile, registers, planes);
#if HAS_ROW_SUMS
        BARRIER();
#define SUM_ROW(sum, source, left, top, width, height, first_position, is_box)                     \
    {                                                                                              \
        const sum_line line = {width, STEP_X, first_position, 1, is_box};                          \
        sum_row(planes, sum, source, left, line, weights);                                         \
    }
        ROW_SUMS(SUM_ROW)
        BARRIER();
#endif
#define LOCATE_UNDER(view, placed, format, source, shift, repeats)                                 \
    if (placed == OUTPUTS_OWN)                                                                     \
        locate_columns(f, &tile, view, placed, format);
        VIEWS(LOCATE_UNDER)
        if (THREAD < TILE_WIDTH)
            clamped += store_column(f, bases, &tile, registers, planes);
    }
    count_clamped(counters, clamped);
}
