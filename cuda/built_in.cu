/* The kernels that nvcc builds with the program, so that CUDA can start with no compiler. */
/* Each file builds on those before it. */
// clang-format off
#define NVIDIA_ARCHITECTURE (__CUDA_ARCH__ / 10)
#include "kernels/dialect.h"
#include "kernels/frame.h"
#include "kernels/halves.h"
#include "kernels/pointwise.h"
#include "kernels/arrays.h"

#define PRECISE 0
namespace floats {
#include "kernels/samples.h"
#include "kernels/peak.cl"
#include "kernels/spans.h"
#include "kernels/general.cl"
#include "kernels/arrays.cl"
#include "kernels/pieces.h"
#include "kernels/marks.h"
#include "kernels/rolled.cl"
#include "kernels/listed.cl"
#include "kernels/fft_tiles.h"
#include "kernels/fft_bounds.cl"
#include "kernels/fft_spikes.cl"
#include "kernels/fft_windows.cl"
#include "kernels/fft.cl"
}
namespace floats::pointwise_programs {
#include "kernels/pointwise_runs.h"
#include "kernels/elementary.h"
#include "kernels/srgb.h"
#include "kernels/pointwise.cl"
}

#undef ON_HOST
#undef VIEW_TYPES
#undef PRECISE
#define PRECISE 1
namespace doubles {
#include "kernels/means.h"
#include "kernels/means.cl"
#include "kernels/samples.h"
#include "kernels/peak.cl"
#include "kernels/spans.h"
#include "kernels/general.cl"
#include "kernels/arrays.cl"
#include "kernels/pieces.h"
#include "kernels/marks.h"
#include "kernels/rolled.cl"
#include "kernels/listed.cl"
#include "kernels/fft_tiles.h"
#include "kernels/fft_bounds.cl"
#include "kernels/fft_spikes.cl"
#include "kernels/fft_windows.cl"
#include "kernels/fft.cl"
}
namespace doubles::pointwise_programs {
#include "kernels/pointwise_runs.h"
#include "kernels/elementary.h"
#include "kernels/srgb.h"
#include "kernels/pointwise.cl"
}
