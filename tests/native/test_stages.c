/* test_stages BACKEND [CASES [FIRST]]
 *
 * Runs seeded random plans through the public functions, with verification, so that stages
 * meet every type, layout and meaning of a sample, whole, streamed and in tiles of
 * every size. The first 144 cases turn every type into every other. */
#include <inttypes.h>

#include "base/error.h"
#include "base/numbers.h"
#include "check.h"
#include "engine/plan.h"
#include "fixtures.h"
#include "graph/lower/lower.h"
#include "random.h"
#include "trial/filters.h"
#include "trial/guarded.h"
#include "trial/samples.h"

enum { MOST_WEIGHTS = 150, MOST_TAPS = 300000, MOST_LINKS = 3 };

typedef struct request {
    uint64_t random;
    conv_filter *filters[MOST_LINKS];
    int links;
    conv_plan_options options;
    conv_array in, out;
    int64_t memory; /* or 0 */
    bool is_streamed;
    unsigned skipped_passes;
    array source, target; /* the memory of `in` and `out` */
} request;

/* Under a small cap, a long chain's halos would leave tiles of a few pixels, which take seconds.
 */
static conv_filter *draw_small_filter(uint64_t *random, bool must_blur, int links) {
    unsigned features =
        WITH_MAGNITUDE | (links < MOST_LINKS ? WITH_DEPTH : 0) | (links == 1 ? WITH_BANK : 0);
    for (;;) {
        conv_filter *filter = draw_filter(random, features);
        if (filter->members > 1)
            normalize_bank(filter);
        bool blurs = filter_is_positive(filter) && filter_sum(filter, 0) > 0;
        if (filter_volume(filter) <= MOST_WEIGHTS / links && (blurs || !must_blur))
            return filter;
        conv_filter_destroy(filter);
    }
}

static void draw_filters(request *ask) {
    uint64_t *random = &ask->random;
    ask->links = one_in(random, 4) ? random_int(random, 2, MOST_LINKS) : 1;
    ask->options.normalize = one_in(random, 2);
    for (int link = 0; link < ask->links; link++)
        ask->filters[link] = draw_small_filter(random, ask->options.normalize, ask->links);
    if (ask->options.normalize && one_in(random, 2))
        ask->options.missing = (conv_missing)random_int(random, 0, CONV_MISSING_SPREAD);
}

static void draw_options(request *ask) {
    uint64_t *random = &ask->random;
    conv_plan_options *options = &ask->options;
    options->verify = CONV_VERIFY_ALL;
    options->border = (conv_border)random_int(random, 0, CONV_BORDER_WRAP);
    if (options->border == CONV_BORDER_CONSTANT && one_in(random, 2))
        options->border_value = random_int(random, 1, 100);
    options->mode = one_in(random, 2) ? CONV_MODE_SAME : (conv_mode)random_int(random, 1, 2);
    options->flip = one_in(random, 4);
    options->absolute = one_in(random, 6);
    options->bias = one_in(random, 4) ? random_double(random, -50, 50) : 0;
    options->scale = one_in(random, 4) ? random_double(random, -2, 2) : 1;
    options->reproducible = one_in(random, 5);
    options->linear = (ask->in.type == CONV_U8 || ask->in.type == CONV_U16) && one_in(random, 3);
    ask->is_streamed = one_in(random, 3);
    ask->memory = ask->is_streamed || one_in(random, 3) ? random_int(random, 24, 120) * KIB : 0;
}

