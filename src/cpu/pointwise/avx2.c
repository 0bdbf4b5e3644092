#include "cpu/pointwise/levels.h"

#define PRECISE 0
#define POINTWISE_ROWS avx2_pointwise_rows
#include "core/pointwise_rows.h"

#define ROW_PRODUCTS avx2_row_products
#include "core/row_products.h"
