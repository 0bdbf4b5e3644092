#include "course/kernel_source.h"

#include "os/embed.h"

EMBED_FILE(course_kernel_source, "kernels/convolution.cl");
