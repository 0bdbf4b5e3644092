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

DEVICE real finished_sum(real sum, tap_list weights, int first_position, bool is_box) {
    return is_box ? sum * tap_weight(weights, first_position) : sum;
}

/* ---- Loads ---- */

/* What a thread knows of its tile. Borders are folded once, into `rows` and `columns`. */
typedef struct tile_views {
    GLOBAL uchar *bases[MOST_VIEWS];
    GLOBAL uchar *addresses[VIEW_COUNT][WIDTH]; /* of each column's first row */
    int columns[VIEW_COUNT][WIDTH];             /* negative where the column or page is outside */
    LOCAL int *rows;                            /* TABLE_PITCH for each view */
    pixel_run first;                            /* the tile's first output */
} tile_views;

/* The place in a view that lies `offset` from an output. */
DEVICE int locate(FRAME_SPACE fused_frame *f, int view, int placed, int format, int axis,
                  int output, int offset) {
    const axis_placement along = f->placements[placed].along[axis];
    int place = along.start + along.step * output + offset;
    if (placed && along.border != NO_BORDER) {
        place = border_fold(along.border, place, along.extent);
        if (place == OUTSIDE)
            return OUTSIDE_THE_SUM;
    }
    return border_fold(format >> BORDER_SHIFT & 7, place + f->views[view].origin[axis],
                       f->views[view].extent[axis]);
}

DEVICE void locate_rows(FRAME_SPACE fused_frame *f, tile_views *tile, int view, int placed,
                        int format) {
    for (int r = THREAD; r < (placed ? SPAN : ROWS); r += THREADS)
        tile->rows[view * TABLE_PITCH + r] =
            locate(f, view, placed, format, 1, tile->first.y, placed ? r - TOP : r);
}

DEVICE void locate_columns(FRAME_SPACE fused_frame *f, tile_views *tile, int view, int placed,
                           int format) {
    FRAME_SPACE int64_t *strides = f->views[view].strides;
    const int page = locate(f, view, placed, format, 2, tile->first.z, 0);
    const int offset = !placed ? THREAD : HAS_ROW_SUMS ? THREAD - LEFT : THREAD * STEP_X;
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        const int column = locate(f, view, placed, format, 0, tile->first.x,
                                  offset + (placed ? i - DENSE_LEFT : 0));
        tile->columns[view][i] = min(column, min(page, 0));
        tile->addresses[view][i] = tile->bases[view] + f->views[view].offset +
                                   max(column, 0) * strides[0] + max(page, 0) * strides[2] +
                                   tile->first.channel * strides[3] + tile->first.item * strides[4];
    }
}

