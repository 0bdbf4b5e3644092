#include "cuda/api.h"

#include "base/embed.h"
#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "cuda/compiler.h"

extern const char ready_binary[];
EMBED_FILE(ready_binary, CUDA_READY_BINARY);

enum { MOST_ARGUMENTS = 16, SHARED_BYTES_WITHOUT_ASKING = 48 << 10 };

static const cuda_driver *driver_of(gpu *card) {
    return &((cuda_gpu *)card)->driver;
}

static CUdeviceptr address(const void *pointer) {
    return (CUdeviceptr)(uintptr_t)pointer;
}

static void enter(gpu *card) {
    driver_of(card)->cuCtxPushCurrent(((cuda_gpu *)card)->context);
}

static void leave(gpu *card) {
    CUcontext ours;
    driver_of(card)->cuCtxPopCurrent(&ours);
}

static conv_status load(gpu *card, bytes binary, void **module, conv_error *error) {
    CUmodule loaded = NULL;
    TRY(CUDA_CALL(driver_of(card), cuModuleLoadData, error, &loaded, binary.data));
    *module = loaded;
    return CONV_OK;
}

static conv_status compile(gpu *card, const char *source, void **module, bytes *binary,
                           conv_error *error) {
    TRY(cuda_compile(source, card->architecture, binary, error));
    return load(card, *binary, module, error);
}

static conv_status find(gpu *card, void *module, const char *name, void **function,
                        conv_error *error) {
    CUfunction found = NULL;
    TRY(CUDA_CALL(driver_of(card), cuModuleGetFunction, error, &found, module, name));
    *function = found;
    return CONV_OK;
}

/* Work on a caller's stream may still be running. */
static void unload(gpu *card, gpu_program *program) {
    driver_of(card)->cuCtxSynchronize();
    driver_of(card)->cuModuleUnload(program->module);
}

static conv_status allocate(gpu *card, size_t size, gpu_buffer *buffer, conv_error *error) {
    CUdeviceptr memory = 0;
    TRY(CUDA_CALL(driver_of(card), cuMemAlloc, error, &memory, size));
    *buffer = (gpu_buffer)(uintptr_t)memory; /* NOLINT(performance-no-int-to-ptr) */
    return CONV_OK;
}

static void free_buffer(gpu *card, gpu_buffer buffer) {
    driver_of(card)->cuCtxSynchronize();
    driver_of(card)->cuMemFree(address(buffer));
}

static conv_status pin(gpu *card, size_t size, void **data, conv_error *error) {
    return CUDA_CALL(driver_of(card), cuMemHostAlloc, error, data, size,
                     CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
}

static void unpin(gpu *card, void *data) {
    driver_of(card)->cuMemFreeHost(data);
}

typedef struct pointer_facts {
    unsigned type; /* a CUmemorytype; 0 for memory that CUDA does not know */
    int ordinal;
    CUdeviceptr on_device;
    bool holds_image; /* the allocation reaches the image's end */
} pointer_facts;

static pointer_facts look_up(gpu *card, const conv_image *image) {
    pointer_facts facts = {0};
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&facts.type, &facts.ordinal, &facts.on_device, &start, &size};
    driver_of(card)->cuPointerGetAttributes(COUNT_OF(wanted), wanted, answers,
                                            address(image->data));
    facts.holds_image = address(image->data) + (size_t)image_extent(image) <= start + size;
    return facts;
}

static gpu_reach reach(gpu *card, const conv_image *image) {
    pointer_facts facts = look_up(card, image);
    if (facts.type != CU_MEMORYTYPE_HOST || !facts.holds_image || image->stride > INT32_MAX)
        return PAGEABLE;
    return facts.on_device == address(image->data) ? MAPPED : PINNED;
}

conv_status cuda_check_image(cuda_gpu *cuda, const conv_image *image, conv_error *error) {
    pointer_facts facts = look_up(&cuda->card, image);
    if (facts.type == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "an image is marked as CUDA memory, but CUDA did not allocate it");
    if (facts.on_device != address(image->data) ||
        (facts.type == CU_MEMORYTYPE_DEVICE && facts.ordinal != cuda->device))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "an image is on CUDA device %d, but the context uses device %d", facts.ordinal,
                    (int)cuda->device);
    if (!facts.holds_image)
        return FAIL(error, CONV_ERROR_ARGUMENT, "an image reaches past its CUDA allocation");
    return CONV_OK;
}

