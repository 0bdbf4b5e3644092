#include "base/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "os/clock.h"
#include "os/fork.h"
#include "os/thread.h"

/* About what it takes to wake a sleeping thread. */
#define SPIN_MS 0.05

enum { LOCK_TRIES = 200, WATCHED_SLEEP_NS = 20000000, NS_PER_SECOND = 1000000000 };

typedef struct job {
    struct job *older;
    pool_task *task;
    void *argument;
    int count, started, finished;
} job;

struct thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_uint changes; /* counts the signals of `changed` */
    job *newest;         /* every job that pool_run() has not returned from */
    bool closing;
    atomic_uint generation; /* of the process that the workers and jobs belong to */
    int threads, worker_count;
    pthread_t workers[];
};

/* The lock is held only for moments, so trying again beats going to sleep on it. */
static void lock(thread_pool *pool) {
    for (int tries = 0; tries < LOCK_TRIES; tries++)
        if (pthread_mutex_trylock(&pool->lock) == 0)
            return;
    pthread_mutex_lock(&pool->lock);
}

static void announce(thread_pool *pool) {
    pool->changes++;
    pthread_cond_broadcast(&pool->changed);
}

static void sleep_briefly(thread_pool *pool) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += WATCHED_SLEEP_NS;
    end.tv_sec += end.tv_nsec / NS_PER_SECOND;
    end.tv_nsec %= NS_PER_SECOND;
    pthread_cond_timedwait(&pool->changed, &pool->lock, &end);
}

/* Spins a little before it sleeps, since a small image takes less time than waking up does. */
static void await_change(thread_pool *pool, watch asked) {
    unsigned seen = pool->changes;
    pthread_mutex_unlock(&pool->lock);
    watch_goes_on(asked);
    for (double end = clock_ms() + SPIN_MS; pool->changes == seen && clock_ms() < end;)
        continue;
    lock(pool);
    if (pool->changes == seen && asked.may_go_on)
        sleep_briefly(pool);
    else if (pool->changes == seen)
        pthread_cond_wait(&pool->changed, &pool->lock);
}

/* Runs one task of the newest job that has any left, going no further back than `oldest`. */
static bool run_one(thread_pool *pool, const job *oldest) {
    job *chosen = pool->newest;
    while (chosen && chosen->started == chosen->count)
        chosen = chosen == oldest ? NULL : chosen->older;
    if (!chosen)
        return false;
    int index = chosen->started++;
    pthread_mutex_unlock(&pool->lock);
    chosen->task(chosen->argument, index);
    lock(pool);
    if (++chosen->finished == chosen->count)
        announce(pool);
    return true;
}

static void *work(void *argument) {
    thread_pool *pool = argument;
    lock(pool);
    while (!pool->closing)
        if (!run_one(pool, NULL))
            await_change(pool, (watch){0});
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A worker that cannot start only makes the work slower. */
static void start_workers(thread_pool *pool, int wanted) {
    while (pool->worker_count < wanted &&
           thread_start(&pool->workers[pool->worker_count], work, pool))
        pool->worker_count++;
}

/* A forked child has none of the threads, and their locks may be held for ever. */
static void adopt(thread_pool *pool) {
    if (pool->generation == fork_generation())
        return;
    global_lock();
    if (pool->generation != fork_generation()) {
        pthread_mutex_init(&pool->lock, NULL);
        pthread_cond_init(&pool->changed, NULL);
        pool->newest = NULL;
        pool->worker_count = 0;
        pool->generation = fork_generation();
    }
    global_unlock();
}

thread_pool *pool_create(int threads) {
    thread_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (!pool)
        return NULL;
    pool->threads = threads;
    return pool;
}

void pool_destroy(thread_pool *pool) {
    if (!pool)
        return;
    adopt(pool);
    lock(pool);
    pool->closing = true;
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

int pool_threads(const thread_pool *pool) {
    return pool ? pool->threads : 1;
}

void pool_run(thread_pool *pool, int count, pool_task *task, void *argument) {
    pool_run_watched(pool, count, task, argument, (watch){0});
}

void pool_run_watched(thread_pool *pool, int count, pool_task *task, void *argument, watch asked) {
    if (count <= 1 || !pool || pool->threads == 1) {
        for (int index = 0; index < count; index++)
            task(argument, index);
        return;
    }
    adopt(pool);
    lock(pool);
    job own = {pool->newest, task, argument, count, 0, 0};
    pool->newest = &own;
    start_workers(pool, (int)min64(count, pool->threads) - 1);
    announce(pool);
    while (own.finished < count)
        if (!run_one(pool, &own))
            await_change(pool, asked);
    job **link = &pool->newest;
    while (*link != &own)
        link = &(*link)->older;
    *link = own.older;
    pthread_mutex_unlock(&pool->lock);
}
