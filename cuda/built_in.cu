/* The kernels that nvcc builds with the program, so that CUDA can start with no compiler. */
/* Each file builds on those before it. */
// clang-format off
#include "kernels/dialect.h"
#include "kernels/frame.h"
#include "kernels/samples.h"
#include "kernels/step_frame.h"
#include "kernels/peak.cl"

#define PRECISE 0
namespace floats {
#include "kernels/spans.h"
#include "kernels/general.cl"
#include "kernels/marks.h"
#include "kernels/rolled.cl"
#include "kernels/fft.cl"
}
namespace float_steps {
#include "kernels/step_runs.h"
#include "kernels/srgb.h"
#include "kernels/steps.cl"
}

#undef ON_HOST
#undef OPERAND_TYPES
#undef PRECISE
#undef STEP_KERNEL
#define PRECISE 1
#define STEP_KERNEL take_precise_steps
namespace doubles {
#include "kernels/spans.h"
#include "kernels/general.cl"
}
namespace double_steps {
#include "kernels/step_runs.h"
#include "kernels/srgb.h"
#include "kernels/steps.cl"
}
