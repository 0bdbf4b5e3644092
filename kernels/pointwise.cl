/* Runs a pointwise program, on every back end: a host compiles this file as C.
 *
 * A register holds a run of samples, so decoding an instruction costs little beside its loop. If a
 * GPU's build defines INSTRUCTIONS(X) as a list of X(instruction, format), the compiler does the
 * decoding instead, and the registers become its own. The results are the same. */

typedef real pointwise_registers[POINTWISE_REGISTERS][RUN];

DEVICE void load(GLOBAL uchar *base, FRAME_SPACE pointwise_view *view, int format,
                 const pixel_run *run, const real *nodata, const real *outside,
                 real *restrict values) {
    const int border = format >> BORDER_SHIFT & 7, count = run->count;
    const int x = run->x + view->origin[0], width = view->extent[0];
    int y = run->y + view->origin[1], z = run->z + view->origin[2];
    /* With no branch between them, a GPU has all of a program's loads under way at once. */
    const bool may_leave = !(format & STAYS_INSIDE);
    if (may_leave) {
        y = border_fold(border, y, view->extent[1]);
        z = border_fold(border, z, view->extent[2]);
    }
    if (may_leave && (y == OUTSIDE || z == OUTSIDE)) {
        EACH values[k] = outside[0];
        return;
    }
    GLOBAL uchar *row = row_of(base, view, run, y, z);
    const bool is_inside = !may_leave || (x >= 0 && x + (count - 1) * RUN_PITCH < width);
    int columns[RUN];
    if (is_inside) {
        read_run(row + x * view->strides[0], view->strides[0], format, count, values);
    } else {
        EACH columns[k] = border_fold(border, x + k * RUN_PITCH, width);
        gather_run(row, view->strides[0], columns, format, count, values);
    }
    if (format & HAS_NODATA)
        EACH values[k] = select_real(values[k] == nodata[0], NOT_A_NUMBER, values[k]);
    if (!is_inside)
        EACH values[k] = select_real(columns[k] == OUTSIDE, outside[0], values[k]);
}

/* ---- The adjoints of a step and of a border. Their views hold reals, start at place 0, and have
 * the extents of what the load gives. `numbers` are registers. ---- */

DEVICE void load_upsampled(GLOBAL uchar *base, FRAME_SPACE pointwise_view *view,
                           const pixel_run *run, const real *numbers, real *restrict values) {
    const int count = run->count;
    const int across = (int)numbers[0], down = (int)numbers[RUN], deep = (int)numbers[2L * RUN];
    const int y = run->y + view->origin[1], z = run->z + view->origin[2];
    GLOBAL uchar *row = row_of(base, view, run, y / down, z / deep);
    const bool is_kept = y % down == 0 && z % deep == 0;
    EACH {
        const int x = run->x + view->origin[0] + k * RUN_PITCH;
        values[k] =
            is_kept && x % across == 0 ? *(GLOBAL real *)(row + x / across * view->strides[0]) : 0;
    }
}

/* The first place at or after `from` that holds sample `index` under a border that copies, where no
 * margin is wider than `reach`. */
DEVICE int next_copy(int border, int index, int size, int reach, int from) {
    const int own_place = from <= index ? index : 0x7fffffff;
    if (reach == 0 || (index > reach && index < size - 1 - reach))
        return own_place;
    if (border == FOLD_EDGE || size == 1)
        return (index == 0 && from < 0) || (index == size - 1 && from >= size) ? from : own_place;
    const int gap = border == FOLD_SYMMETRIC; /* between an end and its mirror image */
    const int period = border == FOLD_WRAP ? size : 2 * (size - 1 + gap);
    const int image = border == FOLD_WRAP ? index : -index - gap;
    int to_sample = (index - from) % period, to_image = (image - from) % period;
    to_sample += to_sample < 0 ? period : 0;
    to_image += to_image < 0 ? period : 0;
    return from + (to_sample < to_image ? to_sample : to_image);
}

#define EACH_COPY(place, index, axis)                                                              \
    for (int place = next_copy(border, index, view->extent[axis], reach[axis], -before[axis]);     \
         (place) < view->extent[axis] + after[axis];                                               \
         (place) = next_copy(border, index, view->extent[axis], reach[axis], (place) + 1))

