/* Every task runs once, on no more threads than the pool has, whoever calls and however deeply. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/pool.h"
#include "check.h"

enum { THREADS = 4, CALLERS = 3, ROUNDS = 200, OUTER = 5, INNER = 7 };

static thread_pool *pool;
static atomic_int threads_seen;

static void count_run(void *counts, int index) {
    static _Thread_local bool is_counted;
    threads_seen += !is_counted;
    is_counted = true;
    ((int *)counts)[index]++;
}

static void run_inner(void *counts, int index) {
    pool_run(pool, INNER, count_run, ((int(*)[INNER])counts)[index]);
}

static void *call_repeatedly(void *unused) {
    int counts[OUTER][INNER] = {{0}};
    for (int round = 1; round <= ROUNDS; round++) {
        pool_run(pool, OUTER, run_inner, counts);
        for (int k = 0; k < OUTER * INNER; k++)
            CHECK(counts[k / INNER][k % INNER] == round);
    }
    return unused;
}

/* Returns only if all the pool's threads are in here at once. */
static void meet(void *barrier, int index) {
    (void)index;
    pthread_barrier_wait(barrier);
}

int main(void) {
    pool = pool_create(THREADS);
    CHECK(pool);
    pthread_t callers[CALLERS];
    for (int k = 0; k < CALLERS; k++)
        CHECK(pthread_create(&callers[k], NULL, call_repeatedly, NULL) == 0);
    for (int k = 0; k < CALLERS; k++)
        pthread_join(callers[k], NULL);
    CHECK(threads_seen <= CALLERS + THREADS - 1);

    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int round = 0; round < ROUNDS; round++)
        pool_run(pool, THREADS, meet, &barrier);
    pthread_barrier_destroy(&barrier);
    pool_destroy(pool);
    return EXIT_SUCCESS;
}
