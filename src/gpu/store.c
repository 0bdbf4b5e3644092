#include "gpu/store.h"

#include <stdlib.h>

#include "base/error.h"

typedef struct entry {
    stored thing; /* its object is NULL while it is being made */
    struct entry *next;
    uint64_t key;
    const store_maker *maker;
    int holders;
} entry;

typedef struct store {
    pthread_mutex_t lock;
    pthread_cond_t made;
    entry *entries; /* the latest used first */
} store;

conv_status store_start(gpu *card, conv_error *error) {
    card->store = malloc(sizeof *card->store);
    if (!card->store)
        return OUT_OF_MEMORY(error);
    *card->store = (store){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL};
    return CONV_OK;
}

static void destroy(gpu *card, entry *old) {
    if (old && old->thing.object)
        old->maker->destroy(card, old->thing.object);
    free(old);
}

static entry *unlink_entry(entry **link) {
    entry *taken = *link;
    if (taken)
        *link = taken->next;
    return taken;
}

void store_stop(gpu *card) {
    while (card->store && card->store->entries)
        destroy(card, unlink_entry(&card->store->entries));
    free(card->store);
}

uint64_t key_add_bytes(uint64_t key, const void *data, size_t size) {
    uint64_t word = 0;
    size_t done = 0;
    for (; done + sizeof word <= size; done += sizeof word) {
        memcpy(&word, (const char *)data + done, sizeof word);
        key = key_add(key, word);
    }
    for (word = size; done < size; done++)
        word = word << 8 | ((const unsigned char *)data)[done];
    return key_add(key, word);
}

static entry **find(store *all, uint64_t key) {
    entry **link = &all->entries;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

bool store_has(const gpu *card, uint64_t key) {
    pthread_mutex_lock(&card->store->lock);
    const entry *found = *find(card->store, key);
    bool has = found && found->thing.object;
    pthread_mutex_unlock(&card->store->lock);
    return has;
}

static entry *unlink_surplus(store *all) {
    entry **oldest = NULL;
    int count = 0;
    for (entry **link = &all->entries; *link; link = &(*link)->next)
        if (!(*link)->thing.stays && count++ >= STORE_ENTRIES && (*link)->holders == 0)
            oldest = link;
    return oldest ? unlink_entry(oldest) : NULL;
}

/* An entry without an object is the caller's to make. NULL when out of memory. */
static entry *claim(store *all, uint64_t key) {
    pthread_mutex_lock(&all->lock);
    entry **link;
    while (*(link = find(all, key)) && !(*link)->thing.object)
        pthread_cond_wait(&all->made, &all->lock);
    entry *found = *link ? unlink_entry(link) : calloc(1, sizeof *found);
    if (found) {
        found->key = key;
        found->holders++;
        found->next = all->entries;
        all->entries = found;
    }
    pthread_mutex_unlock(&all->lock);
    return found;
}

static conv_status make(gpu *card, entry *claimed, const store_maker *maker, const void *subject,
                        conv_error *error) {
    store *all = card->store;
    void *object = NULL;
    conv_status status = maker->make(card, subject, &object, error);
    pthread_mutex_lock(&all->lock);
    claimed->maker = maker;
    claimed->thing.object = status == CONV_OK ? object : NULL;
    entry *unwanted =
        status == CONV_OK ? unlink_surplus(all) : unlink_entry(find(all, claimed->key));
    pthread_cond_broadcast(&all->made);
    pthread_mutex_unlock(&all->lock);
    destroy(card, unwanted);
    return status;
}

conv_status store_hold(gpu *card, uint64_t key, const store_maker *maker, const void *subject,
                       stored **held, conv_error *error) {
    entry *found = claim(card->store, key);
    if (!found)
        return OUT_OF_MEMORY(error);
    if (!found->thing.object)
        TRY(make(card, found, maker, subject, error));
    *held = &found->thing;
    return CONV_OK;
}

void store_let_go(gpu *card, stored *held) {
    if (!held)
        return;
    pthread_mutex_lock(&card->store->lock);
    ((entry *)held)->holders--;
    pthread_mutex_unlock(&card->store->lock);
}
