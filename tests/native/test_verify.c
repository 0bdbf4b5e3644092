/* Each rule of verification, on a row whose result is worked out by hand: the right row passes, and
 * one wrong sample in it fails. No plan or analysis takes part. */
#include "base/numbers.h"
#include "check.h"
#include "serial/verify.h"

enum { SAMPLES = 6 };

#define BLUR "1/4 1/2 1/4"
#define FLOATS                                                                                     \
    { .type = CONV_F32 }
#define WITH_ALPHA(kind)                                                                           \
    { .type = CONV_F32, .alpha = (kind) }
#define WITH_NODATA(value)                                                                         \
    { .type = CONV_F32, .has_nodata = true, .nodata = (value) }

typedef struct example {
    const char *rule, *filter;
    stage given; /* a scale of 0 stands for 1 */
    double in[SAMPLES], right[SAMPLES];
    int place;
    double wrong;
} example;

// clang-format off
static const example examples[] = {
    {"the bound", BLUR, {.in = FLOATS, .out = FLOATS},
     {100, 100, 100, 100, 100, 100}, {100.0019, 100, 100, 100, 100, 99.9981}, 2, 100.0021},
    {"the bound of float64", BLUR, {.precise = true, .in.type = CONV_F64, .out.type = CONV_F64},
     {1, 1, 1, 1, 1, 1}, {1 + 9e-13, 1, 1, 1, 1, 1}, 2, 1 + 2e-12},
    {"a far sample does no harm", BLUR, {.in = FLOATS, .out = FLOATS},
     {4e9, 3, 3, 3, 3, 3}, {3e9, 1e9, 3.0029, 3, 3, 3}, 4, 3.0031},
    {"zeros stay zeros", "1/4 -1/2 1/4", {.in = FLOATS, .out = FLOATS},
     {4, 0, 0, 0, 0, 0}, {-1, 1, 0, 0, 0, 0}, 4, 1e-20},
    {"signs hold", "1/2 0 1/2", {.in = FLOATS, .out = FLOATS},
     {0, 0, 8, 0, 0, 0}, {0, 4, 1e-6, 4, 0, 0}, 2, -1e-6},
    {"whole numbers are exact", "1 2 1", {.in = FLOATS, .out = FLOATS},
     {1e6, 1e6, 1e6, 1e6, 1e6, 1e6}, {4e6, 4e6, 4e6, 4e6, 4e6, 4e6}, 1, 4e6 + 1},
    {"ties round to even", "1 1 0", {.scale = 0.5, .in.type = CONV_U8, .out.type = CONV_U8},
     {0, 1, 2, 3, 4, 5}, {0, 0, 2, 2, 4, 4}, 3, 3},
    {"integers are clamped", "-2", {.bias = 9, .in.type = CONV_U8, .out.type = CONV_U8},
     {0, 1, 2, 3, 4, 5}, {9, 7, 5, 3, 1, 0}, 5, 255},
    {"the absolute value comes before the bias", "-2",
     {.bias = -3, .absolute = true, .in = FLOATS, .out = FLOATS},
     {0, 1, 2, 3, 4, 5}, {-3, -1, 1, 3, 5, 7}, 1, 5},
    {"normalising", "1 2 1", {.normalize = true, .in = FLOATS, .out = FLOATS},
     {4, 4, 8, 4, 4, 4}, {4, 5, 6, 5, 4, 4}, 2, 24},
    {"a constant border", BLUR,
     {.border = CONV_BORDER_CONSTANT, .border_colour = 8, .in = FLOATS, .out = FLOATS},
     {4, 4, 4, 4, 4, 4}, {5, 4, 4, 4, 4, 5}, 5, 3},
    {"a magnitude", "sobel", {.in = FLOATS, .out = FLOATS},
     {5, 4, 3, 2, 1, 0}, {4, 8, 8, 8, 8, 4}, 2, -8},
    {"a NaN reaches its taps", "1/2 0 1/2", {.in = FLOATS, .out = FLOATS},
     {1, 1, NAN, 1, 1, 1}, {1, NAN, 1, NAN, 1, 1}, 1, 1},
    {"a NaN reaches nothing else", "1/2 0 1/2", {.in = FLOATS, .out = FLOATS},
     {1, 1, NAN, 1, 1, 1}, {1, NAN, 1, NAN, 1, 1}, 2, NAN},
    {"an infinity keeps its sign", "-1/2 0 0", {.in = FLOATS, .out = FLOATS},
     {2, INFINITY, 2, 2, 2, 2}, {-1, -1, -INFINITY, -1, -1, -1}, 2, INFINITY},
    {"hidden colour does not bleed", BLUR,
     {.in = WITH_ALPHA(CONV_ALPHA_STRAIGHT), .out = WITH_ALPHA(CONV_ALPHA_STRAIGHT)},
     {8, 1, 8, 1, 100, 0}, {8, 1, 8, 0.75, 8, 0.25}, 2, 31},
    {"a blur before its scale blurs alpha", BLUR,
     {.scale = 2, .in = WITH_ALPHA(CONV_ALPHA_STRAIGHT), .out = WITH_ALPHA(CONV_ALPHA_STRAIGHT)},
     {8, 1, 8, 1, 100, 0}, {16, 1, 16, 0.75, 16, 0.25}, 3, 1},
    {"premultiplied colour is not weighted", BLUR,
     {.in = WITH_ALPHA(CONV_ALPHA_PREMULTIPLIED), .out = WITH_ALPHA(CONV_ALPHA_PREMULTIPLIED)},
     {8, 1, 8, 1, 0, 0}, {8, 1, 6, 0.75, 2, 0.25}, 2, 8},
    {"any other filter keeps alpha", "1 1 1",
     {.in = WITH_ALPHA(CONV_ALPHA_STRAIGHT), .out = WITH_ALPHA(CONV_ALPHA_STRAIGHT)},
     {1, 1, 1, 1, 4, 0}, {3, 1, 6, 1, 9, 0}, 3, 2.0 / 3},
    {"a missing sample enters no sum", BLUR, {.in = WITH_NODATA(-9), .out = WITH_NODATA(-9)},
     {5, 5, -9, 5, 5, 5}, {5, 5, -9, 5, 5, 5}, 1, 3.75},
    {"holes are kept", BLUR, {.in = WITH_NODATA(-9), .out = WITH_NODATA(-9)},
     {5, 5, -9, 5, 5, 5}, {5, 5, -9, 5, 5, 5}, 2, 5},
    {"holes are filled", BLUR,
     {.missing = CONV_MISSING_FILL, .in = WITH_NODATA(-9), .out = WITH_NODATA(-9)},
     {5, 5, -9, -9, -9, 7}, {5, 5, 5, -9, 7, 7}, 2, -9},
    {"holes spread", BLUR,
     {.missing = CONV_MISSING_SPREAD, .in = WITH_NODATA(-9), .out = WITH_NODATA(-9)},
     {5, 5, -9, 5, 5, 5}, {5, -9, -9, -9, 5, 5}, 1, 5},
    {"a valid result is never nodata", "-1 1 0", {.in = WITH_NODATA(0), .out = WITH_NODATA(0)},
     {5, 5, 6, 7, 8, 9}, {0x1p-149, 0x1p-149, 1, 1, 1, 1}, 1, 0},
    {"a mask", BLUR, {.in = WITH_ALPHA(CONV_ALPHA_MASK), .out = WITH_ALPHA(CONV_ALPHA_MASK)},
     {8, 1, 8, 1, 100, 0}, {8, 1, 8, 1, 0, 0}, 5, 1},
    {"linear light", "1/2 1/2 0",
     {.in = {.type = CONV_U8, .white = 255}, .out = {.type = CONV_U8, .white = 255}},
     {0, 0, 255, 255, 255, 255}, {0, 0, 188, 255, 255, 255}, 2, 128},
};
// clang-format on

