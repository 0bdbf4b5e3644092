/* How a host goes through a pointwise program; pointwise_rows.h includes this.
 *
 * Most of the time would go into copying runs in and out of registers. So a register is a pointer:
 * a load of packed reals only points it at the array, and arithmetic whose result is stored plainly
 * writes it there. Anything else goes by kernels/pointwise.cl, and the results are the same. */

enum { MOST_INTERLEAVED_STORES = 4, CACHE_LINE = 64 };

typedef enum shortcut {
    NO_SHORTCUT,
    POINTS,       /* a load of packed reals */
    REPEATS,      /* a load of one sample for the whole row */
    WRITES_AHEAD, /* arithmetic, into its `view` */
    STORES_REALS, /* a store that only replaces NaN, with the next `width` - 1 beside it */
    IS_STORED     /* by an earlier instruction */
} shortcut;

typedef struct decoded {
    int operation, value, a, b, c;
    bool is_once;
    int view, format, width;
    shortcut how;
} decoded;

typedef struct machine {
    _Alignas(64) pointwise_registers registers;
    const real *held[POINTWISE_REGISTERS]; /* where each register's run is */
    const pointwise *work;
    decoded code[MOST_INSTRUCTIONS];
    uchar *rows[MOST_VIEWS]; /* of the first channel, from the box's x of 0; or NULL if outside */
} machine;

/* ---- Decoding ---- */

static bool holds_reals(int format) {
    return (format & TYPE_BITS) == FLOAT_TYPE + sizeof(real) &&
           !(format & (HAS_NODATA | STORES_LEAST | UPSAMPLES | FOLDS));
}

/* The instruction before `index` that last wrote a register; or NULL for a constant. */
static decoded *writer_of(machine *self, int index, int wanted) {
    while (index-- > 0)
        if (self->code[index].operation != OP_STORE && self->code[index].value == wanted)
            return &self->code[index];
    return NULL;
}

/* Whether the stores from `first` on fill whole pixels of one array, in order. */
static bool interleave(const machine *self, int first, int width) {
    const pointwise *work = self->work;
    const pointwise_view *view = &work->frame.views[self->code[first].view];
    if (width < 1 || width > MOST_INTERLEAVED_STORES ||
        first + width > work->frame.program.instruction_count)
        return false;
    const uchar *start = (uchar *)work->bases[self->code[first].view] + view->offset;
    for (int k = 0; k < width; k++) {
        const decoded *each = &self->code[first + k];
        const pointwise_view *own = &work->frame.views[each->view];
        if (each->operation != OP_STORE || each->is_once || !holds_reals(each->format) ||
            !(each->format & REPLACES_NAN) ||
            (uchar *)work->bases[each->view] + own->offset != start + k * sizeof(real) ||
            memcmp(own->strides, view->strides, sizeof own->strides) != 0)
            return false;
    }
    return true;
}

/* A result may lie on an input, so what a store takes from a load must be a copy. */
static void decode_store(machine *self, int index) {
    decoded *store = &self->code[index], *writer = writer_of(self, index, store->value);
    decoded *for_nan = store->format & REPLACES_NAN ? writer_of(self, index, store->b) : NULL;
    const int64_t stride = self->work->frame.views[store->view].strides[0];
    if (writer && writer->how == POINTS)
        writer->how = NO_SHORTCUT;
    if (for_nan && for_nan->how == POINTS)
        for_nan->how = NO_SHORTCUT;
    if (store->how == IS_STORED)
        return;
    store->width = (int)(min64(stride, INT32_MAX) / (int64_t)sizeof(real));
    if (stride > 0 && interleave(self, index, store->width)) {
        for (int k = 0; k < store->width; k++)
            store[k].how = k == 0 ? STORES_REALS : IS_STORED;
    } else if (writer && writer->operation > OP_STORE && writer->how == NO_SHORTCUT &&
               !writer->is_once && !store->is_once && stride == sizeof(real) &&
               holds_reals(store->format) && !(store->format & REPLACES_NAN)) {
        writer->how = WRITES_AHEAD;
        writer->view = store->view;
        store->how = IS_STORED;
    }
}

