/* test_sources BACKEND
 *
 * Streams formulas of two inputs under a small cap. Each run verifies itself, and must give what
 * one gives whose inputs lie in memory. */
#include <math.h>

#include "base/numbers.h"
#include "check.h"
#include "fixtures.h"
#include "random.h"

static const char *const formulas[] = {
    "gaussian(x - dark, 1) / (1 + box(dark, 4, 3))",
    "hessian(x, 0.7), x > dark",
    "gaussian_z(box(x, 2) * dark, 0.6, 0.6, 0.8), deviation(x, 3, 3, 2)",
    "mean(box(x, 3) - dark), mean(x)",
    "2 * x",
};

typedef struct store {
    conv_array array;
    int64_t next_row; /* counted through a file */
    bool is_in_order; /* so far */
} store;

static int64_t sample_count(const conv_array *array) {
    return array->items * array->depth * array->height * array->width * array->channels;
}

static size_t sample_bytes(const conv_array *array) {
    return array->type == CONV_F64 ? sizeof(double) : sizeof(float);
}

static store store_for(conv_array shape) {
    shape.size = sizeof shape;
    shape.data = calloc((size_t)sample_count(&shape), sample_bytes(&shape));
    CHECK(shape.data);
    return (store){shape, 0, true};
}

static void move_rows(store *whole, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                      bool reads) {
    const conv_array *array = &whole->array;
    CHECK(rows->width == array->width && rows->channels == array->channels);
    CHECK(item < array->items && z < array->depth && y + rows->height <= array->height);
    const int64_t first = (z * array->items + item) * array->height + y;
    whole->is_in_order &= first >= whole->next_row;
    whole->next_row = first + rows->height;
    const size_t bytes = (size_t)(array->width * array->channels) * sample_bytes(array);
    for (int64_t k = 0; k < rows->height; k++) {
        char *own =
            (char *)array->data + ((item * array->depth + z) * array->height + y + k) * bytes;
        char *given = (char *)rows->data + k * rows->stride;
        memcpy(reads ? given : own, reads ? own : given, bytes);
    }
}

static conv_status read_rows(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                             conv_error *error) {
    (void)error;
    move_rows(user, item, z, y, rows, true);
    return CONV_OK;
}

static conv_status write_rows(void *user, int64_t item, int64_t z, int64_t y,
                              const conv_image *rows, conv_error *error) {
    (void)error;
    move_rows(user, item, z, y, rows, false);
    return CONV_OK;
}

static void draw_inputs(uint64_t *random, store inputs[2]) {
    conv_array shape = {.type = CONV_F32,
                        .items = random_int(random, 1, 2),
                        .depth = random_int(random, 1, 4),
                        .height = random_int(random, 10, 90),
                        .width = random_int(random, 10, 70),
                        .channels = random_int(random, 1, 3)};
    conv_array dark = shape;
    dark.items = one_in(random, 2) ? 1 : dark.items;
    dark.depth = one_in(random, 2) ? 1 : dark.depth;
    dark.channels = one_in(random, 2) ? 1 : dark.channels;
    dark.has_nodata = one_in(random, 4);
    shape.alpha = one_in(random, 3) ? (conv_alpha)random_int(random, 1, CONV_ALPHA_MASK) : 0;
    shape.channels += shape.alpha != CONV_ALPHA_NONE;
    inputs[0] = store_for(shape);
    inputs[1] = store_for(dark);
    for (int k = 0; k < 2; k++)
        for (int64_t n = 0; n < sample_count(&inputs[k].array); n++)
            ((float *)inputs[k].array.data)[n] = (float)random_int(random, 0, 20) / 8;
}

static store run(conv_context *context, const char *text, const conv_plan_options *options,
                 store inputs[2], conv_pages_fn *read) {
    conv_formula_info info;
    conv_plan *plan;
    CHECK_OK(conv_formula_describe(text, &info, &error));
    CHECK_OK(conv_plan_create_formula(context, text,
                                      (conv_binding[]){{.name = "x"}, {.name = "dark"}}, 2, NULL,
                                      options, &plan, &error));
    conv_array shape = inputs->array;
    CHECK_OK(conv_plan_output(plan, &shape, NULL, &error));
    if (info.is_mean)
        shape = (conv_array){.type = CONV_F64, .items = shape.items, 1, 1, 1, info.results};
    store out = store_for(shape);
    const conv_source sources[] = {{inputs[0].array, read, &inputs[0]},
                                   {inputs[1].array, read, &inputs[1]}};
    CHECK_OK(conv_run_sources(plan, sources, 2, &out.array, write_rows, &out, NULL, &error));
    CHECK(out.is_in_order && out.next_row == shape.items * shape.depth * shape.height);
    CHECK(inputs->is_in_order || info.rank == 3 || options->border == CONV_BORDER_WRAP);
    conv_plan_destroy(plan);
    return out;
}

static void run_case(conv_context *const contexts[2], uint64_t number) {
    uint64_t random = number;
    const char *text = formulas[number % COUNT_OF(formulas)];
    store inputs[2];
    draw_inputs(&random, inputs);
    conv_plan_options options = conv_plan_defaults();
    options.border = (conv_border)random_int(&random, 0, CONV_BORDER_WRAP);
    options.mode = !strchr(text, 'z') && one_in(&random, 4) ? CONV_MODE_VALID : CONV_MODE_SAME;
    for (int axis = 0; axis < 3; axis++)
        options.step[axis] = one_in(&random, 3) ? random_int(&random, 2, 9) : 0;
    options.verify = CONV_VERIFY_ALL;
    const store whole = run(contexts[0], text, &options, inputs, NULL);
    options.verify = CONV_VERIFY_NONE;
    const store streamed = run(contexts[1], text, &options, inputs, read_rows);
    for (int64_t n = 0; n < sample_count(&whole.array); n++) {
        const bool is_wide = whole.array.type == CONV_F64;
        const double a = is_wide ? ((double *)whole.array.data)[n] : ((float *)whole.array.data)[n];
        const double b =
            is_wide ? ((double *)streamed.array.data)[n] : ((float *)streamed.array.data)[n];
        CHECK_THAT(fabs(a - b) <= 1e-5 || (isnan(a) && isnan(b)), "%s: %g, not %g", text, b, a);
    }
    free(whole.array.data);
    free(streamed.array.data);
    free(inputs[0].array.data);
    free(inputs[1].array.data);
}

int main(int argc, char **argv) {
    CHECK_THAT(argc == 2, "usage: test_sources BACKEND");
    conv_context *contexts[2] = {open_context(argv[1])};
    conv_context_options capped = conv_context_defaults();
    capped.backend = argv[1];
    capped.memory = 400 * KIB;
    CHECK_OK(conv_context_create(&capped, &contexts[1], &error));
    for (uint64_t number = 0; number < (strcmp(argv[1], "cpu") == 0 ? 150 : 10); number++) {
        fprintf(stderr, "\rcase %d: ", (int)number);
        run_case(contexts, number);
    }
    conv_context_destroy(contexts[0]);
    conv_context_destroy(contexts[1]);
    return EXIT_SUCCESS;
}
