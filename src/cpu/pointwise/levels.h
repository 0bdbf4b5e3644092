/* Pointwise programs and row products, compiled again for the levels above the baseline. */
#ifndef CONV_CPU_POINTWISE_LEVELS_H
#define CONV_CPU_POINTWISE_LEVELS_H

#include "core/array_pair.h"
#include "core/pointwise.h"

pointwise_rows_fn avx2_pointwise_rows, avx2_pointwise_rows_in_doubles;
pointwise_rows_fn avx512_pointwise_rows, avx512_pointwise_rows_in_doubles;
row_products_fn avx2_row_products, avx2_row_products_in_doubles;
row_products_fn avx512_row_products, avx512_row_products_in_doubles;

#endif
