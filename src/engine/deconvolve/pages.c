#include "engine/deconvolve/pages.h"

#include "base/error.h"
#include "engine/execute.h"

subject subject_page(subject whole, const int64_t first[FILTER_AXES], const array *page) {
    array *views[] = {&whole.in, &whole.out, &whole.in_mask, &whole.out_mask};
    for (int k = 0; k < 4; k++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            *views[k] = array_slice(*views[k], axis, first[axis], page->size[axis]);
    return whole;
}

/* With the offset that a caller's array would have, so that all pages share a few schedules. */
static window as_given(array view) {
    char *first = array_row(&view, 0);
    view.offset = (int64_t)((uintptr_t)first % 16);
    view.base = first - view.offset;
    return (window){.samples = view};
}

/* Each `kind` is the caller's, for its nodata, or NULL. */
static conv_status convert(const deconvolution *task, const array *from, const encoding *from_kind,
                           const array *to, const encoding *to_kind, conv_error *error) {
    job work = {as_given(*from),
                as_given(*to),
                {from->type, .has_nodata = true, .nodata = from_kind ? from_kind->nodata : NAN},
                {to->type, .has_nodata = to_kind && to_kind->has_nodata,
                 .nodata = to_kind ? to_kind->nodata : NAN},
                {from->width, from->height, 1},
                task->cpu,
                .memory = task->whole.memory / 16};
    conv_report report = {0};
    TRY(execute((execution){.plan = task->identity, .report = &report}, &work, error));
    task->report->clamped += report.clamped;
    return CONV_OK;
}

conv_status page_load(const deconvolution *task, const subject *part, const array *page,
                      const array *spare, survey *found, conv_error *error) {
    TRY(convert(task, &part->in, &task->whole.in_kind, page, NULL, error));
    if (part->in_mask.base) {
        TRY(convert(task, &part->in_mask, NULL, spare, NULL, error));
        FOR_EACH_PAIR(page, spare, *sample = *other == 0 ? NAN : *sample)
    }
    survey own = *found;
    FOR_EACH_PAIR(page, page, {
        bool is_valid = isfinite(*sample);
        own.valid += is_valid;
        own.negatives += is_valid && *sample < 0;
        own.sum += is_valid && *sample > 0 ? *sample : 0;
        *sample = !is_valid ? NAN : *sample > 0 ? *sample : 0;
    })
    *found = own;
    return CONV_OK;
}

conv_status page_store(const deconvolution *task, const array *page, const subject *part,
                       conv_error *error) {
    TRY(convert(task, page, NULL, &part->out, &task->whole.out_kind, error));
    if (!part->out_mask.base)
        return CONV_OK;
    float opaque = (float)fmin(type_full_scale(part->out.type), UINT16_MAX);
    FOR_EACH_PAIR(page, page, *sample = isnan(*sample) ? 0 : opaque)
    return convert(task, page, NULL, &part->out_mask, NULL, error);
}

conv_status page_copy_alpha(const deconvolution *task, const subject *part, const array *page,
                            conv_error *error) {
    double from = type_full_scale(part->in.type), to = type_full_scale(part->out.type);
    TRY(convert(task, &part->in, NULL, page, NULL, error));
    FOR_EACH_PAIR(page, page, *sample = (__typeof__(*sample))(*sample / from * to))
    return convert(task, page, NULL, &part->out, NULL, error);
}
