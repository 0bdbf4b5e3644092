/* Adds a tile of values to their means, in two launches. In the first, several groups share each
 * mean's rows. In the second, one group adds their parts to its tally. The order is always the
 * same.
 */

/* Of the place with that number, counting x first. */
DEVICE int64_t offset_in(const means_view *view, const int *size, int first_axis, uint place) {
    int64_t offset = 0;
    UNROLL
    for (int axis = first_axis; axis < 5; axis++)
        if (size[axis] > 1) {
            offset += place % size[axis] * view->strides[axis];
            place /= size[axis];
        }
    return offset;
}

DEVICE tally add_row_to(const means_frame *f, GLOBAL const uchar *row, tally total) {
    for (int x = THREAD % f->lanes; x < f->summed[0]; x += MEANS_LOADS * f->lanes) {
        double values[MEANS_LOADS];
        UNROLL
        for (int k = 0; k < MEANS_LOADS; k++) {
            GLOBAL const uchar *sample =
                row + min(x + k * f->lanes, f->summed[0] - 1) * f->values.strides[0];
            values[k] =
                f->is_precise ? *(GLOBAL const double *)sample : *(GLOBAL const float *)sample;
        }
        int count = 0;
        UNROLL
        for (int k = 0; k < MEANS_LOADS; k++) {
            const bool counts =
                x + k * f->lanes < f->summed[0] && (!f->skips_missing || !isnan(values[k]));
            const tally one = {counts ? values[k] : 0, 0, 0};
            count += counts;
            if (f->is_exact)
                total = tally_add(total, one);
            else
                total.sum += one.sum;
        }
        total.count += count;
    }
    return total;
}

KERNEL add_to_means(GLOBAL uchar *workspace, GLOBAL uchar *means, means_frame f, int adds_parts) {
    LOCAL_ARRAY tally threads[MEANS_THREADS];
    const uint mean = adds_parts ? GROUP_X : GROUP_X / f.parts;
    GLOBAL tally *parts = (GLOBAL tally *)(workspace + f.parts_offset);
    tally total = {0, 0, 0};
    if (adds_parts) {
        for (int part = THREAD; part < f.parts; part += MEANS_THREADS)
            total = tally_add(total, parts[mean * f.parts + part]);
    } else {
        GLOBAL const uchar *first =
            workspace + f.values.offset + offset_in(&f.values, f.kept, 0, mean);
        const uint rows = (uint)f.summed[1] * f.summed[2] * f.summed[3] * f.summed[4];
        const uint at_once = MEANS_THREADS / f.lanes;
        for (uint row = GROUP_X % f.parts * at_once + THREAD / f.lanes; row < rows;
             row += f.parts * at_once)
            total = add_row_to(&f, first + offset_in(&f.values, f.summed, 1, row), total);
    }
    threads[THREAD] = total;
    for (int apart = MEANS_THREADS / 2; apart > 0; apart /= 2) {
        BARRIER();
        if (THREAD < apart)
            threads[THREAD] = total = tally_add(total, threads[THREAD + apart]);
    }
    if (THREAD == 0 && !adds_parts)
        parts[GROUP_X] = total;
    if (THREAD == 0 && adds_parts) {
        GLOBAL tally *own =
            (GLOBAL tally *)(workspace + f.tallies.offset + offset_in(&f.tallies, f.kept, 0, mean));
        total.count = f.count ? f.count : total.count;
        *own = total = f.is_first ? total : tally_add(*own, total);
        *(GLOBAL double *)(means + f.means.offset + offset_in(&f.means, f.kept, 0, mean)) =
            tally_mean(total);
    }
}
