#include "trial.h"

#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "check.h"
#include "core/image.h"
#include "filter/filter.h"
#include "random.h"

/* Four of these bytes are a NaN, so a float read from a guard spoils the result. */
enum { GUARD_BYTE = 0xff, GUARD_BYTES = 256 };

typedef enum weight_kind {
    SMALL_INTEGERS,
    EXTREME_INTEGERS,
    SIGNED_FLOATS,
    POSITIVE_FLOATS,
    BELL,
    EQUAL,
    WEIGHT_KINDS
} weight_kind;

static float draw_weight(uint64_t *random, weight_kind kind, float place) {
    static const float extremes[] = {-128, -127, 127, 127, 1, 255};
    switch (kind) {
    case SMALL_INTEGERS:
        return (float)random_int(random, -4, 9);
    case EXTREME_INTEGERS:
        return extremes[random_int(random, 0, COUNT_OF(extremes) - (one_in(random, 50) ? 1 : 2))];
    case SIGNED_FLOATS:
        return random_float(random, -1, 1);
    case POSITIVE_FLOATS:
        return random_float(random, 0, 1);
    case BELL:
        return expf(-8 * place * place);
    default:
        return 1;
    }
}

static int draw_filter_side(uint64_t *random) {
    static const int limits[] = {3, 5, 5, 9, 9, 17, 17, 40, 70};
    return random_int(random, 1, limits[random_int(random, 0, COUNT_OF(limits) - 1)]);
}

static void fill_dense(uint64_t *random, conv_filter *filter, weight_kind kind, int zero_in) {
    for (int k = 0; k < filter->width * filter->height; k++) {
        float place = 2.0f * (float)k / (float)(filter->width * filter->height) - 1;
        filter->weights[k] = one_in(random, zero_in) ? 0 : draw_weight(random, kind, place);
    }
}

static void fill_separable(uint64_t *random, conv_filter *filter, weight_kind kind, int zero_in) {
    for (int i = 0; i < filter->width; i++)
        filter->weights[i] =
            one_in(random, zero_in)
                ? 0
                : draw_weight(random, kind, 2.0f * (float)i / (float)filter->width - 1);
    for (int j = filter->height - 1; j >= 0; j--) {
        float factor = one_in(random, zero_in)
                           ? 0
                           : draw_weight(random, kind, 2.0f * (float)j / (float)filter->height - 1);
        for (int i = 0; i < filter->width; i++)
            filter->weights[j * filter->width + i] = factor * filter->weights[i];
    }
}

static void draw_filter(trial *test, conv_algorithm algorithm) {
    uint64_t *random = &test->random;
    int width = draw_filter_side(random);
    int height = one_in(random, 2) ? width : draw_filter_side(random);
    if (one_in(random, 30))
        *(one_in(random, 2) ? &width : &height) = random_int(random, 100, 300);
    CHECK_OK(filter_allocate(width, height, &test->filter, &error));
    weight_kind kind = (weight_kind)random_int(random, 0, WEIGHT_KINDS - 1);
    int zero_in = one_in(random, 3) ? random_int(random, 2, 6) : 1 << 30;
    if (algorithm == CONV_ALGORITHM_SEPARABLE || one_in(random, 6))
        fill_separable(random, test->filter, kind, zero_in);
    else
        fill_dense(random, test->filter, kind, zero_in);
    if (one_in(random, 5))
        for (int k = 0; k < width * height; k++)
            test->filter->weights[k] /= 7;
}

static void draw_options(trial *test, conv_algorithm algorithm) {
    uint64_t *random = &test->random;
    conv_plan_options *options = &test->options;
    *options = conv_plan_defaults();
    options->border = (conv_border)random_int(random, 0, CONV_BORDER_WRAP);
    options->flip = one_in(random, 4);
    options->absolute = one_in(random, 6);
    options->reproducible = algorithm == CONV_ALGORITHM_DIRECT && one_in(random, 4);
    if (one_in(random, 4)) {
        options->anchor_x = random_int(random, 0, test->filter->width - 1);
        options->anchor_y = random_int(random, 0, test->filter->height - 1);
    }
    if (one_in(random, 4))
        options->bias = one_in(random, 2) ? 128 : random_float(random, -50, 50);
    double magnitude = 0;
    for (int k = 0; k < test->filter->width * test->filter->height; k++)
        magnitude += fabsf(test->filter->weights[k]);
    /* A blur, where no weight is negative; or a power of two, which makes ties; or neither. */
    int choice = random_int(random, 0, 5);
    if (magnitude > 0 && choice < 3)
        options->scale = 1 / magnitude;
    else if (magnitude > 0 && choice == 3)
        options->scale = exp2(1 - ceil(log2(magnitude)));
    else if (choice == 4)
        options->scale = random_float(random, -2, 2);
}

void trial_create(trial *test, uint64_t seed, conv_algorithm algorithm) {
    *test = (trial){.random = seed};
    uint64_t *random = &test->random;
    draw_filter(test, algorithm);
    draw_options(test, algorithm);
    conv_image *format = &test->format;
    format->type = algorithm == CONV_ALGORITHM_TENSOR || one_in(random, 4)
                       ? CONV_U8
                       : (conv_type)random_int(random, 0, CONV_F32);
    test->out_type = one_in(random, 3) ? (conv_type)random_int(random, 0, CONV_F32) : format->type;
    format->channels = one_in(random, 4) ? 1 : random_int(random, 1, 4);
    if (format->channels % 2 == 0)
        format->alpha = (conv_alpha)random_int(random, 0, CONV_ALPHA_PREMULTIPLIED);
}

