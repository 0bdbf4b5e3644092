#include "cuda/api.h"

#include <assert.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cuda/fences.h"

enum { SHARED_BYTES_WITHOUT_ASKING = 48 << 10 };

/* While any thread captures a graph, CUDA forbids calls such as cuMemAlloc() to every thread that
 * is not in the relaxed mode. */
static _Thread_local struct {
    int depth;
    CUstreamCaptureMode callers_mode;
} entered;

static CUdeviceptr address(const void *pointer) {
    return (CUdeviceptr)(uintptr_t)pointer;
}

static void enter(gpu *gpu) {
    driver.cuCtxPushCurrent(((cuda_gpu *)gpu)->context);
    if (entered.depth++ == 0) {
        entered.callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        driver.cuThreadExchangeStreamCaptureMode(&entered.callers_mode);
    }
}

static void leave(gpu *gpu) {
    (void)gpu;
    if (--entered.depth == 0)
        driver.cuThreadExchangeStreamCaptureMode(&entered.callers_mode);
    CUcontext ours;
    driver.cuCtxPopCurrent(&ours);
}

static conv_status load(gpu *gpu, bytes binary, void **module, conv_error *error) {
    (void)gpu;
    CUmodule loaded = NULL;
    TRY(CUDA_CALL(cuModuleLoadData, error, &loaded, binary.data));
    *module = loaded;
    return CONV_OK;
}

static conv_status compile(gpu *gpu, const char *source, void **module, bytes *binary,
                           conv_error *error) {
    if (gpu->why_no_compiler)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s", gpu->why_no_compiler);
    const cuda_gpu *cuda = (cuda_gpu *)gpu;
    TRY(nvrtc_compile(&cuda->compiler, source, gpu->architecture,
                      gpu->architecture < cuda->own_architecture, binary, error));
    return load(gpu, *binary, module, error);
}

static conv_status find(gpu *gpu, void *module, const char *name, void **function,
                        conv_error *error) {
    (void)gpu;
    CUfunction found = NULL;
    TRY(CUDA_CALL(cuModuleGetFunction, error, &found, module, name));
    *function = found;
    return CONV_OK;
}

static void unload(gpu *gpu, gpu_program *program) {
    (void)gpu;
    driver.cuModuleUnload(program->module);
}

static conv_status allocate(gpu *gpu, size_t size, gpu_buffer *buffer, conv_error *error) {
    (void)gpu;
    CUdeviceptr memory = 0;
    TRY(CUDA_CALL(cuMemAlloc, error, &memory, size));
    *buffer = (gpu_buffer)(uintptr_t)memory; /* NOLINT(performance-no-int-to-ptr) */
    return CONV_OK;
}

static void free_buffer(gpu *gpu, gpu_buffer buffer) {
    (void)gpu;
    driver.cuMemFree(address(buffer));
}

static conv_status pin(gpu *gpu, size_t size, void **data, conv_error *error) {
    (void)gpu;
    return CUDA_CALL(cuMemHostAlloc, error, data, size,
                     CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
}

static void unpin(gpu *gpu, void *data) {
    (void)gpu;
    driver.cuMemFreeHost(data);
}

typedef struct pointer_attributes {
    unsigned type; /* a CUmemorytype; 0 for memory that CUDA does not know */
    int ordinal;
    bool holds_all; /* the bytes lie in one allocation */
} pointer_attributes;

/* Needs no current context. */
static pointer_attributes look_up(CUdeviceptr first, int64_t count) {
    pointer_attributes attributes = {0};
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&attributes.type, &attributes.ordinal, &start, &size};
    driver.cuPointerGetAttributes(COUNT_OF(wanted), wanted, answers, first);
    attributes.holds_all = first + (size_t)count <= start + size;
    return attributes;
}

static bool is_pinned(gpu *gpu, const void *host, int64_t size) {
    (void)gpu;
    pointer_attributes attributes = look_up(address(host), size);
    return attributes.type == CU_MEMORYTYPE_HOST && attributes.holds_all;
}

static bool is_mapped(const void *pinned) {
    CUdeviceptr on_device = 0;
    driver.cuPointerGetAttributes(1, (CUpointer_attribute[]){CU_POINTER_ATTRIBUTE_DEVICE_POINTER},
                                  (void *[]){&on_device}, address(pinned));
    return on_device == address(pinned);
}

