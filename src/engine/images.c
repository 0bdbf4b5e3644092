/* The functions that take a conv_image. Each widens it to an array. */
#include <inttypes.h>

#include "base/error.h"
#include "engine/arguments.h"
#include "engine/chain.h"

enum { MOST_CHANNELS = 4 };

static conv_status widen(const conv_image *image, conv_array *widened, conv_error *error) {
    if (!image)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the plan or an image is NULL");
    if (image->channels < 1 || image->channels > MOST_CHANNELS)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the image has %d channels, but 1 to 4 are allowed",
                    image->channels);
    if (image->alpha != CONV_ALPHA_NONE && image->channels % 2 != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "an image with alpha has 2 or 4 channels, not %d",
                    image->channels);
    array page = {.type = image->type,
                  .size = {image->width, image->height, 1, image->channels, 1}};
    TRY(check_array_size(&page, error));
    array_pack(&page, 1);
    if (image->stride != 0 && image->stride < page.stride)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a stride of %" PRId64 " bytes does not suit rows of %" PRId64 " bytes",
                    image->stride, page.stride);
    *widened = (conv_array){.size = sizeof *widened,
                            .data = image->data,
                            .type = image->type,
                            .alpha = image->alpha,
                            .memory = image->memory,
                            .items = 1,
                            .depth = 1,
                            .height = image->height,
                            .width = image->width,
                            .channels = image->channels,
                            .row_stride = image->stride ? image->stride : page.stride,
                            .pixel_stride = page.pixel_stride,
                            .channel_stride = page.channel_stride};
    return CONV_OK;
}

static conv_status widen_both(const conv_image *in, const conv_image *out, conv_array both[2],
                              conv_report *report, conv_error *error) {
    if (report)
        *report = (conv_report){0};
    TRY(widen(in, &both[0], error));
    return widen(out, &both[1], error);
}

conv_status conv_run(conv_plan *plan, const conv_image *in, const conv_image *out,
                     conv_report *report, conv_error *error) {
    conv_array both[2];
    TRY(widen_both(in, out, both, report, error));
    return conv_run_array(plan, &both[0], &both[1], report, error);
}

conv_status conv_run_on_stream(conv_plan *plan, const conv_image *in, const conv_image *out,
                               void *stream, conv_error *error) {
    conv_array both[2];
    TRY(widen_both(in, out, both, NULL, error));
    return conv_run_array_on_stream(plan, &both[0], &both[1], stream, error);
}

conv_status conv_measure(conv_plan *plan, const conv_image *in, const conv_image *out,
                         conv_timings *timings, conv_report *report, conv_error *error) {
    conv_array both[2];
    TRY(widen_both(in, out, both, report, error));
    return conv_measure_array(plan, &both[0], &both[1], timings, report, error);
}

typedef struct row_callbacks {
    conv_rows_fn *read, *write;
    void *user;
} row_callbacks;

static conv_status read_page(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                             conv_error *error) {
    (void)item, (void)z;
    const row_callbacks *given = user;
    return given->read(given->user, y, rows, error);
}

static conv_status write_page(void *user, int64_t item, int64_t z, int64_t y,
                              const conv_image *rows, conv_error *error) {
    (void)item, (void)z;
    const row_callbacks *given = user;
    return given->write(given->user, y, rows, error);
}

conv_status conv_run_rows(conv_plan *plan, const conv_image *shape, conv_type out_type,
                          conv_rows_fn *read, conv_rows_fn *write, void *user, conv_report *report,
                          conv_error *error) {
    if (report)
        *report = (conv_report){0};
    if (!plan || !shape || !read || !write)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_run_rows: an argument is NULL");
    conv_image packed = *shape;
    packed.stride = 0;
    conv_array in;
    TRY(widen(&packed, &in, error));
    conv_array out = in;
    out.type = out_type;
    TRY(conv_plan_output(plan, &out, NULL, error));
    if (chain_spans(plan, AXIS_Z))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a 3-D filter streams through conv_run_pages()");
    return conv_run_pages(plan, &in, &out, read_page, write_page,
                          &(row_callbacks){read, write, user}, report, error);
}
