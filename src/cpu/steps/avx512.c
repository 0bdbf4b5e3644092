#include "cpu/steps/steps.h"

#define PRECISE 0
#define STEP_ROWS avx512_step_rows
#include "core/step_rows.h"
