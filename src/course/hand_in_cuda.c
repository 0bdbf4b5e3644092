/* The twin needs CUDA's runtime and the C++ library. So that no other run pays for starting them,
 * it is a shared object, which lies inside the program until it is wanted. */
#include "course/hand_in.h"

#include "base/error.h"

#ifdef HAVE_CUDA
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "cuda/libraries.h"
#include "os/embed.h"
#include "os/files.h"

extern const char twin_library[], twin_library_end[];
EMBED_FILE(twin_library, CUDA_TWIN_LIBRARY);

/* The runtime works in whichever context is current. */
static conv_status choose_device(int number, hand_in *opened, conv_error *error) {
    int count = 0;
    TRY(cuda_start_driver(error));
    TRY(CUDA_CALL(cuDeviceGetCount, error, &count));
    if (number >= count)
        return FAIL(error, CONV_ERROR_DEVICE, "there is no CUDA device %d; see `conv devices`",
                    number);
    CUdevice device;
    CUcontext context;
    size_t memory;
    conv_device *description = &opened->description;
    *description = (conv_device){.backend = "cuda", .number = number, .is_gpu = true};
    TRY(CUDA_CALL(cuDeviceGet, error, &device, number));
    TRY(CUDA_CALL(cuDeviceGetName, error, description->name, sizeof description->name, device));
    TRY(CUDA_CALL(cuDeviceTotalMem, error, &memory, device));
    opened->largest_buffer = memory / 2;
    TRY(CUDA_CALL(cuDevicePrimaryCtxRetain, error, &context, device));
    return CUDA_CALL(cuCtxPushCurrent, error, context);
}

static conv_status load_twin(int file, hand_in *opened, conv_error *error) {
    ssize_t size = twin_library_end - twin_library;
    if (file < 0 || write(file, twin_library, (size_t)size) != size)
        return FAIL(error, CONV_ERROR_DEVICE, "cannot unpack cuda/hostFE.cu: %s", strerror(errno));
    char path[PATH_MAX];
    file_descriptor_path(file, path);
    if (!library_bind(library_open(path), (const char *[]){"hostFE", NULL}, &opened->twin))
        return FAIL(error, CONV_ERROR_DEVICE, "cannot load cuda/hostFE.cu: %s", dlerror());
    return CONV_OK;
}

conv_status hand_in_open_cuda(int number, hand_in *opened, conv_error *error) {
    *opened = (hand_in){0};
    TRY(choose_device(number < 0 ? 0 : number, opened, error));
    int file = file_open_in_memory();
    conv_status status = load_twin(file, opened, error);
    if (file >= 0)
        close(file);
    return status;
}
#else
conv_status hand_in_open_cuda(int number, hand_in *opened, conv_error *error) {
    (void)number;
    *opened = (hand_in){0};
    return FAIL(error, CONV_ERROR_DEVICE,
                "this conv was built without CUDA; install the CUDA toolkit and run make again");
}
#endif