static void allocate_guarded(uint64_t *random, const conv_image *shape, bool aligned,
                             guarded_image *image) {
    free(image->block);
    image->view = *shape;
    int size = type_size(shape->type);
    int64_t row_bytes = image_row_bytes(shape), offset = GUARD_BYTES;
    if (aligned) {
        image->view.stride = round_up(row_bytes, 16);
    } else {
        image->view.stride = row_bytes + (int64_t)size * random_int(random, 0, 1) * 5;
        offset += (int64_t)size * random_int(random, 0, 3);
    }
    image->block_bytes = (size_t)round_up(offset + image_extent(&image->view) + GUARD_BYTES, 64);
    image->block = aligned_alloc(64, image->block_bytes);
    CHECK(image->block);
    memset(image->block, GUARD_BYTE, image->block_bytes);
    image->view.data = image->block + offset;
}

static float draw_sample(uint64_t *random, const conv_image *image, int pattern, bool is_alpha) {
    static const float oddities[] = {NAN, INFINITY, -INFINITY};
    float top = image->type == CONV_F32 && !is_alpha ? 255 : type_full_scale(image->type);
    if (pattern == 0)
        return top;
    if (pattern == 1 || (is_alpha && one_in(random, 2)))
        return one_in(random, 2) ? top : 0;
    if (image->type != CONV_F32 || pattern == 2)
        return (float)random_int(random, 0, (int)top);
    if (is_alpha)
        return random_float(random, 0, 1);
    if (pattern == 3 && one_in(random, (int)(image->width * image->height / 3 + 1)))
        return oddities[random_int(random, 0, COUNT_OF(oddities) - 1)];
    return random_float(random, -top, top) * (pattern == 4 ? 1e27f : 1);
}

static int draw_image_side(uint64_t *random, int largest) {
    return random_int(random, 1, one_in(random, 4) ? 6 : one_in(random, 3) ? 40 : largest);
}

static void shrink_to(conv_image *shape, const conv_filter *filter, int64_t most_multiplies) {
    int64_t taps = (int64_t)filter->width * filter->height * shape->channels;
    while (shape->width * shape->height > max64(most_multiplies / taps, 1)) {
        bool is_wide = shape->height == 1 || shape->width > 4 * shape->height;
        int64_t *side = is_wide ? &shape->width : &shape->height;
        *side = divide_up(*side, 2);
    }
}

void trial_draw_images(trial *test, int64_t most_multiplies, bool spacious) {
    uint64_t *random = &test->random;
    conv_image shape = test->format;
    shape.width = spacious ? random_int(random, 600, 1100)
                           : draw_image_side(random, one_in(random, 3) ? 1300 : 300);
    shape.height = spacious ? test->filter->height + random_int(random, 100, 150)
                            : draw_image_side(random, 200);
    shrink_to(&shape, test->filter, most_multiplies);
    bool aligned = spacious || one_in(random, 3);
    allocate_guarded(random, &shape, aligned, &test->in);
    int pattern = random_int(random, 0, 6);
    for (int64_t y = 0; y < shape.height; y++)
        for (int64_t s = 0; s < image_row_samples(&shape); s++) {
            bool is_alpha = shape.alpha != CONV_ALPHA_NONE && (s + 1) % shape.channels == 0;
            sample_store(image_row(&test->in.view, y), shape.type, s,
                         draw_sample(random, &shape, pattern, is_alpha));
        }
    shape.type = test->out_type;
    allocate_guarded(random, &shape, aligned || one_in(random, 4), &test->out);
}

void trial_poison_output(const trial *test) {
    memset(test->out.block, GUARD_BYTE, test->out.block_bytes);
}

bool trial_guards_are_intact(const guarded_image *image) {
    const conv_image *view = &image->view;
    int64_t first = (const unsigned char *)view->data - image->block;
    for (int64_t at = 0; at < (int64_t)image->block_bytes; at++) {
        bool is_sample = at >= first && at < first + image_extent(view) &&
                         (at - first) % view->stride < image_row_bytes(view);
        if (!is_sample && image->block[at] != GUARD_BYTE)
            return false;
    }
    return true;
}

void trial_describe(const trial *test, char *text, size_t size) {
    const conv_image *in = &test->in.view;
    const conv_plan_options *options = &test->options;
    snprintf(text, size,
             "filter %dx%d anchor %d,%d flip %d border %d scale %g bias %g abs %d reproducible %d; "
             "image %" PRId64 "x%" PRId64 "x%d alpha %d %s to %s",
             test->filter->width, test->filter->height, options->anchor_x, options->anchor_y,
             options->flip, (int)options->border, options->scale, options->bias, options->absolute,
             options->reproducible, in->width, in->height, in->channels, (int)in->alpha,
             type_name(in->type), type_name(test->out_type));
}

void trial_destroy(trial *test) {
    conv_filter_destroy(test->filter);
    free(test->in.block);
    free(test->out.block);
}