static void draw_shape(request *ask) {
    uint64_t *random = &ask->random;
    conv_array *in = &ask->in;
    int64_t least[FILTER_AXES] = {1, 1, 1}, taps = 20;
    for (int link = 0; link < ask->links; link++) {
        taps += filter_volume(ask->filters[link]);
        for (int axis = 0; axis < FILTER_AXES; axis++)
            least[axis] += ask->filters[link]->size[axis] - 1;
    }
    in->channels = random_int(random, 1, one_in(random, 4) ? 7 : 4);
    in->items = ask->filters[0]->members > 1 ? ask->filters[0]->members : 1 + one_in(random, 4);
    in->depth = least[AXIS_Z] > 1 ? random_int(random, 2, 7) : 1 + one_in(random, 4);
    /* Rows of over 2 KiB have a pitch of their own in a workspace. */
    int widest = one_in(random, 3) ? (one_in(random, 2) ? 1500 : 300) : 40;
    in->width = random_int(random, 1, widest);
    int64_t rows = MOST_TAPS / (taps * in->channels * in->items * in->depth * in->width);
    in->height = random_int(random, 1, (int)min64(rows + 1, 60));
    if (ask->options.mode == CONV_MODE_VALID) {
        in->width += least[AXIS_X] - 1;
        in->height += least[AXIS_Y] - 1;
        in->depth += least[AXIS_Z] - 1;
    }
}

static void draw_region(request *ask) {
    uint64_t *random = &ask->random;
    conv_plan_options *options = &ask->options;
    if (options->mode != CONV_MODE_SAME || !one_in(random, 5))
        return;
    options->region_x = random_int(random, 0, (int)min64(ask->in.width - 1, 3));
    options->region_y = random_int(random, 0, (int)ask->in.height - 1);
    options->region_width = max64(ask->in.width - options->region_x - random_int(random, 0, 3), 1);
    options->region_height = random_int(random, 1, (int)(ask->in.height - options->region_y));
}

/* The samples often hold 0 and their type's full scale. */
static void draw_nodata(uint64_t *random, conv_array *kind) {
    kind->has_nodata = true;
    kind->nodata = one_in(random, 2) ? 0 : type_full_scale(kind->type);
    if (type_is_float(kind->type) && one_in(random, 2))
        kind->nodata = NAN;
}

static void draw_meaning(request *ask) {
    uint64_t *random = &ask->random;
    conv_array *in = &ask->in;
    if (in->channels > 1 && one_in(random, 2))
        in->alpha = (conv_alpha)random_int(random, CONV_ALPHA_STRAIGHT, CONV_ALPHA_MASK);
    conv_type out_type = ask->out.type;
    ask->out = *in;
    ask->out.type = out_type;
    if (one_in(random, 3)) {
        draw_nodata(random, in);
        draw_nodata(random, &ask->out);
    }
}

/* Interleaved or planar, and perhaps mirrored. Describes the block in `given`. */
static guarded lay_out(uint64_t *random, conv_array *given, array *view) {
    array shape = {
        .type = given->type,
        .size = {given->width, given->height, given->depth, given->channels, given->items}};
    bool planar = one_in(random, 4);
    shape = planar ? array_planes(&shape) : shape;
    guarded block = guarded_create(random, &shape, one_in(random, 2));
    *view = planar ? array_of_planes(&block.view, given->channels) : block.view;
    if (one_in(random, 8)) {
        view->offset += (view->width - 1) * view->pixel_stride;
        view->pixel_stride = -view->pixel_stride;
    }
    given->data = array_row(view, 0);
    given->item_stride = view->item_stride;
    given->page_stride = view->page_stride;
    given->row_stride = view->stride;
    given->pixel_stride = view->pixel_stride;
    given->channel_stride = view->channel_stride;
    return block;
}

static array packed_like(const array *view) {
    array packed = *view;
    CHECK_OK(array_allocate(&packed, &error));
    return packed;
}

static array rows_of(const array *whole, int64_t item, int64_t z, int64_t y, int64_t count) {
    CHECK(item < whole->items && z >= 0 && z < whole->depth && y >= 0 &&
          y + count <= whole->height);
    return array_slice(array_page(whole, item, z), AXIS_Y, y, count);
}

static array array_of_image(const conv_image *image) {
    array page = {.base = image->data,
                  .type = image->type,
                  .size = {image->width, image->height, 1, image->channels, 1}};
    array_pack(&page, 1);
    page.stride = image->stride;
    return page;
}

