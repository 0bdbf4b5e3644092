#define PRECISE 1
#define POINTWISE_ROWS pointwise_rows_in_doubles
#include "core/pointwise_rows.h"

#define ROW_PRODUCTS row_products_in_doubles
#include "core/row_products.h"
