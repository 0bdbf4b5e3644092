/* Linked into a copy of the command, to show that its checks notice a wrong result.
 *
 *     CONV_FAULTY_KERNEL=TEXT          replaces the source of kernels/convolution.cl
 *     CONV_FAULTY_PIXEL="INDEX ERROR"  adds ERROR to one sample of every float result
 *     CONV_FAULTY_NO_PROC=1            hides /proc, so that an unfinished output needs a name
 */
#include <stdlib.h>
#include <unistd.h>

#include "conv.h"
#include "course/hand_in.h"
#include "serial/verify.h"

/* The linker's --wrap option sends calls of `name` to faulty_name, and real_name to the original.
 */
#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name), faulty_##name __asm__("__wrap_" #name)

WRAP(clCreateProgramWithSource);
WRAP(hand_in_call);
WRAP(verify_stage);
WRAP(conv_run);
WRAP(access);

static void spoil(float *result) {
    char *fault = getenv("CONV_FAULTY_PIXEL");
    if (!fault)
        return;
    long index = strtol(fault, &fault, 10);
    result[index] += strtof(fault, NULL);
}

cl_program faulty_clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                            const size_t *lengths, cl_int *status) {
    const char *kernel = getenv("CONV_FAULTY_KERNEL");
    return kernel ? real_clCreateProgramWithSource(context, 1, &kernel, NULL, status)
                  : real_clCreateProgramWithSource(context, count, sources, lengths, status);
}

void faulty_hand_in_call(hand_in *opened, int filter_width, float *filter, int height, int width,
                         float *input, float *output) {
    real_hand_in_call(opened, filter_width, filter, height, width, input, output);
    spoil(output);
}

/* The library's own check runs before a result comes out. */
conv_status faulty_verify_stage(const stage *definition, const window *in, const window *out,
                                conv_verify extent, conv_algorithm algorithm, thread_pool *pool,
                                verdict *result, conv_error *error) {
    spoil((float *)array_row(&out->samples, 0));
    return real_verify_stage(definition, in, out, extent, algorithm, pool, result, error);
}

conv_status faulty_conv_run(conv_plan *plan, const conv_image *in, const conv_image *out,
                            conv_report *report, conv_error *error) {
    conv_status status = real_conv_run(plan, in, out, report, error);
    spoil(out->data);
    return status;
}

int faulty_access(const char *path, int mode) {
    bool hidden = getenv("CONV_FAULTY_NO_PROC") && strncmp(path, "/proc/", strlen("/proc/")) == 0;
    return hidden ? -1 : real_access(path, mode);
}