static conv_status read_rows(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                             conv_error *error) {
    (void)error;
    array from = rows_of(&((const request *)user)->source, item, z, y, rows->height),
          to = array_of_image(rows);
    array_copy(NULL, &from, &to);
    return CONV_OK;
}

static conv_status write_rows(void *user, int64_t item, int64_t z, int64_t y,
                              const conv_image *rows, conv_error *error) {
    (void)error;
    array from = array_of_image(rows),
          to = rows_of(&((const request *)user)->target, item, z, y, rows->height);
    array_copy(NULL, &from, &to);
    return CONV_OK;
}

static conv_status run_on(conv_context *context, request *ask, const conv_array *out,
                          conv_error *error) {
    conv_plan *plan;
    int64_t cap = context->memory;
    context->memory = ask->memory ? ask->memory : cap;
    conv_status status = conv_plan_create_chain(context, (const conv_filter *const *)ask->filters,
                                                ask->links, &ask->options, &plan, error);
    if (status == CONV_OK)
        plan->skipped_passes = ask->skipped_passes;
    if (status == CONV_OK)
        status = ask->is_streamed
                     ? conv_run_pages(plan, &ask->in, out, read_rows, write_rows, ask, NULL, error)
                     : conv_run_array(plan, &ask->in, out, NULL, error);
    conv_plan_destroy(plan);
    context->memory = cap;
    return status;
}

static conv_status compare_with_serial(const request *ask, const array *result, conv_error *error) {
    array found = packed_like(result), expected = packed_like(result);
    array_copy(NULL, result, &found);
    conv_array out = ask->out;
    out.data = expected.base;
    out.item_stride = out.page_stride = out.row_stride = out.pixel_stride = out.channel_stride = 0;
    conv_context *serial = open_context("serial");
    request plain = *ask;
    plain.options.verify = CONV_VERIFY_NONE;
    plain.memory = plain.skipped_passes = 0;
    plain.is_streamed = false;
    conv_status status = run_on(serial, &plain, &out, error);
    if (status == CONV_OK &&
        memcmp(found.base, expected.base, (size_t)(found.items * found.item_stride)) != 0)
        status = FAIL(error, CONV_ERROR_MISMATCH, "the bytes differ from the serial back end's");
    conv_context_destroy(serial);
    free(found.base);
    free(expected.base);
    return status;
}

/* A streamed tile holds whole rows, and a chain that grows its image under a wrapping border cannot
 * be cut.
 */
static int64_t largest_needed_cap(const request *ask) {
    bool stays_whole = ask->links > 1 && ask->options.border == CONV_BORDER_WRAP &&
                       ask->options.mode == CONV_MODE_FULL;
    return stays_whole || ask->is_streamed ? 256 * MIB : MIB;
}

static conv_status run_request(conv_context *context, request *ask, conv_error *error) {
    conv_plan *plan;
    TRY(conv_plan_create_chain(context, (const conv_filter *const *)ask->filters, ask->links,
                               &ask->options, &plan, error));
    conv_status status = conv_plan_output(plan, &ask->out, NULL, error);
    conv_plan_destroy(plan);
    TRY(status);
    guarded in_block = lay_out(&ask->random, &ask->in, &ask->source);
    guarded out_block = lay_out(&ask->random, &ask->out, &ask->target);
    array samples = packed_like(&ask->source);
    draw_samples(&ask->random, &samples, ask->in.alpha == CONV_ALPHA_NONE ? COLOUR : ALPHA);
    array_copy(NULL, &samples, &ask->source);
    while ((status = run_on(context, ask, &ask->out, error)) == CONV_ERROR_MEMORY && ask->memory &&
           ask->memory < largest_needed_cap(ask))
        ask->memory *= 2;
    if (status == CONV_OK && !guards_are_intact(&out_block))
        status = FAIL(error, CONV_ERROR_MISMATCH, "it wrote outside the output");
    if (status == CONV_OK && ask->options.reproducible)
        status = compare_with_serial(ask, &ask->target, error);
    free(samples.base);
    free(in_block.view.base);
    free(out_block.view.base);
    return status;
}