static window row_of(const double *values, const encoding *kind, double *storage) {
    int channels = kind->alpha == CONV_ALPHA_NONE ? 1 : 2;
    array row = {storage, .type = kind->type, .size = {SAMPLES / channels, 1, 1, channels, 1}};
    array_pack(&row, 1);
    for (int s = 0; s < SAMPLES; s++)
        sample_store(storage, kind->type, s, values[s]);
    return (window){.samples = row};
}

static verdict judge(const example *lesson, const double *result) {
    conv_filter *filter;
    CHECK_OK(conv_filter_parse(lesson->filter, &filter, &error));
    stage given = lesson->given;
    double in_storage[SAMPLES], out_storage[SAMPLES];
    window in = row_of(lesson->in, &given.in, in_storage);
    window out = row_of(result, &given.out, out_storage);
    given.filter = filter;
    given.scale = given.scale == 0 ? 1 : given.scale;
    memcpy(given.extent, in.samples.size, sizeof given.extent);
    verdict found = {0};
    CHECK_OK(verify_stage(&given, &in, &out, CONV_VERIFY_ALL, CONV_ALGORITHM_DIRECT, NULL, &found,
                          &error));
    conv_filter_destroy(filter);
    found.place[AXIS_X] = found.place[AXIS_X] * in.samples.channels + found.place[AXIS_CHANNEL];
    return found;
}

int main(void) {
    for (const example *lesson = examples; lesson < examples + COUNT_OF(examples); lesson++) {
        verdict found = judge(lesson, lesson->right);
        CHECK_THAT(found.wrong == 0, "%s: sample %d should be %.9g, it says", lesson->rule,
                   (int)found.place[AXIS_X], found.expected);
        double spoilt[SAMPLES];
        memcpy(spoilt, lesson->right, sizeof spoilt);
        spoilt[lesson->place] = lesson->wrong;
        found = judge(lesson, spoilt);
        CHECK_THAT(found.wrong == 1 && found.place[AXIS_X] == lesson->place, "%s: not enforced",
                   lesson->rule);
        CHECK_FAILS(verdict_status(&found, &error), CONV_ERROR_MISMATCH, "instead of");
    }
    return EXIT_SUCCESS;
}
