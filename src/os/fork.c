#include "os/fork.h"

#include "os/thread.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned generation = 1;

unsigned fork_generation(void) {
    return generation;
}

void global_lock(void) {
    pthread_mutex_lock(&mutex);
}

void global_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

void global_wait(void) {
    pthread_cond_wait(&changed, &mutex);
}

void global_wait_for(double most_ms) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    long long nanoseconds = end.tv_nsec + (long long)(most_ms * 1e6);
    end.tv_sec += (time_t)(nanoseconds / 1000000000);
    end.tv_nsec = (long)(nanoseconds % 1000000000);
    pthread_cond_timedwait(&changed, &mutex, &end);
}

void global_notify(void) {
    pthread_cond_broadcast(&changed);
}

static void begin_child(void) {
    generation++;
    pthread_cond_init(&changed, NULL);
    global_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    thread_watch_forks(global_lock, global_unlock, begin_child);
}