static void print_request(const request *ask) {
    const conv_plan_options *options = &ask->options;
    for (int link = 0; link < ask->links; link++) {
        const conv_filter *filter = ask->filters[link];
        printf("  filter: %dx%dx%d, %d members, %d terms, magnitude %d, sum %g\n",
               filter->size[AXIS_X], filter->size[AXIS_Y], filter->size[AXIS_Z],
               (int)filter->members, filter->term_count, filter->magnitude, filter_sum(filter, 0));
    }
    printf("  options: border %d of %g, mode %d, missing %d, normalize %d, scale %g, bias %g, "
           "absolute %d, linear %d, reproducible %d, streamed %d, memory %" PRId64 "\n",
           (int)options->border, options->border_value, (int)options->mode, (int)options->missing,
           options->normalize, options->scale, options->bias, options->absolute, options->linear,
           options->reproducible, ask->is_streamed, ask->memory);
    printf("  region: %" PRId64 "x%" PRId64 " at %" PRId64 ", %" PRId64 "\n", options->region_width,
           options->region_height, options->region_x, options->region_y);
    for (const conv_array *kind = &ask->in; kind; kind = kind == &ask->in ? &ask->out : NULL)
        printf("  %s, %" PRId64 "x%" PRId64 "x%" PRId64 ", %" PRId64 " channels, %" PRId64
               " items, alpha %d, nodata %d of %g\n",
               type_name(kind->type), kind->width, kind->height, kind->depth, kind->channels,
               kind->items, (int)kind->alpha, kind->has_nodata, kind->nodata);
}

static bool run_case(conv_context *context, long number) {
    request ask = {.random = (uint64_t)number, .options = conv_plan_defaults()};
    ask.random = random_bits(&ask.random);
    ask.in = (conv_array){.size = sizeof ask.in, .type = (conv_type)(number % TYPE_COUNT)};
    ask.out.type = (conv_type)((number + number / TYPE_COUNT) % TYPE_COUNT);
    /* Three in four pairs of types have float64 arithmetic, so every other 100 have none. */
    if (number / ((long)TYPE_COUNT * TYPE_COUNT) % 2) {
        static const conv_type narrow[] = {CONV_U8, CONV_U16, CONV_F32, CONV_I16, CONV_I8};
        ask.in.type = narrow[ask.in.type % COUNT_OF(narrow)];
        ask.out.type = narrow[ask.out.type % COUNT_OF(narrow)];
    }
    draw_filters(&ask);
    draw_options(&ask);
    draw_shape(&ask);
    draw_region(&ask);
    draw_meaning(&ask);
    ask.skipped_passes = one_in(&ask.random, 5) ? FUSE_ALPHA | FUSE_KERNELS : 0;
    conv_error error;
    bool passed = run_request(context, &ask, &error) == CONV_OK;
    if (!passed) {
        printf("FAILED: case %ld: %s\n", number, error.message);
        print_request(&ask);
    }
    for (int link = 0; link < ask.links; link++)
        conv_filter_destroy(ask.filters[link]);
    return passed;
}

int main(int argc, char **argv) {
    CHECK_THAT(argc >= 2, "usage: test_stages BACKEND [CASES [FIRST]]");
    long cases = argc > 2 ? strtol(argv[2], NULL, 10) : 200;
    long first = argc > 3 ? strtol(argv[3], NULL, 10) : 0, passed = 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    conv_context *context = open_context(argv[1]);
    for (long number = first; number < first + cases; number++)
        passed += run_case(context, number);
    conv_context_destroy(context);
    printf("%ld passed, %ld failed\n", passed, cases - passed);
    return passed == cases ? EXIT_SUCCESS : EXIT_FAILURE;
}
