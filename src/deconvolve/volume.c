#include "deconvolve/volume.h"

#include "base/error.h"
#include "deconvolve/iteration.h"
#include "deconvolve/pages.h"

/* One page of the part that a tile keeps. */
typedef struct kept_page {
    volume part;
    array pages[2];
    int64_t first[FILTER_AXES]; /* in the tile */
} kept_page;

typedef conv_status page_fn(const solver *self, const kept_page *kept, totals *found,
                            conv_error *error);

static conv_status for_kept_pages(const solver *self, const volume *whole, const tile *place,
                                  page_fn *visit, totals *found, conv_error *error) {
    kept_page kept = {.pages = {self->pages[0], self->pages[1]}};
    for (int k = 0; k < 2; k++) {
        kept.pages[k].width = place->kept[AXIS_X].count;
        kept.pages[k].height = place->kept[AXIS_Y].count;
        array_pack(&kept.pages[k], 1);
    }
    for (int64_t z = 0; z < place->kept[AXIS_Z].count; z++) {
        int64_t in_whole[FILTER_AXES];
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            kept.first[axis] = place->kept[axis].first + (axis == AXIS_Z ? z : 0);
            in_whole[axis] = place->first[axis] + kept.first[axis];
        }
        kept.part = volume_page(*whole, in_whole, kept.pages);
        TRY(visit(self, &kept, found, error));
        TRY(tell_progress(self->call, 0, 0, NAN, error));
    }
    return CONV_OK;
}

static conv_status for_all_pages(const solver *self, const volume *whole, page_fn *visit,
                                 totals *found, conv_error *error) {
    for (int64_t index = 0; index < tile_count(&self->grid); index++) {
        tile place = tile_at(&self->grid, index);
        TRY(for_kept_pages(self, whole, &place, visit, found, error));
    }
    return CONV_OK;
}

static conv_status add_page(const solver *self, const kept_page *kept, totals *found,
                            conv_error *error) {
    return page_load(self->call, &kept->part, &kept->pages[0], &kept->pages[1], found, error);
}

static conv_status copy_page(const solver *self, const kept_page *kept, totals *found,
                             conv_error *error) {
    (void)found;
    return page_copy_alpha(self->call, &kept->part, kept->pages, error);
}

/* A hole can be filled where any valid sample sees it. */
static conv_status store_page(const solver *self, const kept_page *kept, totals *found,
                              conv_error *error) {
    const array *result = &kept->pages[0], *spare = &kept->pages[1];
    bool has_holes = found->valid < array_samples(&self->arrays[IMAGE]);
    int64_t first[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        first[axis] = kept->first[axis] + self->margin[axis];
    TRY(solver_get(self, ESTIMATE, first, result, error));
    if (has_holes && self->call->options.missing == CONV_MISSING_FILL) {
        TRY(solver_get(self, COVERAGES, first, spare, error));
        FOR_EACH_PAIR(result, spare, *sample = *other > LEAST_COVERAGE ? *sample : NAN)
    } else if (has_holes) {
        TRY(solver_get(self, IMAGE, kept->first, spare, error));
        FOR_EACH_PAIR(result, spare, *sample = isnan(*other) ? NAN : *sample)
    }
    return page_store(self->call, result, &kept->part, error);
}

static conv_status load_tile(const solver *self, const volume *whole, tile place, totals *found,
                             conv_error *error) {
    const array *page = self->pages;
    for (int64_t z = 0; z < self->grid.size[AXIS_Z]; z++, place.first[AXIS_Z]++) {
        volume part = volume_page(*whole, place.first, page);
        TRY(page_load(self->call, &part, page, &self->pages[1], found, error));
        TRY(solver_put(self, page, IMAGE, z, error));
        FOR_EACH_PAIR(page, page, *sample = isnan(*sample) ? 0 : 1)
        TRY(solver_put(self, page, RATIOS, z, error));
        TRY(tell_progress(self->call, 0, 0, NAN, error));
    }
    return CONV_OK;
}

/* Every tile starts from the mean of the whole, as the whole would. */
conv_status volume_deconvolve(const solver *self, const volume *whole, conv_error *error) {
    int64_t tiles = tile_count(&self->grid);
    totals all = {0};
    if (tiles > 1)
        TRY(for_all_pages(self, whole, add_page, &all, error));
    for (int64_t index = 0; index < tiles; index++) {
        tile place = tile_at(&self->grid, index);
        totals own = {0};
        TRY(load_tile(self, whole, place, &own, error));
        all = tiles > 1 ? all : own;
        TRY(solver_iterate(self, all.valid ? all.sum / (double)all.valid : 0, error));
        self->call->done += self->call->tile_share;
        self->call->share_told = 0;
        TRY(for_kept_pages(self, whole, &place, store_page, &own, error));
    }
    self->call->report->negatives += all.negatives;
    return CONV_OK;
}

conv_status volume_copy_alpha(const solver *self, const volume *whole, conv_error *error) {
    return for_all_pages(self, whole, copy_page, NULL, error);
}
