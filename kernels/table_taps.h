/* In place of taps.h, for a kernel that loops over a filter's rows. Weights are quickest in
 * constant memory or in the argument itself. In global memory, each row is padded to whole vectors.
 */

#if TAPS_BY_VALUE
typedef struct tap_values {
    real values[TAPS_BY_VALUE];
} tap_values;
#define tap_argument UNCOPIED tap_values
typedef const real *tap_list;
#define TAP_LIST(argument) (argument).values
#else
#if IN_CONSTANT_MEMORY
typedef CONSTANT real *tap_list;
#else
typedef GLOBAL const real *tap_list;
#endif
#define tap_argument tap_list restrict
#define TAP_LIST(argument) (argument)
#endif

DEVICE real table_weight(tap_list weights, int row, int i) {
#if TAPS_BY_VALUE || IN_CONSTANT_MEMORY
    return (weights + row * FILTER_WIDTH)[i];
#else
    real vector[LANES];
    load_global((GLOBAL const real_vector *)weights + row * DIVIDE_UP(FILTER_WIDTH, LANES) +
                    i / LANES,
                vector);
    return vector[i % LANES];
#endif
}
