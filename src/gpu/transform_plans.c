#include "gpu/transform_plans.h"

uint64_t transform_key(transform_size size) {
    return hash_add(hash_add(hash_add(1 + size.is_precise, (uint64_t)size.width << 2), size.height),
                    size.batch);
}

static conv_status make_plan(gpu *gpu, const void *size, void **plan, conv_error *error) {
    return gpu->api->transforms->plan(gpu, *(const transform_size *)size, plan, error);
}

static void destroy_plan(gpu *gpu, void *plan) {
    gpu->api->transforms->destroy(gpu, plan);
}

const object_factory transform_factory = {make_plan, destroy_plan};
