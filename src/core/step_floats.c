#define PRECISE 0
#define STEP_ROWS step_rows_in_floats
#include "core/step_rows.h"
