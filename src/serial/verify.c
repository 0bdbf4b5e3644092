#include "serial/verify.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"
#include "serial/definition.h"

/* Sampling takes fewer pixels under a large filter, down to one for each part. */
enum { PARTS = 64, MOST_PIXELS_PER_PART = 64, TAPS_PER_PART = 1 << 20 };

enum { PIXELS_PER_QUESTION = 4 };

typedef struct check {
    rules how;
    const window *out;
    int64_t pixels, pixels_per_part;
    bool is_sampled;
    const verdict *whole;
    verdict parts[PARTS];
} check;

/* ---- One sample ---- */

/* Rounded half to even and clamped. NaN is nodata, or stays, or is 0 in an integer. */
static double as_stored(const encoding *out, double value) {
    if (isnan(value))
        return out->has_nodata || type_is_float(out->type) ? nodata_of(out) : 0;
    if (type_is_float(out->type))
        return type_round_float(out->type, value);
    return fmin(fmax(rint(value), facts_of(out->type)->lowest), facts_of(out->type)->highest);
}

/* A valid result that would be nodata moves to the next value of the type. */
static double off_nodata(const encoding *out, double stored, int direction) {
    return stored == nodata_of(out) ? type_next(out->type, stored, direction) : stored;
}

static bool is_same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static bool lies_between(const encoding *out, double found, double low, double high) {
    return found != nodata_of(out) && found >= off_nodata(out, as_stored(out, low), -1) &&
           found <= off_nodata(out, as_stored(out, high), 1);
}

/* Whether `found` stands for a value that is not finite. */
static bool stands_for(const encoding *out, double found, double value) {
    if (!isnan(value))
        return lies_between(out, found, value, value);
    return is_same(found, as_stored(out, value)) || isnan(found) ||
           (out->alpha == CONV_ALPHA_MASK && !out->has_nodata && found == 0);
}

static bool is_right(const encoding *out, double found, const expectation *sample) {
    if (sample->kind == UNDEFINED)
        return true;
    if (sample->kind == NOT_FINITE)
        return stands_for(out, found, NAN) || stands_for(out, found, INFINITY) ||
               stands_for(out, found, -INFINITY);
    if (!isfinite(sample->value))
        return stands_for(out, found, sample->value);
    return lies_between(out, found, sample->low, sample->high);
}

void verdict_judge(const encoding *out, double found, const expectation *sample,
                   const int64_t place[AXES], verdict *result) {
    bool right = is_right(out, found, sample);
    double distance = fabs(found - as_stored(out, sample->value));
    if (!right || (sample->kind == WITHIN_BOUNDS && isfinite(sample->value) && isfinite(distance)))
        result->largest_error = fmax(result->largest_error, isnan(distance) ? INFINITY : distance);
    if (right || result->wrong++ > 0)
        return;
    memcpy(result->place, place, sizeof result->place);
    result->found = found;
    result->expected = isnan(sample->value) ? as_stored(out, NAN) : sample->value;
}

/* ---- One pixel ---- */

/* `at` is in the output's window. */
static void check_pixel(const check *job, const int64_t at[AXES], verdict *result) {
    const stage *given = job->how.given;
    const array *out = &job->out->samples;
    int64_t offset = out->offset, place[AXES], whole_place[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        offset += at[axis] * out->strides[axis];
        const int64_t step = axis < FILTER_AXES ? given->skipped[axis] + 1 : 1;
        whole_place[axis] = at[axis] * step + job->out->first[axis];
        place[axis] = axis < FILTER_AXES ? whole_place[axis] : at[axis];
    }
    int64_t member = given->filter->members > 1 ? whole_place[AXIS_ITEM] : 0;
    double opaque = type_full_scale(out->type);
    expectation mask = {WITHIN_BOUNDS, opaque, opaque, opaque};
    for (int64_t channel = 0; channel < out->channels; channel++) {
        place[AXIS_CHANNEL] = whole_place[AXIS_CHANNEL] = channel;
        double found =
            sample_load((char *)out->base + (offset + channel * out->channel_stride), out->type, 0);
        if (channel == job->how.channels) {
            verdict_judge(&(encoding){.type = out->type}, found, &mask, whole_place, result);
            break;
        }
        expectation sample = definition_at(&job->how, place, member);
        verdict_judge(&given->out, found, &sample, whole_place, result);
        if (sample.kind != WITHIN_BOUNDS)
            mask.kind = UNDEFINED;
        else if (isnan(sample.value))
            mask.value = mask.low = mask.high = 0;
    }
}

