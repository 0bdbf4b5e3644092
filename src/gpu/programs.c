#include "gpu/programs.h"

#include <stdlib.h>

#include "base/background_task.h"
#include "base/error.h"
#include "gpu/disk_cache.h"
#include "os/fork.h"

/* Loading a binary; and a line through the times of NVRTC and of NVIDIA's OpenCL, from 0.15 s for
 * 300 instructions to 1.5 s for 7,000. PoCL is alike. */
#define LOAD_MS 1.0
#define EMPTY_BUILD_MS 100.0
#define BUILD_MS_PER_INSTRUCTION 0.2

enum { MOST_LOSSES = 64 };

typedef struct program_builder {
    uint64_t on_disk[DISK_CACHE_ENTRIES]; /* when the device was opened */
    int on_disk_count;

    /* Under the global lock. */
    struct loss {
        uint64_t key;
        double ms;
    } losses[MOST_LOSSES];
    bool is_building;
    program_spec wanted;
    background_task task;
} program_builder;

conv_status programs_start(gpu *gpu, conv_error *error) {
    gpu->builder = calloc(1, sizeof *gpu->builder);
    if (!gpu->builder)
        return OUT_OF_MEMORY(error);
    gpu->builder->on_disk_count = disk_cache_list(gpu->builder->on_disk);
    return CONV_OK;
}

void programs_stop(gpu *gpu) {
    if (gpu->builder)
        background_task_wait(&gpu->builder->task);
    free(gpu->builder);
}

static conv_status find_functions(gpu *gpu, const program_spec *spec, gpu_program *program,
                                  conv_error *error) {
    conv_status status = CONV_OK;
    for (int i = 0; i < MOST_FUNCTIONS && spec->functions[i] && status == CONV_OK; i++)
        status =
            gpu->api->find(gpu, program->module, spec->functions[i], &program->functions[i], error);
    if (status != CONV_OK) {
        gpu->api->unload(gpu, program);
        *program = (gpu_program){0};
    }
    return status;
}

static conv_status load(gpu *gpu, const program_spec *spec, bytes binary, gpu_program *program,
                        conv_error *error) {
    TRY(gpu->api->load(gpu, binary, &program->module, error));
    return find_functions(gpu, spec, program, error);
}

static conv_status compile(gpu *gpu, const program_spec *spec, const char *source,
                           gpu_program *program, conv_error *error) {
    bytes binary = {0};
    conv_status status = gpu->api->compile(gpu, source, &program->module, &binary, error);
    if (status == CONV_OK)
        status = find_functions(gpu, spec, program, error);
    if (status == CONV_OK && binary.data)
        disk_cache_store(spec_hash(gpu, spec), source, binary);
    free(binary.data);
    return status;
}

static bool is_in_binary(const gpu *gpu, const program_spec *spec) {
    return spec->is_built_in && gpu->built_in_binary;
}

static conv_status build(gpu *gpu, const program_spec *spec, gpu_program *program,
                         conv_error *error) {
    if (is_in_binary(gpu, spec))
        return load(gpu, spec, (bytes){(void *)gpu->built_in_binary, 0}, program, error);
    char *source = spec_source(gpu, spec);
    if (!source)
        return OUT_OF_MEMORY(error);
    bytes binary = disk_cache_fetch(spec_hash(gpu, spec), source);
    bool loaded = binary.data && load(gpu, spec, binary, program, NULL) == CONV_OK;
    conv_status status = loaded ? CONV_OK : compile(gpu, spec, source, program, error);
    free(binary.data);
    free(source);
    return status;
}

static conv_status create(gpu *gpu, const void *spec, void **object, conv_error *error) {
    gpu_program *program = calloc(1, sizeof *program);
    if (!program)
        return OUT_OF_MEMORY(error);
    conv_status status = build(gpu, spec, program, error);
    if (status == CONV_OK)
        *object = program;
    else
        free(program);
    return status;
}

static void destroy(gpu *gpu, void *program) {
    gpu->api->unload(gpu, program);
    free(program);
}

conv_status program_acquire(gpu *gpu, const program_spec *spec, cached_object **cached,
                            conv_error *error) {
    static const object_factory factory = {create, destroy};
    return object_cache_acquire(gpu, spec_hash(gpu, spec), &factory, spec, cached, error);
}

conv_status program_keep(gpu *gpu, const program_spec *spec, void ***functions, conv_error *error) {
    cached_object *cached;
    gpu_enter(gpu);
    conv_status status = program_acquire(gpu, spec, &cached, error);
    gpu_leave(gpu);
    TRY(status);
    cached->is_permanent = true;
    *functions = ((gpu_program *)cached->object)->functions;
    object_cache_release(gpu, cached);
    return CONV_OK;
}

static bool was_on_disk(const program_builder *builder, uint64_t key) {
    for (int i = 0; i < builder->on_disk_count; i++)
        if (builder->on_disk[i] == key)
            return true;
    return false;
}

double program_setup_ms(const gpu *gpu, const program_spec *spec, double code_size) {
    uint64_t key = spec_hash(gpu, spec);
    if (object_cache_has(gpu, key))
        return 0;
    return is_in_binary(gpu, spec) || was_on_disk(gpu->builder, key)
               ? LOAD_MS
               : EMPTY_BUILD_MS + BUILD_MS_PER_INSTRUCTION * code_size;
}

static void build_wanted(void *argument) {
    gpu *gpu = argument;
    cached_object *cached = NULL;
    gpu_enter(gpu);
    if (program_acquire(gpu, &gpu->builder->wanted, &cached, NULL) == CONV_OK)
        object_cache_release(gpu, cached);
    gpu_leave(gpu);
    global_lock();
    gpu->builder->is_building = false;
    global_unlock();
}

void program_missed(gpu *gpu, const program_spec *spec, double code_size, double lost_ms) {
    program_builder *builder = gpu->builder;
    uint64_t key = spec_hash(gpu, spec);
    double setup_ms = program_setup_ms(gpu, spec, code_size);
    global_lock();
    struct loss *entry = &builder->losses[key % MOST_LOSSES];
    *entry = (struct loss){key, lost_ms + (entry->key == key ? entry->ms : 0)};
    bool is_due = setup_ms > 0 && entry->ms >= setup_ms && !builder->is_building;
    if (is_due) {
        builder->is_building = true;
        builder->wanted = *spec;
        entry->ms = 0;
    }
    global_unlock();
    if (!is_due || background_task_start(&builder->task, build_wanted, gpu))
        return;
    global_lock();
    builder->is_building = false;
    global_unlock();
}
