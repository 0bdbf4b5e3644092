#include "opencl/loader.h"

#include <CL/cl.h>
#include <stdatomic.h>

#include "base/error.h"
#include "os/fork.h"
#include "os/library.h"
#include "os/library_names.h"

static _Atomic(void *) library;
static atomic_uint opened_in; /* a fork generation */

conv_status opencl_open_loader(conv_error *error) {
    unsigned first = 0;
    if (!atomic_compare_exchange_strong(&opened_in, &first, fork_generation()) &&
        first != fork_generation())
        return FAIL(error, CONV_ERROR_DEVICE,
                    "OpenCL was started before this process was forked, and cannot survive that; "
                    "use the cpu back end here, or start workers with exec or \"spawn\"");
    if (library)
        return CONV_OK;
    /* A preloaded implementation, such as Oclgrind's, comes first, as it would for the linker. */
    void *preloaded = library_preloaded("clGetPlatformIDs");
    library = preloaded ? preloaded : library_open(OPENCL_LOADER);
    return library ? CONV_OK
                   : FAIL(error, CONV_ERROR_DEVICE,
                          "no OpenCL device was found: there is no loader (" OPENCL_LOADER
                          "); " OPENCL_ADVICE);
}

/* PARAMETERS_N names N types, and ARGUMENTS_N lists those names. */
#define PARAMETERS_1(type) type a1
#define PARAMETERS_2(type, ...) type a2, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(type, ...) type a3, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(type, ...) type a4, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(type, ...) type a5, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(type, ...) type a6, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_7(type, ...) type a7, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_9(type, next, ...) type a9, next a8, PARAMETERS_7(__VA_ARGS__)
#define PARAMETERS_10(type, ...) type a10, PARAMETERS_9(__VA_ARGS__)
#define PARAMETERS_14(a, b, c, d, ...) a a14, b a13, c a12, d a11, PARAMETERS_10(__VA_ARGS__)
#define ARGUMENTS_1 a1
#define ARGUMENTS_2 a2, ARGUMENTS_1
#define ARGUMENTS_3 a3, ARGUMENTS_2
#define ARGUMENTS_4 a4, ARGUMENTS_3
#define ARGUMENTS_5 a5, ARGUMENTS_4
#define ARGUMENTS_6 a6, ARGUMENTS_5
#define ARGUMENTS_7 a7, ARGUMENTS_6
#define ARGUMENTS_9 a9, a8, ARGUMENTS_7
#define ARGUMENTS_10 a10, ARGUMENTS_9
#define ARGUMENTS_14 a14, a13, a12, a11, ARGUMENTS_10

/* The compiler checks each against cl.h. */
#define OPENCL_FUNCTION(result, name, count, ...)                                                  \
    result name(PARAMETERS_##count(__VA_ARGS__)) {                                                 \
        static _Atomic(void *) found;                                                              \
        if (!found)                                                                                \
            found = library_function(library, #name);                                              \
        return ((__typeof__(name) *)found)(ARGUMENTS_##count);                                     \
    }

#include "opencl/functions.h"
