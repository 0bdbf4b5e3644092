/* Sums for means. The host and the device both compile this file. */
#ifndef CONV_KERNELS_MEANS_H
#define CONV_KERNELS_MEANS_H

/* A sum, with what rounding has taken from it. */
typedef struct tally {
    double sum, lost, count;
} tally;

/* Knuth's two-sum. */
DEVICE tally tally_add(tally a, tally b) {
    const double sum = a.sum + b.sum, added = sum - a.sum;
    const double lost = (a.sum - (sum - added)) + (b.sum - added);
    const tally total = {sum, a.lost + b.lost + (isfinite(sum) ? lost : 0), a.count + b.count};
    return total;
}

DEVICE double tally_mean(tally total) {
    return (total.sum + total.lost) / total.count;
}

/* A group of means.cl, a thread's loads at once, and about how many groups share a tile. */
enum { MEANS_THREADS = 256, MEANS_LOADS = 8, MEANS_GROUPS = 1024 };

typedef struct means_view {
    int64_t offset, strides[5]; /* bytes */
} means_view;

/* A tile of a result. Along each axis either `summed` or `kept` is its size, and the other is 1.
 * The values, the tallies and the parts lie in the workspace. */
typedef struct means_frame {
    means_view values, tallies, means;
    int64_t parts_offset;
    double count; /* unless 0, what the values of one mean count for together */
    int summed[5], kept[5];
    int parts;      /* the groups that share a mean */
    int lanes;      /* the threads that share a row: a power of two */
    int is_first;   /* of the tiles of these means */
    int is_precise; /* the values are doubles */
    int is_exact, skips_missing;
} means_frame;

#endif
