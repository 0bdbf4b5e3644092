#define PRECISE 0
#define POINTWISE_ROWS pointwise_rows_in_floats
#include "core/pointwise_rows.h"

#define ROW_PRODUCTS row_products_in_floats
#include "core/row_products.h"
