#define PRECISE 1
#define STEP_ROWS step_rows_in_doubles
#include "core/step_rows.h"
