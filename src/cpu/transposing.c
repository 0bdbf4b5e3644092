#include "cpu/transposing.h"

#include "base/numbers.h"
#include "cpu/device.h"

enum {
    CHUNK_SAMPLES = 2048, /* or up to twice that, in the last along x */
    MOST_ROWS = CHUNK_SAMPLES / MOST_LANES,
    FEWEST_ROWS_APART = 8,       /* where the next x does not follow at once */
    SAMPLES_PER_THREAD = 1 << 15 /* fewer do not repay waking it */
};

typedef struct transposition {
    const simd_level *simd;
    pointwise_rows_fn *program;
    const pointwise *work;
    int narrow, rows; /* the views */
    bool reads_narrow;
    bool only_converts; /* from or to `type`, as the kernels' own loops do, and sooner */
    conv_type type;
    int64_t sample_size;            /* in the narrow array */
    int64_t row_count;              /* that follow one another there, at each x of a chunk */
    int64_t row_offsets[MOST_ROWS]; /* of their rows in the other */
    int last_axis;                  /* of those rows, along which a chunk may be cut short */
    int64_t sides[AXES], counts[AXES], chunk_count; /* of chunks */
    int threads;
    atomic_int_fast64_t clamped;
} transposition;

/* ---- Recognising the work ---- */

static int64_t sample_size(int format) {
    return (format & TYPE_BITS) % SIGNED_TYPE;
}

/* Whether each result depends only on the one input that lies under it. */
static bool maps_samples(const pointwise_frame *frame, int *loaded, int *stored) {
    const pointwise_program *program = &frame->program;
    const int last = program->instruction_count - 1;
    for (int k = 0; k <= last; k++) {
        const int operation = FIELD(program->instructions[k], FIELD_OPERATION);
        if (k == 0      ? operation != OP_LOAD
            : k == last ? operation != OP_STORE
                        : operation <= OP_EXPORT)
            return false;
    }
    *loaded = FIELD(program->instructions[0], FIELD_A);
    *stored = FIELD(program->instructions[last], FIELD_A);
    const pointwise_view *view = &frame->views[*loaded];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (view->origin[axis] < 0 || view->origin[axis] + frame->size[axis] > view->extent[axis])
            return false;
    return frame->size[AXIS_CHANNEL] == 1 && !(program->formats[*loaded] & (UPSAMPLES | FOLDS));
}

static bool has_rows_of_reals(const transposition *job, int view) {
    const pointwise_frame *frame = &job->work->frame;
    const int64_t size = (int64_t)job->simd->real_size;
    return (frame->program.formats[view] & TYPE_BITS) == FLOAT_TYPE + size &&
           frame->views[view].strides[AXIS_X] == size;
}

static void find_conversion(transposition *job) {
    static const conv_type in_floats[] = {CONV_F32, CONV_U8, CONV_U16, CONV_I16};
    const pointwise_program *program = &job->work->frame.program;
    const int format = program->formats[job->narrow],
              flags = (format | program->formats[job->rows]);
    const int counts = REPLACES_NAN | COUNTS_CLAMPED | COUNTS_NAN;
    const unsigned store = program->instructions[1];
    if (program->instruction_count > 2 || flags & HAS_NODATA ||
        (flags & counts) != (job->reads_narrow ? 0 : counts) ||
        FIELD(store, FIELD_B) != FIELD(store, FIELD_C))
        return;
    for (int k = 0; k < COUNT_OF(in_floats) && !job->only_converts; k++) {
        job->type = program->is_precise ? CONV_F64 : in_floats[k];
        job->only_converts = pointwise_type(job->type) == (format & TYPE_BITS);
    }
}

