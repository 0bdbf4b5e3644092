#include "cpu/steps/steps.h"

#define PRECISE 1
#define STEP_ROWS avx512_step_rows_in_doubles
#include "core/step_rows.h"
