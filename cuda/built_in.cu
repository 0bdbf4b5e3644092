/* The kernels that nvcc builds with the program, so that CUDA can start with no compiler. */
// clang-format off: each file builds on those before it
#include "kernels/dialect.h"
#include "kernels/frame.h"
#include "kernels/peak.cl"
#include "kernels/samples.h"
#include "kernels/step_frame.h"

#define PRECISE 0
namespace floats {
#include "kernels/fft.cl"
#include "kernels/general.cl"
#include "kernels/marks.h"
#include "kernels/rolled.cl"
#include "kernels/spans.h"
} // namespace floats
namespace float_steps {
#include "kernels/srgb.h"
#include "kernels/step_runs.h"
#include "kernels/steps.cl"
} // namespace float_steps

#undef ON_HOST
#undef OPERAND_TYPES
#undef PRECISE
#undef STEP_KERNEL
#define PRECISE 1
#define STEP_KERNEL take_precise_steps
namespace doubles {
#include "kernels/general.cl"
#include "kernels/spans.h"
} // namespace doubles
namespace double_steps {
#include "kernels/srgb.h"
#include "kernels/step_runs.h"
#include "kernels/steps.cl"
} // namespace double_steps