static void decode(machine *self) {
    const pointwise_frame *frame = &self->work->frame;
    for (int index = 0; index < frame->program.instruction_count; index++) {
        const uint word = frame->program.instructions[index];
        decoded *each = &self->code[index];
        *each = (decoded){FIELD(word, FIELD_OPERATION), FIELD(word, FIELD_VALUE),
                          FIELD(word, FIELD_A),         FIELD(word, FIELD_B),
                          FIELD(word, FIELD_C),         .is_once = FIELD(word, FIELD_ONCE)};
        if (each->operation > OP_STORE)
            continue;
        each->view = each->a;
        each->format = frame->program.formats[each->view];
        const int64_t stride = frame->views[each->view].strides[0];
        if (each->operation == OP_LOAD && !(each->format & (UPSAMPLES | FOLDS)))
            each->how = stride == 0                                           ? REPEATS
                        : stride == sizeof(real) && holds_reals(each->format) ? POINTS
                                                                              : NO_SHORTCUT;
    }
    for (int index = 0; index < frame->program.instruction_count; index++)
        if (self->code[index].operation == OP_STORE)
            decode_store(self, index);
    for (int index = 0; index < POINTWISE_REGISTERS; index++)
        self->held[index] = self->registers[index];
}

/* ---- Running ---- */

static void find_rows(machine *self, const pixel_run *run) {
    const pointwise_frame *frame = &self->work->frame;
    for (const decoded *each = self->code; each < self->code + frame->program.instruction_count;
         each++) {
        if (each->operation > OP_STORE)
            continue;
        const pointwise_view *view = &frame->views[each->view];
        int y = run->y, z = run->z;
        if (each->how == POINTS) {
            const conv_border border = each->format >> BORDER_SHIFT & 7;
            y = (int)border_fold(border, y + view->origin[1], view->extent[1]);
            z = (int)border_fold(border, z + view->origin[2], view->extent[2]);
        }
        self->rows[each->view] =
            each->how == NO_SHORTCUT || each->how == REPEATS || y == OUTSIDE || z == OUTSIDE
                ? NULL
                : row_of(self->work->bases[each->view], view, run, y, z);
    }
}

DEVICE real *place_in(const machine *self, int index, const pixel_run *run, int x) {
    const int64_t *strides = self->work->frame.views[index].strides;
    return (real *)(self->rows[index] + (x * strides[0] + run->channel * strides[3]));
}

/* A program touches its arrays in bursts, which the processor does not follow. So each run asks for
 * the one below it. */
DEVICE void prefetch_next_row(const machine *self, int index, const pixel_run *run, int x) {
    const int64_t *strides = self->work->frame.views[index].strides;
    const uintptr_t below =
        (uintptr_t)place_in(self, index, run, 0) + (uintptr_t)(x * strides[0] + strides[1]);
    for (int64_t byte = 0; byte < run->count * strides[0]; byte += CACHE_LINE)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the array
        __builtin_prefetch((const void *)(below + (uintptr_t)byte), 0, 2);
}

/* Of `count` pixels from the run's `first`. */
RUN_FUNCTION void load_some(machine *self, const decoded *own, pixel_run run, int first,
                            int count) {
    run.x += first;
    run.count = count;
    if (count > 0)
        load(self->work->bases[own->view], &self->work->frame.views[own->view], own->format, &run,
             self->held[own->b], self->held[own->c], self->registers[own->value] + first);
}

