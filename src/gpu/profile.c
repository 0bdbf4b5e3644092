#include "gpu/profile.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "gpu/disk_cache.h"
#include "gpu/measure.h"
#include "gpu/object_cache.h"
#include "gpu/tuning.h"

enum { CORRECTIONS = 4096, KEY_LENGTH = 640 };

/* A correction is a float's bits under the upper half of its key. */
#define KEY_BITS (~(uint64_t)UINT32_MAX)

typedef struct saved_profile {
    gpu_rates rates; /* zeros until they have been measured */
    uint64_t corrections[CORRECTIONS];
} saved_profile;

typedef struct gpu_profile {
    char key[KEY_LENGTH];
    gpu_rates rates;
    _Atomic uint64_t corrections[CORRECTIONS];
} gpu_profile;

static uint64_t entry_name(const gpu_profile *profile) {
    return hash_add_bytes(0, profile->key, strlen(profile->key));
}

static void load(gpu_profile *profile) {
    bytes entry = disk_cache_fetch(entry_name(profile), profile->key);
    if (entry.size == sizeof(saved_profile)) {
        const saved_profile *saved = entry.data;
        profile->rates = saved->rates;
        for (int k = 0; k < CORRECTIONS; k++)
            atomic_init(&profile->corrections[k], saved->corrections[k]);
    }
    free(entry.data);
}

void profile_save(gpu *gpu) {
    gpu_profile *profile = gpu->profile;
    saved_profile *saved = malloc(sizeof *saved);
    if (!saved)
        return;
    saved->rates = profile->rates;
    for (int k = 0; k < CORRECTIONS; k++)
        saved->corrections[k] = profile->corrections[k];
    disk_cache_store(entry_name(profile), profile->key, (bytes){saved, sizeof *saved});
    free(saved);
}

/* A simulator calls itself a GPU of one unit, and would take minutes. */
static bool needs_measuring(const gpu *gpu) {
    return gpu->is_gpu && gpu->compute_units > 1 && !gpu_is_reference(gpu);
}

static void find_rates(gpu *gpu) {
    gpu_rates *known = &gpu->profile->rates, measured;
    bool is_steady;
    if (known->floats == 0 && measure_rates(gpu, &measured, &is_steady, NULL) == CONV_OK &&
        is_steady) {
        *known = measured;
        profile_save(gpu);
    }
    if (known->floats > 0)
        gpu->rates = *known;
}

conv_status profile_start(gpu *gpu, conv_error *error) {
    gpu_profile *profile = gpu->profile = calloc(1, sizeof *profile);
    if (!profile)
        return OUT_OF_MEMORY(error);
    snprintf(profile->key, sizeof profile->key, "profile of %s, %d units, %s, conv %s",
             gpu->base.name, gpu->compute_units, gpu->compiler, CONV_VERSION);
    load(profile);
    if (needs_measuring(gpu))
        find_rates(gpu);
    return CONV_OK;
}

void profile_stop(gpu *gpu) {
    free(gpu->profile);
}

float profile_correction(const gpu *gpu, uint64_t key) {
    const uint64_t entry = gpu->profile->corrections[key % CORRECTIONS];
    return (entry ^ key) & KEY_BITS ? 0 : (float_bits){(uint32_t)entry}.value;
}

void profile_correct(gpu *gpu, uint64_t key, float correction) {
    gpu->profile->corrections[key % CORRECTIONS] =
        (key & KEY_BITS) | (float_bits){.value = correction}.bits;
}