/* ---- Which pixels ---- */

static int64_t random_below(uint64_t *state, int64_t limit) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(*state >> 33) % limit;
}

typedef enum zone { FIRST, LAST, NEAR_AN_END, ANYWHERE, ZONES } zone;

static int64_t random_place(uint64_t *state, zone where, int64_t size, int64_t filter_side) {
    if (where == FIRST || where == LAST)
        return where == FIRST ? 0 : size - 1;
    if (where == ANYWHERE)
        return random_below(state, size);
    int64_t depth = random_below(state, min64(filter_side, size));
    return random_below(state, 2) ? depth : size - 1 - depth;
}

/* Each part puts every fourth pixel in its own combination of zones along x, y and z. */
static void check_sample(check *job, int part) {
    const array *out = &job->out->samples;
    uint64_t state = (uint64_t)part;
    for (int64_t n = 0; n < job->pixels_per_part && watch_goes_on(job->whole->watch); n++) {
        int64_t at[AXES] = {0};
        for (int axis = 0, zones = part; axis < FILTER_AXES; axis++, zones /= ZONES)
            at[axis] = random_place(&state, n % 4 ? ANYWHERE : (zone)(zones % ZONES),
                                    out->size[axis], job->how.given->filter->size[axis]);
        at[AXIS_ITEM] =
            part == PARTS - 1 && n == 0 ? out->items - 1 : random_below(&state, out->items);
        check_pixel(job, at, &job->parts[part]);
    }
}

static void check_part(void *argument, int part) {
    check *job = argument;
    const array *out = &job->out->samples;
    if (job->is_sampled) {
        check_sample(job, part);
        return;
    }
    for (int64_t n = job->pixels * part / PARTS; n < job->pixels * (part + 1) / PARTS; n++) {
        if (n % PIXELS_PER_QUESTION == 0 && !watch_goes_on(job->whole->watch))
            return;
        int64_t row = n / out->width, page = row / out->height;
        check_pixel(
            job,
            (int64_t[]){n % out->width, row % out->height, page % out->depth, 0, page / out->depth},
            &job->parts[part]);
    }
}

void verdict_add(verdict *result, const verdict *more) {
    if (result->wrong == 0) {
        memcpy(result->place, more->place, sizeof result->place);
        result->found = more->found;
        result->expected = more->expected;
    }
    result->wrong += more->wrong;
    result->largest_error = fmax(result->largest_error, more->largest_error);
}

conv_status verify_stage(const stage *definition, const window *in, const window *out,
                         conv_verify extent, conv_algorithm algorithm, thread_pool *pool,
                         verdict *result, conv_error *error) {
    if (extent == CONV_VERIFY_NONE)
        return CONV_OK;
    int64_t affordable = TAPS_PER_PART / filter_volume(definition->filter);
    check job = {.out = out,
                 .whole = result,
                 .pixels = array_samples(&out->samples) / out->samples.channels,
                 .pixels_per_part = max64(min64(affordable, MOST_PIXELS_PER_PART), 1)};
    job.is_sampled = extent == CONV_VERIFY_SAMPLE && job.pixels > job.pixels_per_part * PARTS;
    TRY(rules_create(definition, in, algorithm, &job.how, error));
    pool_run(pool, PARTS, check_part, &job);
    rules_release(&job.how);
    for (int part = 0; part < PARTS; part++)
        verdict_add(result, &job.parts[part]);
    return watch_status(result->watch, error);
}

conv_status verdict_status(const verdict *result, conv_error *error) {
    if (result->wrong == 0)
        return CONV_OK;
    const int64_t *place = result->place;
    char beyond[64] = "";
    if (place[AXIS_Z] != 0 || place[AXIS_ITEM] != 0)
        snprintf(beyond, sizeof beyond, ", z=%" PRId64 ", item %" PRId64, place[AXIS_Z],
                 place[AXIS_ITEM]);
    /* Enough digits to show the difference. */
    int digits =
        (float)result->found == (float)result->expected ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    return FAIL(error, CONV_ERROR_MISMATCH,
                "verification failed: %" PRId64 " samples are outside the error bound; the first "
                "is at x=%" PRId64 ", y=%" PRId64 "%s, channel %" PRId64 ": %.*g instead of %.*g",
                result->wrong, place[AXIS_X], place[AXIS_Y], beyond, place[AXIS_CHANNEL], digits,
                result->found, digits, result->expected);
}
