#include "course/kernel_source.h"

#include "base/embed.h"

EMBED_FILE(course_kernel_source, "kernels/convolution.cl");
