#define PRECISE 1
#define POINTWISE_ROWS pointwise_rows_in_doubles
#include "core/pointwise_rows.h"
