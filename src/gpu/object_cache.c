#include "gpu/object_cache.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"

typedef struct entry {
    cached_object cached; /* its object is NULL while it is being made */
    struct entry *next;
    uint64_t key;
    const object_factory *factory;
    int references;
} entry;

typedef struct object_cache {
    pthread_mutex_t lock;
    pthread_cond_t made;
    entry *entries; /* the latest used first */
} object_cache;

conv_status object_cache_start(gpu *gpu, conv_error *error) {
    gpu->object_cache = malloc(sizeof *gpu->object_cache);
    if (!gpu->object_cache)
        return OUT_OF_MEMORY(error);
    *gpu->object_cache = (object_cache){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL};
    return CONV_OK;
}

static void destroy(gpu *gpu, entry *old) {
    if (old && old->cached.object)
        old->factory->destroy(gpu, old->cached.object);
    free(old);
}

static entry *unlink_entry(entry **link) {
    entry *taken = *link;
    if (taken)
        *link = taken->next;
    return taken;
}

void object_cache_stop(gpu *gpu) {
    while (gpu->object_cache && gpu->object_cache->entries)
        destroy(gpu, unlink_entry(&gpu->object_cache->entries));
    free(gpu->object_cache);
}

uint64_t hash_add_bytes(uint64_t hash, const void *data, size_t size) {
    uint64_t word = 0;
    size_t done = 0;
    for (; done + sizeof word <= size; done += sizeof word) {
        memcpy(&word, (const char *)data + done, sizeof word);
        hash = hash_add(hash, word);
    }
    for (word = size; done < size; done++)
        word = word << 8 | ((const unsigned char *)data)[done];
    return hash_add(hash, word);
}

static entry **find(object_cache *cache, uint64_t key) {
    entry **link = &cache->entries;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

bool object_cache_has(const gpu *gpu, uint64_t key) {
    pthread_mutex_lock(&gpu->object_cache->lock);
    const entry *found = *find(gpu->object_cache, key);
    bool has = found && found->cached.object;
    pthread_mutex_unlock(&gpu->object_cache->lock);
    return has;
}

static entry *unlink_surplus(object_cache *cache) {
    entry **oldest = NULL;
    int count = 0;
    for (entry **link = &cache->entries; *link; link = &(*link)->next)
        if (!(*link)->cached.is_permanent && count++ >= OBJECT_CACHE_ENTRIES &&
            (*link)->references == 0)
            oldest = link;
    return oldest ? unlink_entry(oldest) : NULL;
}

/* An entry without an object is the caller's to make. NULL when out of memory. */
static entry *claim(object_cache *cache, uint64_t key) {
    pthread_mutex_lock(&cache->lock);
    entry **link;
    while (*(link = find(cache, key)) && !(*link)->cached.object)
        pthread_cond_wait(&cache->made, &cache->lock);
    entry *found = *link ? unlink_entry(link) : calloc(1, sizeof *found);
    if (found) {
        found->key = key;
        found->references++;
        found->next = cache->entries;
        cache->entries = found;
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

static conv_status make(gpu *gpu, entry *claimed, const object_factory *factory,
                        const void *argument, conv_error *error) {
    object_cache *cache = gpu->object_cache;
    void *object = NULL;
    conv_status status = factory->make(gpu, argument, &object, error);
    pthread_mutex_lock(&cache->lock);
    claimed->factory = factory;
    claimed->cached.object = status == CONV_OK ? object : NULL;
    entry *unwanted =
        status == CONV_OK ? unlink_surplus(cache) : unlink_entry(find(cache, claimed->key));
    pthread_cond_broadcast(&cache->made);
    pthread_mutex_unlock(&cache->lock);
    destroy(gpu, unwanted);
    return status;
}

conv_status object_cache_acquire(gpu *gpu, uint64_t key, const object_factory *factory,
                                 const void *argument, cached_object **cached, conv_error *error) {
    entry *found = claim(gpu->object_cache, key);
    if (!found)
        return OUT_OF_MEMORY(error);
    if (!found->cached.object)
        TRY(make(gpu, found, factory, argument, error));
    *cached = &found->cached;
    return CONV_OK;
}

void object_cache_release(gpu *gpu, cached_object *cached) {
    if (!cached)
        return;
    pthread_mutex_lock(&gpu->object_cache->lock);
    assert(((entry *)cached)->references > 0);
    ((entry *)cached)->references--;
    pthread_mutex_unlock(&gpu->object_cache->lock);
}
