/* conv compare. The two files go through in step, a page or a volume at a time: once for their
 * differences, and once through the library's formula for SSIM. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/apply/images.h"
#include "cli/apply/side_input.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/compare/range.h"
#include "cli/compare/value_row.h"
#include "cli/messages.h"
#include "core/image.h"

/* Wang et al.'s window: a Gaussian of sigma 1.5, which has this many samples along a side. */
enum { WINDOW_SIDE = 11 };
static const char *const ssim_formulas[] = {"mean(ssim(a, b, range, 1.5))",
                                            "mean(ssim(a, b, range, 1.5, 1.5, 1.5))"};

typedef struct comparison {
    const settings *request;
    side_input files[2];
    conv_context *context;
    conv_plan *plans[2]; /* for pages and for volumes */
    double range;
    double largest, squares, ssim_sum;
    int64_t compared, lone_holes, ssim_weight;
    bool ignores_alpha;
} comparison;

static image_reader *reader_of(const comparison *state, int file) {
    return state->files[file].stream.reader;
}

/* ---- A page, or some volumes ---- */

static void add_row(comparison *state, const value_row lines[2]) {
    for (int64_t i = 0; i < image_row_samples(&lines[0].row); i++) {
        double a = lines[0].values[i], b = lines[1].values[i];
        state->lone_holes += isnan(a) != isnan(b);
        if (isnan(a) || isnan(b))
            continue;
        double difference = a == b ? 0 : fabs(a - b);
        state->largest = fmax(state->largest, difference);
        state->squares += difference * difference;
        state->compared++;
    }
}

static conv_status add_differences(comparison *state, const conv_source sources[2],
                                   value_row lines[2], conv_error *error) {
    const conv_array *array = &sources[0].array;
    for (int k = 0; k < 2; k++)
        TRY(value_row_create(&sources[k].array, &lines[k], error));
    for (int64_t page = 0; page < array->items * array->depth; page++)
        for (int64_t y = 0; y < array->height; y++) {
            for (int k = 0; k < 2; k++)
                TRY(value_row_read(&sources[k], page, y, &lines[k], error));
            add_row(state, lines);
        }
    return CONV_OK;
}

static conv_status take_ssim(void *user, int64_t item, int64_t z, int64_t y, const conv_image *mean,
                             conv_error *error) {
    (void)item, (void)z, (void)y, (void)error;
    comparison *state = user;
    const conv_array *page = &state->files[0].values;
    int64_t weight = page->width * page->height * page->channels;
    if (!isnan(*(double *)mean->data)) {
        state->ssim_sum += *(double *)mean->data * (double)weight;
        state->ssim_weight += weight;
    }
    return CONV_OK;
}

static conv_status add_ssim(comparison *state, const conv_source sources[2], conv_error *error) {
    const conv_array *in = &sources[0].array;
    if (in->width < WINDOW_SIDE || in->height < WINDOW_SIDE)
        return CONV_OK;
    conv_plan **plan = &state->plans[in->depth > 1];
    conv_plan_options options = conv_plan_defaults();
    options.mode = CONV_MODE_VALID;
    conv_binding names[] = {
        {.name = "a"}, {.name = "b"}, {.name = "range", .is_number = true, .number = state->range}};
    if (!*plan)
        TRY(conv_plan_create_formula(state->context, ssim_formulas[in->depth > 1], names,
                                     COUNT_OF(names), NULL, &options, plan, error));
    conv_array out = {.size = sizeof out, .type = CONV_F64, .items = in->items};
    out.depth = out.height = out.width = out.channels = 1;
    return conv_run_sources(*plan, sources, 2, &out, take_ssim, state, NULL, error);
}

static conv_status compare_pages(comparison *state, const conv_array *shape, int64_t first_page,
                                 conv_error *error) {
    conv_source sources[] = {side_input_source(&state->files[0], shape, first_page),
                             side_input_source(&state->files[1], shape, first_page)};
    value_row lines[2] = {0};
    conv_status status = add_differences(state, sources, lines, error);
    free(lines[0].values);
    free(lines[1].values);
    return status == CONV_OK ? add_ssim(state, sources, error) : status;
}

/* ---- Files ---- */

static bool has_alpha(image_reader *reader) {
    conv_alpha alpha = reader_page(reader)->shape.alpha;
    return alpha == CONV_ALPHA_STRAIGHT || alpha == CONV_ALPHA_PREMULTIPLIED;
}

static conv_status refuse_counts(const comparison *state, const char *what, conv_error *error) {
    return BAD_FILE(error, "%s and %s have different numbers of %s", state->files[0].name,
                    state->files[1].name, what);
}

static conv_status describe_pages(comparison *state, conv_error *error) {
    bool counts_alpha = has_alpha(reader_of(state, 0)) && has_alpha(reader_of(state, 1));
    state->ignores_alpha |= has_alpha(reader_of(state, 0)) != has_alpha(reader_of(state, 1));
    for (int k = 0; k < 2; k++)
        TRY(side_input_describe(&state->files[k], state->request, counts_alpha, error));
    const conv_array *a = &state->files[0].values, *b = &state->files[1].values;
    if (a->width != b->width || a->height != b->height)
        return BAD_FILE(error, "%s is %" PRId64 "x%" PRId64 ", but %s is %" PRId64 "x%" PRId64,
                        state->files[0].name, a->width, a->height, state->files[1].name, b->width,
                        b->height);
    if (a->channels != b->channels)
        return refuse_counts(state, "channels", error);
    if (reader_contents(reader_of(state, 0)).pages != reader_contents(reader_of(state, 1)).pages)
        return refuse_counts(state, "pages", error);
    for (int k = 0; k < 2; k++) {
        conv_status status = side_input_align(&state->files[k], reader_of(state, 0), a, error);
        if (status != CONV_OK)
            error_prefix(error, "%s", state->files[0].name);
        TRY(status);
    }
    return CONV_OK;
}

