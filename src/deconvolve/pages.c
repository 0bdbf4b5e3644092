#include "deconvolve/pages.h"

#include "base/error.h"
#include "engine/arguments.h"
#include "engine/execute.h"

volume volume_page(volume whole, const int64_t first[FILTER_AXES], const array *page) {
    array *views[] = {&whole.in, &whole.out, &whole.in_mask, &whole.out_mask};
    for (int k = 0; k < 4; k++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            *views[k] = array_slice(*views[k], axis, first[axis], page->size[axis]);
    return whole;
}

/* `kind` is the caller's, for its nodata, or NULL. All pages share a few schedules. */
static job_array page_as_given(array page, const encoding *kind) {
    array_point_at(&page, array_row(&page, 0));
    job_array given = job_array_of(&page);
    given.encoding.has_nodata = kind && kind->has_nodata;
    given.encoding.nodata = kind ? kind->nodata : NAN;
    return given;
}

static conv_status convert(const deconvolution *call, const array *from, const encoding *from_kind,
                           const array *to, const encoding *to_kind, conv_error *error) {
    job job = {1,
               1,
               {page_as_given(*from, from_kind)},
               {page_as_given(*to, to_kind)},
               .holder = call->cpu,
               .memory = call->whole.memory / 16};
    job.in->encoding.has_nodata = true;
    execution run;
    execution_init(&run, call->identity, NULL);
    TRY(execute(&run, &job, error));
    call->report->clamped += run.report->clamped;
    return CONV_OK;
}

conv_status page_load(const deconvolution *call, const volume *part, const array *page,
                      const array *spare, totals *found, conv_error *error) {
    TRY(convert(call, &part->in, &call->whole.in->encoding, page, NULL, error));
    if (part->in_mask.base) {
        TRY(convert(call, &part->in_mask, NULL, spare, NULL, error));
        FOR_EACH_PAIR(page, spare, *sample = *other == 0 ? NAN : *sample)
    }
    totals own = *found;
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

conv_status page_store(const deconvolution *call, const array *page, const volume *part,
                       conv_error *error) {
    TRY(convert(call, page, NULL, &part->out, &call->whole.out->encoding, error));
    if (!part->out_mask.base)
        return CONV_OK;
    float opaque = (float)fmin(type_full_scale(part->out.type), UINT16_MAX);
    FOR_EACH_PAIR(page, page, *sample = isnan(*sample) ? 0 : opaque)
    return convert(call, page, NULL, &part->out_mask, NULL, error);
}

conv_status page_copy_alpha(const deconvolution *call, const volume *part, const array *page,
                            conv_error *error) {
    double from = type_full_scale(part->in.type), to = type_full_scale(part->out.type);
    TRY(convert(call, &part->in, NULL, page, NULL, error));
    FOR_EACH_PAIR(page, page, *sample = (__typeof__(*sample))(*sample / from * to))
    return convert(call, page, NULL, &part->out, NULL, error);
}
