/* A row_products_fn named ROW_PRODUCTS, for the `real` of pointwise_rows.h. Its vectors have the
 * target's width, and lie along the sums or along the taps, whichever are more. */
#include "base/numbers.h"
#include "core/array_pair.h"

#if defined(__AVX512F__)
enum { VECTOR_SIZE = 64 };
#elif defined(__AVX__)
enum { VECTOR_SIZE = 32 };
#else
enum { VECTOR_SIZE = 16 };
#endif

/* So many sums are on their way at once, since each must wait for its last addition. */
enum { LANES = VECTOR_SIZE / sizeof(real), CHAINS = 4, BLOCK = CHAINS * LANES };

/* The products that a running sum takes before it is added to the total. */
enum { RUN_OF_TAPS = 256 };

typedef real vector __attribute__((vector_size(VECTOR_SIZE), aligned(sizeof(real)), may_alias));

static void add_along_sums(const real *samples, const real *weights, int64_t taps, real *sums,
                           int64_t count) {
    for (int64_t first = 0; first < count; first += BLOCK) {
        vector chains[CHAINS] = {0};
        for (int64_t k = 0; k < taps; k++) {
            UNROLL
            for (int chain = 0; chain < CHAINS; chain++)
                chains[chain] += weights[k] * ((const vector *)(samples + first + k))[chain];
        }
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++)
            ((vector *)(sums + first))[chain] += chains[chain];
    }
}

/* `taps` is a whole number of vectors. */
static void add_along_taps(const real *samples, const real *weights, int64_t taps, real *sums,
                           int64_t count) {
    for (int64_t first = 0; first < count; first += CHAINS) {
        vector chains[CHAINS] = {0};
        for (int64_t k = 0; k < taps; k += LANES) {
            UNROLL
            for (int chain = 0; chain < CHAINS; chain++)
                chains[chain] +=
                    *(const vector *)(weights + k) * *(const vector *)(samples + first + chain + k);
        }
        for (int lane = 0; lane < LANES; lane++) {
            UNROLL
            for (int chain = 0; chain < CHAINS; chain++)
                sums[first + chain] += chains[chain][lane];
        }
    }
}

void ROW_PRODUCTS(const void *samples, const void *weights, int64_t taps, void *sums,
                  int64_t count) {
    for (int64_t done = 0, run; done < taps; done += run) {
        const real *under = (const real *)samples + done, *factors = (const real *)weights + done;
        /* Adding up the lanes takes as long as LANES more vectors of taps. */
        const int64_t vectors = min64((taps - done) / LANES, RUN_OF_TAPS);
        if (round_up(count, CHAINS) * (vectors + LANES / 2) < round_up(count, BLOCK) * vectors)
            add_along_taps(under, factors, run = vectors * LANES, sums, count);
        else
            add_along_sums(under, factors, run = min64(taps - done, RUN_OF_TAPS), sums, count);
    }
}
