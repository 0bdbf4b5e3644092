#include "cpu/pointwise/levels.h"

#define PRECISE 1
#define POINTWISE_ROWS avx512_pointwise_rows_in_doubles
#include "core/pointwise_rows.h"

#define ROW_PRODUCTS avx512_row_products_in_doubles
#include "core/row_products.h"
