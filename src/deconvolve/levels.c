#include "deconvolve/levels.h"

#include <float.h>

#include "base/numbers.h"

/* Blurred light falls off through every octave, so it leaves no gap of this many. Nor does noise
 * leave one of the second width among the negative samples. */
enum { HUGE_GAP = 13, NEGATIVE_GAP = 4 };

/* So small a share of the samples does not decide the lift of all the others. */
#define STRAY_SHARE 5e-4

/* The dim level is the largest of a run of samples, in all but this share of the runs. */
enum { RUN_LENGTH = 8 };
#define DIMMER_SHARE 0.01

/* A float32 transform errs by about 1e-7 of the samples' root mean square. Within these ratios to
 * the dim level, that is under 1e-3 of it. */
#define NARROW_MEAN 0x1p9
#define NARROW_PEAK 0x1p16

/* Past this ratio of the peak to the dim level, such an error drowns the faint tails of a dim
 * source, by which the method divides. The local bound allows that, so it takes float64. */
#define WIDEST_SINGLE_PEAK 0x1p18

/* In a solver the peak is near 2^30, where no sum overflows and no product of the least estimate is
 * subnormal. It goes higher if the dim level would be under 2^-40, but leaves so many octaves. */
enum { USUAL_PEAK = 30, LEAST_DIM = -40, HEADROOM = 28 };

static int octave_of(double value) {
    return ilogb(value) - LOWEST_OCTAVE;
}

static double start_of(int octave) {
    return ldexp(1, octave + LOWEST_OCTAVE);
}

void histogram_add(histogram *self, double value) {
    if (value > 0 && value <= DBL_MAX) {
        self->counts[octave_of(value)]++;
        self->total++;
    }
}

/* The octave under which at most that many lie. */
static int octave_over(const histogram *self, double count) {
    int octave = 0;
    for (int64_t under = 0; octave < OCTAVES - 1; octave++)
        if ((double)(under += self->counts[octave]) > count)
            break;
    return octave;
}

/* The first of so many empty octaves in a row, over the one given. */
static int gap_over(const histogram *self, int octave, int width) {
    for (int next = octave + 1; next < OCTAVES && next <= octave + width; next++)
        octave = self->counts[next] ? next : octave;
    return octave + 1;
}

double histogram_huge(const histogram *self) {
    const int median = octave_over(self, (double)(self->total - 1) / 2);
    return self->total ? start_of(gap_over(self, median, HUGE_GAP) + 1) : INFINITY;
}

static double sample_at(const array *lattice, int64_t index) {
    return sample_load(lattice->base, lattice->type, index);
}

/* Of the lifted samples under a limit. It adds up shares, unless they could underflow. */
static double mean_under(const array *lattice, double lift, double limit) {
    const int64_t count = array_samples(lattice);
    const double share = limit > 1 ? 1 / (double)count : 1;
    double sum = 0, taken = 0;
    for (int64_t k = 0; k < count; k++) {
        const double value = sample_at(lattice, k) + lift;
        sum += value > 0 && value < limit ? value * share : 0;
        taken += value < limit;
    }
    return taken > 0 ? sum / (taken * share) : 0;
}

static double mean_of(const array *lattice, double lift) {
    histogram sizes = {0};
    for (int64_t k = 0; k < array_samples(lattice); k++)
        histogram_add(&sizes, sample_at(lattice, k) + lift);
    return mean_under(lattice, lift, histogram_huge(&sizes));
}

/* Enough for the lowest sample, unless that is a stray or lies beyond a gap. */
static double find_lift(const array *lattice, double lowest) {
    const int64_t count = array_samples(lattice);
    histogram depths = {0};
    for (int64_t k = 0; k < count; k++)
        histogram_add(&depths, -sample_at(lattice, k));
    const double mean = mean_of(lattice, 0);
    const int end =
        gap_over(&depths, mean > 0 ? octave_of(mean) : octave_over(&depths, 0), NEGATIVE_GAP);
    for (int octave = end; octave < OCTAVES; octave++)
        depths.total -= depths.counts[octave];
    const double strays = floor(STRAY_SHARE * (double)count);
    if ((double)depths.total <= strays)
        return 0;
    const double most = start_of(octave_over(&depths, (double)depths.total - strays - 1) + 2);
    double lift = 0;
    for (int64_t k = 0; k < count; k++)
        lift = -sample_at(lattice, k) < most ? fmax(lift, -sample_at(lattice, k)) : lift;
    return -lowest <= 2 * lift ? -lowest : lift;
}

/* Within a factor of two; or 0 where the lattice meets no light. */
static double dim_level(const array *lattice, double lift) {
    const int64_t count = array_samples(lattice);
    histogram runs = {0};
    for (int64_t first = 0; first < count; first += RUN_LENGTH) {
        double largest = 0;
        for (int64_t k = first; k < min64(first + RUN_LENGTH, count); k++)
            largest =
                sample_at(lattice, k) + lift > largest ? sample_at(lattice, k) + lift : largest;
        histogram_add(&runs, largest);
    }
    return runs.total ? start_of(octave_over(&runs, DIMMER_SHARE * (double)runs.total)) : 0;
}

levels levels_of(const array *lattice, double lowest, double highest, conv_type real) {
    levels found = {.lowest = lowest, .highest = highest};
    found.lift = lowest < 0 ? find_lift(lattice, lowest) : 0;
    const double peak = fmin(highest + found.lift, DBL_MAX), dim = dim_level(lattice, found.lift);
    const double largest = fmax(peak, found.lift);
    if (largest == 0)
        return found;
    const int highest_peak = (real == CONV_F64 ? DBL_MAX_EXP : FLT_MAX_EXP) - HEADROOM;
    found.exponent = USUAL_PEAK - ilogb(largest);
    if (dim > 0)
        found.exponent = (int)min64(max64(found.exponent, LEAST_DIM - ilogb(dim)),
                                    highest_peak - ilogb(largest));
    found.mean = mean_of(lattice, found.lift);
    found.mean = found.mean > 0 ? found.mean : fmax(peak, 0);
    found.needs_doubles = dim > 0 && peak / dim > WIDEST_SINGLE_PEAK;
    found.is_narrow = peak / dim <= NARROW_MEAN ||
                      (peak / dim <= NARROW_PEAK &&
                       mean_under(lattice, found.lift, INFINITY) / dim <= NARROW_MEAN);
    return found;
}