static conv_status compare_volumes(comparison *state, stack_layout stack, conv_error *error) {
    TRY(describe_pages(state, error));
    conv_array shape = {.items = stack.z_step, .depth = stack.depth};
    for (int64_t page = 0; page < reader_contents(reader_of(state, 0)).pages;
         page += stack.depth * stack.z_step)
        TRY(compare_pages(state, &shape, page, error));
    TRY(reader_end_stack(reader_of(state, 0), error));
    return reader_end_stack(reader_of(state, 1), error);
}

static conv_status compare_image(comparison *state, conv_error *error) {
    stack_layout stack, unused;
    if (reader_stack(reader_of(state, 0), &stack, NULL) == CONV_OK &&
        reader_stack(reader_of(state, 1), &unused, NULL) == CONV_OK && stack.depth >= WINDOW_SIDE)
        return compare_volumes(state, stack, error);
    for (bool found[] = {true, true}; found[0];) {
        TRY(describe_pages(state, error));
        TRY(compare_pages(state, &state->files[0].values, reader_page_in_frame(reader_of(state, 0)),
                          error));
        for (int k = 0; k < 2; k++)
            TRY(reader_next_page(reader_of(state, k), &found[k], error));
        if (found[0] != found[1])
            return refuse_counts(state, "frames", error);
    }
    return CONV_OK;
}

static conv_status compare_files(comparison *state, conv_error *error) {
    const settings *request = state->request;
    TRY(conv_context_create(&request->context, &state->context, error));
    for (int k = 0; k < 2; k++)
        TRY(side_input_open(&state->files[k], request->operands[k], request,
                            request->context.memory, error));
    int count = images_count_measurements(reader_of(state, 0), INT32_MAX);
    if (count != images_count_measurements(reader_of(state, 1), INT32_MAX))
        return refuse_counts(state, "images", error);
    for (int place = 0; place < count; place++) {
        for (int k = 0; k < 2; k++)
            TRY(reader_seek_image(reader_of(state, k),
                                  images_find_measurement(reader_of(state, k), place), error));
        if (place == 0)
            TRY(range_find(request, reader_page(reader_of(state, 0)), &state->range, error));
        TRY(compare_image(state, error));
    }
    return state->compared ? CONV_OK : BAD_FILE(error, "no sample is present in both files");
}

/* ---- The verdict ---- */

static void print_notes(const comparison *state) {
    conv_type a = state->files[0].values.type, b = state->files[1].values.type;
    if ((a == CONV_U8 && b == CONV_U16) || (a == CONV_U16 && b == CONV_U8))
        print_note("one file has 8 bits and the other 16; their values are compared as they are");
    if (state->ignores_alpha)
        print_note("only one file has alpha, which is left out");
    if (state->lone_holes)
        print_note("left out %" PRId64 " sample%s that only one file has", state->lone_holes,
                   plural(state->lone_holes));
    if (!state->ssim_weight)
        print_note("SSIM needs a window of %dx%d samples", WINDOW_SIDE, WINDOW_SIDE);
}

static void print_figures(const comparison *state) {
    double mean_square = state->squares / (double)state->compared;
    const struct {
        const char *key, *label, *unit;
        double value;
    } figures[] = {
        {"largest", "largest difference", "", state->largest},
        {"psnr", "PSNR", " dB", 20 * log10(state->range) - 10 * log10(mean_square)},
        {"ssim", "SSIM", "",
         state->ssim_weight ? state->ssim_sum / (double)state->ssim_weight : NAN},
    };
    for (int i = 0; i < COUNT_OF(figures); i++) {
        if (!state->request->json)
            printf("%-20s%.6g%s\n", figures[i].label, figures[i].value, figures[i].unit);
        else if (isfinite(figures[i].value))
            printf("%s\"%s\": %.15g", i ? ", " : "{", figures[i].key, figures[i].value);
        else
            printf("%s\"%s\": null", i ? ", " : "{", figures[i].key);
    }
    if (state->request->json)
        puts("}");
}

conv_status command_compare(const settings *request, conv_error *error) {
    if (request->operand_count != 2)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "compare needs two images, as in: conv compare original.png restored.png");
    if (request->range_was_given && request->range <= 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "--range must be above 0");
    TRY(check_device_choice(&request->context, error));
    comparison state = {.request = request};
    conv_status status = compare_files(&state, error);
    if (status == CONV_OK) {
        print_notes(&state);
        print_figures(&state);
    }
    for (int k = 0; k < 2; k++) {
        conv_plan_destroy(state.plans[k]);
        side_input_close(&state.files[k]);
    }
    conv_context_destroy(state.context);
    return status;
}
