#include "cpu/transposing.h"

#include "base/numbers.h"
#include "cpu/device.h"

enum {
    CHUNK_SAMPLES = 4096,
    MOST_ROWS = CHUNK_SAMPLES / MOST_LANES,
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
    int64_t row_count;              /* the samples from one x to the next there */
    int64_t row_offsets[MOST_ROWS]; /* of their rows in the other */
    int64_t outer[AXES];            /* the box without those rows, and with x in chunks */
    int64_t chunk_width, chunk_count;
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

/* Takes in the axes that lie inside x, innermost first. Returns whether they fill its stride. */
static bool find_rows(transposition *job) {
    const pointwise_frame *frame = &job->work->frame;
    const int64_t *narrow = frame->views[job->narrow].strides;
    job->row_count = 1;
    job->row_offsets[0] = 0;
    while (job->row_count * job->sample_size < narrow[AXIS_X]) {
        int axis = AXIS_Y;
        while (axis < AXES &&
               (job->outer[axis] == 1 || narrow[axis] != job->row_count * job->sample_size))
            axis++;
        if (axis == AXES || job->row_count * job->outer[axis] > MOST_ROWS)
            return false;
        for (int64_t k = job->row_count; k < job->row_count * job->outer[axis]; k++)
            job->row_offsets[k] =
                job->row_offsets[k - job->row_count] + frame->views[job->rows].strides[axis];
        job->row_count *= job->outer[axis];
        job->outer[axis] = 1;
    }
    return job->row_count > 1 && job->row_count * job->sample_size == narrow[AXIS_X];
}

/* ---- Doing it ---- */

static char *chunk_at(const transposition *job, int index, int64_t chunk) {
    const pointwise_view *view = &job->work->frame.views[index];
    const bool is_loaded = (index == job->narrow) == job->reads_narrow;
    int64_t offset = view->offset;
    for (int axis = 0; axis < AXES; chunk /= job->outer[axis++]) {
        int64_t place = chunk % job->outer[axis] * (axis == AXIS_X ? job->chunk_width : 1);
        place += is_loaded && axis < FILTER_AXES ? view->origin[axis] : 0;
        offset += place * view->strides[axis];
    }
    return (char *)job->work->bases[index] + offset;
}

static int64_t convert(const transposition *job, char *narrow, char *reals, int64_t count) {
    if (!job->reads_narrow) {
        /* Adding -0 changes nothing, not even a zero's sign. */
        const problem plain = {.out_type = job->type,
                               .scale = 1,
                               .bias = -0.0,
                               .reproducible = true,
                               .may_clamp = true};
        return job->simd->store(reals, 0,
                                &(target){&plain, .rows = 1, .samples = count, .out = narrow});
    }
    if (type_is_float(job->type))
        job->simd->copy(narrow, count * job->sample_size, reals);
    else
        job->simd->widen(narrow, job->type, count, (float *)reals);
    return 0;
}

/* Runs the program over so many samples that follow one another. */
static int64_t run_along(const transposition *job, pointwise *flat, char *narrow, char *reals,
                         int64_t count) {
    if (job->only_converts)
        return convert(job, narrow, reals, count);
    const int extent = flat->frame.size[AXIS_X] = (int)count;
    flat->bases[job->narrow] = narrow;
    flat->bases[job->rows] = reals;
    flat->frame.views[job->narrow] =
        (pointwise_view){.strides = {job->sample_size}, .extent = {extent, 1, 1}};
    flat->frame.views[job->rows] =
        (pointwise_view){.strides = {(int64_t)job->simd->real_size}, .extent = {extent, 1, 1}};
    return job->program(flat, (pointwise_area){0, 1, 0, count});
}

/* Between reals in the narrow array's order, and rows that are a whole chunk apart. */
static void transpose_chunk(const transposition *job, char *reals, char *rows, int64_t width) {
    const simd_level *simd = job->simd;
    const int64_t size = (int64_t)simd->real_size, stride = job->chunk_width * size;
    for (int64_t x = 0; x < width; x += simd->lanes)
        /* A last vector overhangs into the next x, so it is written before that one's first. */
        for (int64_t row = (job->row_count - 1) / simd->lanes * simd->lanes; row >= 0;
             row -= simd->lanes) {
            void *vectors[MOST_LANES];
            for (int k = 0; k < simd->lanes; k++)
                vectors[k] = reals + ((x + k) * job->row_count + row) * size;
            (job->reads_narrow ? simd->transpose_in : simd->transpose_out)(
                vectors, simd->lanes, simd->lanes, rows + row * stride + x * size, stride);
        }
}

static void run_chunks(void *argument, int thread) {
    transposition *job = argument;
    const int64_t size = (int64_t)job->simd->real_size, stride = job->chunk_width * size;
    _Alignas(CACHE_LINE) char reals[(CHUNK_SAMPLES + 2 * MOST_LANES) * sizeof(double)];
    _Alignas(CACHE_LINE) char rows[CHUNK_SAMPLES * sizeof(double)];
    pointwise flat = *job->work;
    flat.frame.rows = 1;
    for (int axis = 0; axis < AXES; axis++)
        flat.frame.size[axis] = 1;
    int64_t clamped = 0;
    for (int64_t chunk = job->chunk_count * thread / job->threads;
         chunk < job->chunk_count * (thread + 1) / job->threads; chunk++) {
        const int64_t left = chunk % job->outer[AXIS_X] * job->chunk_width;
        const int64_t width = min64(job->chunk_width, job->work->frame.size[AXIS_X] - left);
        char *narrow = chunk_at(job, job->narrow, chunk), *given = chunk_at(job, job->rows, chunk);
        if (job->reads_narrow) {
            clamped += run_along(job, &flat, narrow, reals, width * job->row_count);
            transpose_chunk(job, reals, rows, width);
            for (int64_t row = 0; row < job->row_count; row++)
                job->simd->copy(rows + row * stride, width * size, given + job->row_offsets[row]);
        } else {
            for (int64_t row = 0; row < job->row_count; row++)
                job->simd->copy(given + job->row_offsets[row], width * size, rows + row * stride);
            transpose_chunk(job, reals, rows, width);
            clamped += run_along(job, &flat, narrow, reals, width * job->row_count);
        }
    }
    job->clamped += clamped;
}

bool transposing_run(session *session, pointwise_rows_fn *program, const pointwise *work) {
    const pointwise_frame *frame = &work->frame;
    int loaded, stored;
    if (!maps_samples(frame, &loaded, &stored))
        return false;
    const simd_level *simd = level_of(session->device);
    transposition job = {
        .simd = frame->program.is_precise ? simd->doubles : simd, .program = program, .work = work};
    job.reads_narrow = has_rows_of_reals(&job, stored);
    job.narrow = job.reads_narrow ? loaded : stored;
    job.rows = job.reads_narrow ? stored : loaded;
    job.sample_size = sample_size(frame->program.formats[job.narrow]);
    for (int axis = 0; axis < AXES; axis++)
        job.outer[axis] = frame->size[axis];
    if (!has_rows_of_reals(&job, job.rows) || !find_rows(&job))
        return false;
    find_conversion(&job);

    const int64_t lanes = job.simd->lanes;
    job.chunk_width = CHUNK_SAMPLES / round_up(job.row_count, MOST_LANES) / lanes * lanes;
    job.outer[AXIS_X] = divide_up(frame->size[AXIS_X], job.chunk_width);
    job.chunk_count = 1;
    for (int axis = 0; axis < AXES; axis++)
        job.chunk_count *= job.outer[axis];
    job.threads = (int)min64(divide_up(pointwise_samples(work), SAMPLES_PER_THREAD),
                             pool_threads(session->device->pool));
    pool_run(session->device->pool, job.threads, run_chunks, &job);
    session->clamped += job.clamped;
    return true;
}