/* Adds up all the places that hold each sample. */
DEVICE void load_folded(GLOBAL uchar *base, FRAME_SPACE pointwise_view *view, int format,
                        const pixel_run *run, const real *numbers, real *restrict values) {
    const int border = format >> BORDER_SHIFT & 7, count = run->count;
    const int left = run->x + view->origin[0];
    const int64_t stride = view->strides[0];
    int before[3], after[3], reach[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        before[axis] = (int)numbers[2L * axis * RUN];
        after[axis] = (int)numbers[(2L * axis + 1) * RUN];
        reach[axis] = before[axis] > after[axis] ? before[axis] : after[axis];
    }
    EACH values[k] = 0;
    EACH_COPY(z, run->z + view->origin[2], 2) {
        EACH_COPY(y, run->y + view->origin[1], 1) {
            GLOBAL uchar *row = row_of(base, view, run, y, z);
            real own[RUN];
            read_run(row + left * stride, stride, format, count, own);
            EACH values[k] += own[k];
            if (left > reach[0] && left + count * RUN_PITCH < view->extent[0] - reach[0])
                continue;
#if ON_HOST /* The same sums, found from the margins' side, since the run is a whole stretch. */
            for (int place = -before[0]; place < after[0]; place++) {
                const int x = place < 0 ? place : view->extent[0] + place;
                const int k = (int)border_fold(border, x, view->extent[0]) - left;
                if (k >= 0 && k < count)
                    values[k] += *(real *)(row + x * stride);
            }
#else
            EACH {
                const int column = left + k * RUN_PITCH;
                if (column > reach[0] && column < view->extent[0] - 1 - reach[0])
                    continue;
                EACH_COPY(x, column, 0) {
                    values[k] += x == column ? 0 : *(GLOBAL real *)(row + x * stride);
                }
            }
#endif
        }
    }
}

/* ---- Stores, arithmetic and the program ---- */

/* Rounds half to even, clamps, and returns how many values were outside the type's range. */
DEVICE uint round_to_integers(int format, int count, const real *values, real *restrict rounded) {
    /* Adding this leaves no room for a fraction. */
    const real rounder = PRECISE ? 0x1.8p52f : 0x1.8p23f;
    const bool is_signed = format & SIGNED_TYPE, counts_nan = format & COUNTS_NAN;
    const int bytes = format & (SIGNED_TYPE - 1);
    const real range = 2 * (real)((unsigned long)1 << (8 * bytes - is_signed - 1));
    const real lowest = is_signed ? -range : 0;
    const real highest = range - (bytes == 8 ? range * 0x1p-53f : 1); /* as a real holds it */
    uint clamped = 0;
    EACH {
        real whole =
            select_real(fabs(values[k]) < rounder / 3, values[k] + rounder - rounder, values[k]);
        clamped += (whole < lowest) | (whole > highest) | (counts_nan & (whole != whole));
        rounded[k] =
            select_real(whole < lowest, lowest, select_real(whole > highest, highest, whole));
    }
    return format & COUNTS_CLAMPED ? clamped : 0;
}

/* Returns the count of clamped samples. */
DEVICE uint store_at(GLOBAL uchar *first, int64_t stride, int format, const pixel_run *run,
                     const real *values, const real *for_nan, const real *nodata) {
    const int count = run->count, type = format & TYPE_BITS;
    if (!(format & REPLACES_NAN)) {
        write_run(first, stride, format, count, values);
        return 0;
    }
    real stored[RUN];
    uint clamped = 0;
    if (type < FLOAT_TYPE)
        clamped = round_to_integers(format, count, values, stored);
    else if (type == FLOAT_TYPE + sizeof(float))
        EACH stored[k] = (float)values[k];
    else if (type == FLOAT_TYPE + sizeof(ushort) && format & HAS_NODATA)
        EACH stored[k] = f16_value(f16_bits((float)values[k]));
    else if (type == BFLOAT_TYPE + sizeof(ushort) && format & HAS_NODATA)
        EACH stored[k] = bf16_value(bf16_bits((float)values[k]));
    else
        EACH stored[k] = values[k];
    if (format & HAS_NODATA) {
        const real avoided = nodata[0], below = nodata[RUN], above = nodata[2 * (int64_t)RUN];
        EACH stored[k] = select_real(stored[k] == avoided,
                                     select_real(values[k] < avoided, below, above), stored[k]);
    }
    EACH stored[k] = select_real(values[k] != values[k], for_nan[k], stored[k]);
    if (format & STORES_LEAST && run->channel > 0) {
        real least[RUN];
        read_run(first, stride, format, count, least);
        EACH stored[k] = select_real(least[k] < stored[k], least[k], stored[k]);
    }
    write_run(first, stride, format, count, stored);
    return clamped;
}

DEVICE uint store(GLOBAL uchar *base, FRAME_SPACE pointwise_view *view, int format,
                  const pixel_run *run, const real *values, const real *for_nan,
                  const real *nodata) {
    GLOBAL uchar *first = row_of(base, view, run, run->y, run->z) + run->x * view->strides[0];
    return store_at(first, view->strides[0], format, run, values, for_nan, nodata);
}

/* An instruction never writes a register that it reads. */
RUN_FUNCTION void calculate(int operation, int count, const real *as, const real *bs,
                            const real *cs, real *restrict values) {
    switch (operation) {
#define ARITHMETIC_CASE(name, arguments, value)                                                    \
    case OP_##name:                                                                                \
        EACH {                                                                                     \
            const real a = as[k], b = (arguments) > 1 ? bs[k] : 0,                                 \
                       c = (arguments) > 2 ? cs[k] : 0;                                            \
            (void)b, (void)c;                                                                      \
            values[k] = value;                                                                     \
        }                                                                                          \
        break;
        ARITHMETIC_OPERATIONS(ARITHMETIC_CASE)
    default:
        break;
    }
}