/* Only the pixels in a border are gathered one by one. */
DEVICE void run_load(machine *self, const decoded *own, const pixel_run *run) {
    const pointwise_view *view = &self->work->frame.views[own->view];
    const int x = run->x + view->origin[0], count = run->count;
    const bool is_inside = x >= 0 && x + count <= view->extent[0];
    real *values = self->registers[own->value];
    if (own->how == POINTS && self->rows[own->view])
        prefetch_next_row(self, own->view, run, x);
    if (own->how == POINTS && is_inside && self->rows[own->view]) {
        self->held[own->value] = place_in(self, own->view, run, x);
        return;
    }
    if (own->format & UPSAMPLES) {
        load_upsampled(self->work->bases[own->view], view, run, self->held[own->b], values);
    } else if (own->format & FOLDS) {
        load_folded(self->work->bases[own->view], view, own->format, run, self->held[own->b],
                    values);
    } else if (own->how == REPEATS && is_inside) {
        load_some(self, own, *run, 0, 1);
        const real sample = values[0];
        EACH values[k] = sample;
    } else {
        const int first = (int)min64(max64(-x, 0), count);
        const int end = (int)min64(max64((int64_t)view->extent[0] - x, first), count);
        load_some(self, own, *run, 0, first);
        load_some(self, own, *run, first, end - first);
        load_some(self, own, *run, end, count - end);
    }
    self->held[own->value] = values;
}

DEVICE void store_interleaved(const machine *self, const decoded *own, int width, int count,
                              real *restrict to) {
    const real *values[MOST_INTERLEAVED_STORES], *for_nan[MOST_INTERLEAVED_STORES];
    UNROLL
    for (int n = 0; n < width; n++) {
        values[n] = self->held[own[n].value];
        for_nan[n] = self->held[own[n].b];
    }
    EACH {
        UNROLL
        for (int n = 0; n < width; n++)
            to[(int64_t)k * width + n] =
                select_real(values[n][k] != values[n][k], for_nan[n][k], values[n][k]);
    }
}

RUN_FUNCTION uint run_store(const machine *self, const decoded *own, const pixel_run *run) {
    if (own->how == NO_SHORTCUT)
        return store(self->work->bases[own->view], &self->work->frame.views[own->view], own->format,
                     run, self->held[own->value], self->held[own->b], self->held[own->c]);
    real *to = place_in(self, own->view, run, run->x);
    prefetch_next_row(self, own->view, run, run->x);
    if (own->width == 1)
        store_interleaved(self, own, 1, run->count, to);
    else if (own->width == 2)
        store_interleaved(self, own, 2, run->count, to);
    else if (own->width == 3)
        store_interleaved(self, own, 3, run->count, to);
    else
        store_interleaved(self, own, MOST_INTERLEAVED_STORES, run->count, to);
    return 0;
}

DEVICE uint run_channel(machine *self, const pixel_run *run) {
    const decoded *end = self->code + self->work->frame.program.instruction_count;
    uint clamped = 0;
    for (const decoded *own = self->code; own < end; own++) {
        if (own->how == IS_STORED || (own->is_once && run->channel > 0))
            continue;
        if (own->operation == OP_LOAD) {
            run_load(self, own, run);
        } else if (own->operation == OP_STORE) {
            clamped += run_store(self, own, run);
        } else {
            real *values = own->how == WRITES_AHEAD ? place_in(self, own->view, run, run->x)
                                                    : self->registers[own->value];
            calculate(own->operation, run->count, self->held[own->a], self->held[own->b],
                      self->held[own->c], values);
            self->held[own->value] = values;
        }
    }
    return clamped;
}

int64_t POINTWISE_ROWS(const pointwise *work, pointwise_area area) {
    const pointwise_frame *frame = &work->frame;
    machine self;
    self.work = work;
    decode(&self);
    load_constants(frame, (int)min64(area.right - area.left, RUN), self.registers);
    int64_t clamped = 0;
    for (int64_t row = area.first_row; row < area.end_row; row++) {
        pixel_run run = {0};
        place_run(frame, row, &run);
        find_rows(&self, &run);
        for (run.x = (int)area.left; run.x < area.right; run.x += run.count) {
            run.count = (int)min64(area.right - run.x, RUN);
            for (run.channel = 0; run.channel < frame->size[3]; run.channel++)
                clamped += run_channel(&self, &run);
        }
    }
    return clamped;
}
