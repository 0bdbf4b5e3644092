#define PRECISE 0
#define POINTWISE_ROWS pointwise_rows_in_floats
#include "core/pointwise_rows.h"