/* It has no branch, so that many loads can be under way at once. */
DEVICE real fetch(FRAME_SPACE fused_frame *f, const tile_views *tile, int view, int format,
                  bool may_be_outside, int r, int i) {
    const int row = tile->rows[view * TABLE_PITCH + r], stride = (int)f->views[view].strides[1];
    real value;
    read_run(tile->addresses[view][i] + (int64_t)(may_be_outside ? max(row, 0) : row) * stride, 0,
             format, 1, &value);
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

DEVICE void sum_columns(FRAME_SPACE fused_frame *f, tap_list weights, const tile_views *tile,
                        pointwise_registers registers, LOCAL real *planes) {
    real fetched[SPAN][WIDTH][VIEW_COUNT];
    output_sums sums[COLUMN_SUM_COUNT] = {{0}};
    section_values values;
    UNROLL
    for (int n = -ROWS_AHEAD * WIDTH; n < SPAN * WIDTH; n++) {
        const int i = (n + ROWS_AHEAD * WIDTH) % WIDTH, ahead = (n + ROWS_AHEAD * WIDTH) / WIDTH;
        const int r = ahead - ROWS_AHEAD;
#define FETCH_AHEAD(view, placed, format, may_be_outside)                                          \
    if (placed && ahead < SPAN)                                                                    \
        fetched[ahead][i][view] = fetch(f, tile, view, format, may_be_outside, ahead, i);
        VIEWS(FETCH_AHEAD)
        if (r < 0)
            continue;
#define TAKE_FETCHED(view, placed, format, may_be_outside)                                         \
    if (placed) {                                                                                  \
        values.loaded[view] = fetched[r][i][view];                                                 \
        values.places[view] = min(tile->rows[view * TABLE_PITCH + r], tile->columns[view][i]);     \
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
        values.places[view] = tile->columns[view][DENSE_LEFT];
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

/* The values that a launch stores may have different boxes. It covers them all. */
DEVICE uint store_if_inside(FRAME_SPACE fused_frame *f, const tile_views *tile,
                            const pixel_run *run, pointwise_registers registers, uint instruction,
                            int format) {
    const int a = FIELD(instruction, FIELD_A);
    FRAME_SPACE pointwise_view *view = &f->views[a];
    if ((uint)(run->x + view->origin[0]) >= (uint)view->extent[0] ||
        (uint)(run->y + view->origin[1]) >= (uint)view->extent[1] ||
        (uint)(run->z + view->origin[2]) >= (uint)view->extent[2])
        return 0;
    return store(tile->bases[a], view, format, run, registers[FIELD(instruction, FIELD_VALUE)],
                 registers[FIELD(instruction, FIELD_B)], registers[FIELD(instruction, FIELD_C)]);
}

/* Returns the count of clamped samples. */
DEVICE uint store_column(FRAME_SPACE fused_frame *f, const tile_views *tile,
                         pointwise_registers registers, LOCAL const real *planes) {
    pixel_run run = tile->first;
    run.x += THREAD;
    uint clamped = 0;
    NO_UNROLL
    for (int first = 0; first < ROWS; first += STORED_ROWS) {
        section_values rows[STORED_ROWS];
        UNROLL
        for (int o = 0; o < STORED_ROWS; o++) {
#define FETCH_UNDER(view, placed, format, may_be_outside)                                          \
    if (!placed) {                                                                                 \
        rows[o].loaded[view] = fetch(f, tile, view, format, may_be_outside, first + o, 0);         \
        rows[o].places[view] =                                                                     \
            min(tile->rows[view * TABLE_PITCH + first + o], tile->columns[view][0]);               \
    }
            VIEWS(FETCH_UNDER)
            UNROLL
            for (int sum = 0; sum < ROW_SUM_COUNT; sum++)
                rows[o].imports[sum] = planes[sum * PLANE + (first + o) * PITCH + THREAD];
        }
        UNROLL
        for (int o = 0; o < STORED_ROWS; o++) {
            run.y = tile->first.y + first + o;
#define EXECUTE_OR_STORE(instruction, format)                                                      \
    if (FIELD(instruction, FIELD_OPERATION) == OP_STORE)                                           \
        clamped += store_if_inside(f, tile, &run, registers, instruction, format);                 \
    else                                                                                           \
        execute_in_section(&rows[o], registers, instruction, format);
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
    LOCAL_ARRAY int rows[VIEW_COUNT * TABLE_PITCH];
    FRAME_SPACE fused_frame *f = &FRAME_OF(given)->frame;
    tap_list weights = FRAME_OF(given)->weights;
    const uint band = (uint)GROUP_X / f->across, page = band / f->down;
    tile_views tile = {{ALL_VIEWS(VIEW_ARGUMENT)}};
    tile.rows = rows;
    tile.first.x = ((uint)GROUP_X - band * f->across) * TILE_WIDTH;
    tile.first.y = (band - page * f->down) * ROWS;
    tile.first.z = page % f->deep;
    tile.first.item = page / f->deep;
    tile.first.count = 1;

    pointwise_registers registers;
    UNROLL
    for (int i = 0; i < MOST_CONSTANTS; i++)
        registers[MOST_VARIABLES + i][0] = real_from_bits(f->constants[i]);
#define LOCATE_ROWS(view, placed, format, may_be_outside)                                          \
    locate_rows(f, &tile, view, placed, format);
    VIEWS(LOCATE_ROWS)

    uint clamped = 0;
    NO_UNROLL
    for (tile.first.channel = 0; tile.first.channel < f->channels; tile.first.channel++) {
#define LOCATE_SUMMED(view, placed, format, may_be_outside)                                        \
    if (placed)                                                                                    \
        locate_columns(f, &tile, view, placed, format);
        VIEWS(LOCATE_SUMMED)
        BARRIER();
        sum_columns(f, weights, &tile, registers, planes);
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
#define LOCATE_UNDER(view, placed, format, may_be_outside)                                         \
    if (!placed)                                                                                   \
        locate_columns(f, &tile, view, placed, format);
        VIEWS(LOCATE_UNDER)
        if (THREAD < TILE_WIDTH)
            clamped += store_column(f, &tile, registers, planes);
    }
    count_clamped(counters, clamped);
}