conv_status cuda_locate(const array *view, int *number, conv_error *error) {
    TRY(cuda_start_driver(error));
    int64_t low, high;
    array_reach(view, &low, &high);
    pointer_attributes attributes = look_up(address(view->base) + (CUdeviceptr)low, high - low);
    if (attributes.type == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "an image is marked as CUDA memory, but CUDA did not allocate it");
    if (!attributes.holds_all)
        return FAIL(error, CONV_ERROR_ARGUMENT, "an image reaches past its CUDA allocation");
    *number = attributes.ordinal;
    return CONV_OK;
}

static conv_status move_rows(gpu_queue *queue, const gpu_rows *rows, bool to_device,
                             conv_error *error) {
    CUdeviceptr on_host = address(rows->host),
                on_device = address(rows->buffer) + (size_t)rows->offset;
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = to_device ? on_host : on_device,
                          .srcPitch = (size_t)(to_device ? rows->host_stride : rows->stride),
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = to_device ? on_device : on_host,
                          .dstPitch = (size_t)(to_device ? rows->stride : rows->host_stride),
                          .WidthInBytes = (size_t)rows->size,
                          .Height = (size_t)rows->count};
    if (rows->count == 1)
        return CUDA_CALL(cuMemcpyAsync, error, copy.dstDevice, copy.srcDevice, copy.WidthInBytes,
                         queue->handle);
    return CUDA_CALL(cuMemcpy2DAsync, error, &copy, queue->handle);
}

static conv_status upload(gpu_queue *queue, const gpu_rows *rows, conv_error *error) {
    return move_rows(queue, rows, true, error);
}

static conv_status download(gpu_queue *queue, const gpu_rows *rows, conv_error *error) {
    return move_rows(queue, rows, false, error);
}

static conv_status copy(gpu_queue *queue, gpu_buffer from, gpu_buffer to, size_t size,
                        conv_error *error) {
    return CUDA_CALL(cuMemcpyAsync, error, address(to), address(from), size, queue->handle);
}

static conv_status clear(gpu_queue *queue, gpu_buffer buffer, size_t size, conv_error *error) {
    return CUDA_CALL(cuMemsetD8Async, error, address(buffer), 0, size, queue->handle);
}

static conv_status launch(gpu_queue *queue, void *function, gpu_grid grid,
                          const gpu_argument *arguments, int count, conv_error *error) {
    assert(count <= MOST_ARGUMENTS);
    void *values[MOST_ARGUMENTS];
    for (int i = 0; i < count; i++)
        values[i] = (void *)arguments[i].value;
    if (grid.shared_bytes > SHARED_BYTES_WITHOUT_ASKING)
        TRY(CUDA_CALL(cuFuncSetAttribute, error, function,
                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, grid.shared_bytes));
    return CUDA_CALL(cuLaunchKernel, error, function, (unsigned)grid.across, (unsigned)grid.down,
                     (unsigned)grid.deep, (unsigned)grid.threads, 1u + (unsigned)grid.more_rows, 1,
                     (unsigned)grid.shared_bytes, queue->handle, values, NULL);
}

static conv_status finish(gpu_queue *queue, conv_error *error) {
    return CUDA_CALL(cuStreamSynchronize, error, queue->handle);
}

const gpu_api cuda_api = {.enter = enter,
                          .leave = leave,
                          .compile = compile,
                          .load = load,
                          .find = find,
                          .unload = unload,
                          .buffers_are_addresses = true,
                          .allocate = allocate,
                          .free = free_buffer,
                          .pin = pin,
                          .unpin = unpin,
                          .is_pinned = is_pinned,
                          .is_mapped = is_mapped,
                          .upload = upload,
                          .download = download,
                          .copy = copy,
                          .clear = clear,
                          .launch = launch,
                          .finish = finish,
                          .mark = cuda_mark,
                          .has_passed = cuda_has_passed,
                          .forget = cuda_forget,
                          .identify = cuda_identify,
                          .follow = cuda_follow,
                          .transforms = &cuda_transforms};
