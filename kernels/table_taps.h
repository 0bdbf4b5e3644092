/* In place of taps.h, for a kernel that loops over a filter's rows: the weights are in a table,
 * with each row padded to whole vectors. */

#if IN_CONSTANT_MEMORY
typedef CONSTANT float4 *tap_list;
#else
typedef GLOBAL const float4 *tap_list;
#endif

#define VECTORS_PER_ROW DIVIDE_UP(FILTER_WIDTH, 4)

DEVICE float table_weight(tap_list weights, int row, int i) {
    float4 four = weights[row * VECTORS_PER_ROW + i / 4];
    return i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
}