/* Takes in the axes that lie inside x, innermost first, as far as they leave no gap. */
static void find_rows(transposition *job) {
    const pointwise_frame *frame = &job->work->frame;
    const int64_t *narrow = frame->views[job->narrow].strides;
    job->row_count = 1;
    for (bool is_whole = true; is_whole;) {
        int axis = AXIS_Y;
        while (axis < AXES && (frame->size[axis] == 1 || job->sides[axis] > 1 ||
                               narrow[axis] != job->row_count * job->sample_size))
            axis++;
        if (axis == AXES)
            return;
        const int64_t side = min64(frame->size[axis], MOST_ROWS / job->row_count);
        for (int64_t k = job->row_count; k < job->row_count * side; k++)
            job->row_offsets[k] =
                job->row_offsets[k - job->row_count] + frame->views[job->rows].strides[axis];
        job->row_count *= side;
        job->sides[job->last_axis = axis] = side;
        is_whole = side == frame->size[axis];
    }
}

/* ---- Doing it ---- */

typedef struct chunk {
    char *narrow, *rows; /* its first sample in each array */
    int64_t width, row_count;
} chunk;

static char *sample_at(const transposition *job, int index, const int64_t place[AXES]) {
    const pointwise_view *view = &job->work->frame.views[index];
    const bool is_loaded = (index == job->narrow) == job->reads_narrow;
    int64_t offset = view->offset;
    for (int axis = 0; axis < AXES; axis++)
        offset += (place[axis] + (is_loaded && axis < FILTER_AXES ? view->origin[axis] : 0)) *
                  view->strides[axis];
    return (char *)job->work->bases[index] + offset;
}

/* Chunks follow the narrow array's memory: first along the last of their own axes, then along x. */
static chunk chunk_at(const transposition *job, int64_t index) {
    const int *size = job->work->frame.size, last = job->last_axis;
    int64_t place[AXES];
    for (int k = 0; k < AXES; k++) {
        const int axis = k == 0 ? last : k - (k <= last);
        place[axis] = index % job->counts[axis] * job->sides[axis];
        index /= job->counts[axis];
    }
    const int64_t rest = size[AXIS_X] - place[AXIS_X];
    return (chunk){sample_at(job, job->narrow, place), sample_at(job, job->rows, place),
                   rest < 2 * job->sides[AXIS_X] ? rest : job->sides[AXIS_X],
                   job->row_count / job->sides[last] *
                       min64(job->sides[last], size[last] - place[last])};
}

/* So many runs of `count` samples, which lie `stride` bytes apart in the narrow array. */
static int64_t convert(const transposition *job, char *narrow, int64_t stride, int runs,
                       int64_t count, char *reals) {
    const int64_t run_bytes = count * (int64_t)job->simd->real_size;
    if (!job->reads_narrow) {
        /* Adding -0 changes nothing, not even a zero's sign. */
        const problem plain = {.out_type = job->type,
                               .scale = 1,
                               .bias = -0.0,
                               .reproducible = true,
                               .may_clamp = true};
        return job->simd->store(
            reals, run_bytes,
            &(output_rows){&plain, runs, .samples = count, .out = narrow, .out_stride = stride});
    }
    for (int k = 0; k < runs; k++, narrow += stride, reals += run_bytes)
        if (type_is_float(job->type))
            job->simd->copy(narrow, run_bytes, reals);
        else
            job->simd->widen(narrow, job->type, count, (float *)reals);
    return 0;
}

/* Runs the program between the narrow array and packed reals in its order. */
static int64_t run_along(const transposition *job, pointwise *flat, chunk at, char *reals) {
    const int64_t stride = job->work->frame.views[job->narrow].strides[AXIS_X];
    const int64_t size = (int64_t)job->simd->real_size;
    const int runs = stride == at.row_count * job->sample_size ? 1 : (int)at.width;
    const int count = (int)(at.width * at.row_count / runs);
    if (job->only_converts)
        return convert(job, at.narrow, stride, runs, count, reals);
    flat->frame.size[AXIS_X] = count;
    flat->frame.rows = flat->frame.size[AXIS_Y] = runs;
    flat->bases[job->narrow] = at.narrow;
    flat->bases[job->rows] = reals;
    flat->frame.views[job->narrow] =
        (pointwise_view){.strides = {job->sample_size, stride}, .extent = {count, runs, 1}};
    flat->frame.views[job->rows] =
        (pointwise_view){.strides = {size, count * size}, .extent = {count, runs, 1}};
    return job->program(flat, (pointwise_area){0, runs, 0, count});
}