/* `format` is that of a load's or a store's view. Returns the count of clamped samples. */
DEVICE uint execute(FRAME_SPACE pointwise_frame *f, GLOBAL uchar *const *bases,
                    const pixel_run *run, pointwise_registers registers, uint instruction,
                    int format) {
    const int operation = FIELD(instruction, FIELD_OPERATION), a = FIELD(instruction, FIELD_A);
    const real *b = registers[FIELD(instruction, FIELD_B)];
    const real *c = registers[FIELD(instruction, FIELD_C)];
    real *value = registers[FIELD(instruction, FIELD_VALUE)];
    if (FIELD(instruction, FIELD_ONCE) && run->channel > 0)
        return 0;
    if (operation == OP_STORE)
        return store(bases[a], &f->views[a], format, run, value, b, c);
    if (operation == OP_LOAD && format & UPSAMPLES)
        load_upsampled(bases[a], &f->views[a], run, b, value);
    else if (operation == OP_LOAD && format & FOLDS)
        load_folded(bases[a], &f->views[a], format, run, b, value);
    else if (operation == OP_LOAD)
        load(bases[a], &f->views[a], format, run, b, c, value);
    else
        calculate(operation, run->count, registers[a], b, c, value);
    return 0;
}

DEVICE uint run_program(FRAME_SPACE pointwise_frame *f, GLOBAL uchar *const *bases, pixel_run *run,
                        int channels, pointwise_registers registers) {
    uint clamped = 0;
    for (run->channel = 0; run->channel < channels; run->channel++) {
#ifdef INSTRUCTIONS
#define EXECUTE(instruction, format)                                                               \
    clamped += execute(f, bases, run, registers, instruction, format);
        INSTRUCTIONS(EXECUTE)
#else
        for (int i = 0; i < f->program.instruction_count; i++) {
            const uint instruction = f->program.instructions[i];
            const bool has_view = FIELD(instruction, FIELD_OPERATION) <= OP_STORE;
            clamped += execute(f, bases, run, registers, instruction,
                               has_view ? f->program.formats[FIELD(instruction, FIELD_A)] : 0);
        }
#endif
    }
    return clamped;
}

DEVICE real real_from_bits(real_bits bits) {
    union {
        real_bits bits;
        real value;
    } number = {bits};
    return number.value;
}

DEVICE void load_constants(FRAME_SPACE pointwise_frame *f, int count,
                           pointwise_registers registers) {
#ifdef INSTRUCTIONS
    UNROLL
    for (int i = 0; i < MOST_CONSTANTS; i++) {
#else
    for (int i = 0; i < f->program.constant_count; i++) {
#endif
        EACH registers[MOST_VARIABLES + i][k] = real_from_bits(f->constants[i]);
    }
}

#if !ON_HOST
/* OpenCL has no lists of buffers. */
#define FOUR_VIEWS(X, n)                                                                           \
    X(n##0)                                                                                        \
    , X(n##1)                                                                                      \
    , X(n##2)                                                                                      \
    , X(n##3)
#define ALL_VIEWS(X) FOUR_VIEWS(X, a), FOUR_VIEWS(X, b), FOUR_VIEWS(X, c), FOUR_VIEWS(X, d)
#define VIEW_PARAMETER(name) GLOBAL uchar *name
#define VIEW_ARGUMENT(name) name

#ifndef LOAD_SECTION
DEVICE uint run_rows(FRAME_SPACE pointwise_frame *f, GLOBAL uchar *const *bases, bool is_one_row) {
    pointwise_registers registers;
    pixel_run run = {0};
    run.x = GROUP_X * GROUP_SIZE * RUN + THREAD;
    run.count = min(DIVIDE_UP(f->size[0] - run.x, GROUP_SIZE), (int)RUN);
    if (run.count <= 0)
        return 0;
    load_constants(f, RUN, registers);
    if (is_one_row)
        return run_program(f, bases, &run, 1, registers);
    uint clamped = 0;
    for (int64_t row = GROUP_Y * GROUP_HEIGHT + THREAD_ROW; row < f->rows;
         row += GROUPS_DOWN * GROUP_HEIGHT) {
        place_run(f, row, &run);
        clamped += run_program(f, bases, &run, f->size[3], registers);
    }
    return clamped;
}

#define POINTWISE_KERNEL(name, is_one_row)                                                         \
    KERNEL name(ALL_VIEWS(VIEW_PARAMETER), GLOBAL uint *counters,                                  \
                FRAME_PARAMETER(pointwise_frame, given)) {                                         \
        GLOBAL uchar *const bases[MOST_VIEWS] = {ALL_VIEWS(VIEW_ARGUMENT)};                        \
        count_clamped(counters, run_rows(FRAME_OF(given), bases, is_one_row));                     \
    }

POINTWISE_KERNEL(TYPED(pointwise), false)

/* Most arrays come as one row of one channel, whose addresses take half the registers. */
#ifdef INSTRUCTIONS
POINTWISE_KERNEL(pointwise_row, true)
#endif
#endif
#endif