static conv_status move_rows(const cuda_queue *queue, const conv_image *host, gpu_rows rows,
                             bool to_device, conv_error *error) {
    size_t row_bytes = (size_t)image_row_bytes(host), height = (size_t)host->height;
    CUdeviceptr near = address(host->data), far = address(rows.buffer) + (size_t)rows.offset;
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = near,
                          .srcPitch = (size_t)(to_device ? host->stride : rows.stride),
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = far,
                          .dstPitch = (size_t)(to_device ? rows.stride : host->stride),
                          .WidthInBytes = row_bytes,
                          .Height = height};
    if (!to_device) {
        copy.srcDevice = far;
        copy.dstDevice = near;
    }
    if (copy.srcPitch == row_bytes && copy.dstPitch == row_bytes)
        return CUDA_CALL(queue->driver, cuMemcpyAsync, error, copy.dstDevice, copy.srcDevice,
                         row_bytes * height, queue->stream);
    return CUDA_CALL(queue->driver, cuMemcpy2DAsync, error, &copy, queue->stream);
}

static conv_status upload(gpu_queue queue, const conv_image *from, gpu_rows to, conv_error *error) {
    return move_rows(queue, from, to, true, error);
}

static conv_status download(gpu_queue queue, gpu_rows from, const conv_image *to,
                            conv_error *error) {
    return move_rows(queue, to, from, false, error);
}

static conv_status copy(gpu_queue queue, gpu_buffer from, gpu_buffer to, size_t size,
                        conv_error *error) {
    const cuda_queue *own = queue;
    return CUDA_CALL(own->driver, cuMemcpyAsync, error, address(to), address(from), size,
                     own->stream);
}

static conv_status clear(gpu_queue queue, gpu_buffer buffer, size_t size, conv_error *error) {
    const cuda_queue *own = queue;
    return CUDA_CALL(own->driver, cuMemsetD8Async, error, address(buffer), 0, size, own->stream);
}

static conv_status launch(gpu_queue queue, void *function, gpu_grid grid,
                          const gpu_argument *arguments, int count, conv_error *error) {
    const cuda_queue *own = queue;
    void *values[MOST_ARGUMENTS];
    for (int i = 0; i < count; i++)
        values[i] = (void *)arguments[i].value;
    if (grid.shared_bytes > SHARED_BYTES_WITHOUT_ASKING)
        TRY(CUDA_CALL(own->driver, cuFuncSetAttribute, error, function,
                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, grid.shared_bytes));
    return CUDA_CALL(own->driver, cuLaunchKernel, error, function, (unsigned)grid.across,
                     (unsigned)grid.down, 1, (unsigned)grid.threads, 1, 1,
                     (unsigned)grid.shared_bytes, own->stream, values, NULL);
}

static conv_status finish(gpu_queue queue, conv_error *error) {
    const cuda_queue *own = queue;
    return CUDA_CALL(own->driver, cuStreamSynchronize, error, own->stream);
}

static conv_status take_turn(gpu *card, gpu_queue queue, conv_error *error) {
    return CUDA_CALL(driver_of(card), cuStreamWaitEvent, error, ((cuda_queue *)queue)->stream,
                     ((cuda_gpu *)card)->last_turn, 0);
}

static conv_status end_turn(gpu *card, gpu_queue queue, conv_error *error) {
    return CUDA_CALL(driver_of(card), cuEventRecord, error, ((cuda_gpu *)card)->last_turn,
                     ((cuda_queue *)queue)->stream);
}

const gpu_api cuda_api = {.enter = enter,
                          .leave = leave,
                          .compile = compile,
                          .load = load,
                          .find = find,
                          .unload = unload,
                          .ready_binary = ready_binary,
                          .allocate = allocate,
                          .free = free_buffer,
                          .pin = pin,
                          .unpin = unpin,
                          .reach = reach,
                          .upload = upload,
                          .download = download,
                          .copy = copy,
                          .clear = clear,
                          .launch = launch,
                          .finish = finish,
                          .take_turn = take_turn,
                          .end_turn = end_turn,
                          .transforms = &cuda_transforms};