/* Between those reals and the rows, for whole vectors from `x`. A last vector of reals overhangs
 * into the next x, so it is written before that one's first. `spare` stands in for its rows. */
static void transpose_chunk(const transposition *job, chunk at, int64_t x, int64_t width,
                            char *reals, char *spare) {
    const simd_level *simd = job->simd;
    const int64_t size = (int64_t)simd->real_size, stride = at.row_count * size;
    for (int64_t row = (at.row_count - 1) / simd->lanes * simd->lanes; row >= 0;
         row -= simd->lanes) {
        void *rows[MOST_LANES];
        for (int k = 0; k < simd->lanes; k++)
            rows[k] =
                row + k < at.row_count ? at.rows + job->row_offsets[row + k] + x * size : spare;
        (job->reads_narrow ? simd->transpose_out : simd->transpose_in)(
            rows, width, width, reals + x * stride + row * size, stride);
    }
}

static void run_chunks(void *argument, int thread) {
    transposition *job = argument;
    const int64_t lanes = job->simd->lanes;
    _Alignas(CACHE_LINE) char reals[sizeof(double) * (2 * CHUNK_SAMPLES + 2 * MOST_LANES)];
    _Alignas(CACHE_LINE) char spare[sizeof(double) * 2 * CHUNK_SAMPLES / MOST_LANES];
    pointwise flat;
    if (!job->only_converts)
        flat = *job->work;
    for (int axis = 0; axis < AXES; axis++)
        flat.frame.size[axis] = 1;
    int64_t clamped = 0;
    for (int64_t index = job->chunk_count * thread / job->threads;
         index < job->chunk_count * (thread + 1) / job->threads; index++) {
        const chunk at = chunk_at(job, index);
        if (job->reads_narrow)
            clamped += run_along(job, &flat, at, reals);
        transpose_chunk(job, at, 0, at.width - at.width % lanes, reals, spare);
        if (at.width % lanes != 0)
            transpose_chunk(job, at, at.width - lanes, lanes, reals, spare);
        if (!job->reads_narrow)
            clamped += run_along(job, &flat, at, reals);
    }
    job->clamped += clamped;
}

bool transposing_run(session *session, pointwise_rows_fn *program, const pointwise *work) {
    const pointwise_frame *frame = &work->frame;
    int loaded, stored;
    if (!maps_samples(frame, &loaded, &stored))
        return false;
    const simd_level *simd = level_of(session->device);
    transposition job = {.simd = frame->program.is_precise ? simd->doubles : simd,
                         .program = program,
                         .work = work,
                         .sides = {1, 1, 1, 1, 1}};
    job.reads_narrow = has_rows_of_reals(&job, stored);
    job.narrow = job.reads_narrow ? loaded : stored;
    job.rows = job.reads_narrow ? stored : loaded;
    job.sample_size = sample_size(frame->program.formats[job.narrow]);
    const int64_t lanes = job.simd->lanes, stride = frame->views[job.narrow].strides[AXIS_X];
    if (!has_rows_of_reals(&job, job.rows) || frame->size[AXIS_X] < lanes ||
        stride <= job.sample_size)
        return false;
    find_rows(&job);
    if (job.row_count < FEWEST_ROWS_APART && job.row_count * job.sample_size != stride)
        return false;
    find_conversion(&job);

    job.sides[AXIS_X] = CHUNK_SAMPLES / round_up(job.row_count, MOST_LANES) / lanes * lanes;
    job.chunk_count = job.counts[AXIS_X] = max64(frame->size[AXIS_X] / job.sides[AXIS_X], 1);
    for (int axis = AXIS_Y; axis < AXES; axis++)
        job.chunk_count *= job.counts[axis] = divide_up(frame->size[axis], job.sides[axis]);
    job.threads = (int)min64(divide_up(pointwise_samples(work), SAMPLES_PER_THREAD),
                             pool_threads(session->device->pool));
    pool_run(session->device->pool, job.threads, run_chunks, &job);
    session->clamped += job.clamped;
    return true;
}
