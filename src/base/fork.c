#include "base/fork.h"

#include <pthread.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned generation = 1;

unsigned fork_generation(void) {
    return generation;
}

void ledger_lock(void) {
    pthread_mutex_lock(&ledger);
}

void ledger_unlock(void) {
    pthread_mutex_unlock(&ledger);
}

void ledger_await(void) {
    pthread_cond_wait(&changed, &ledger);
}

void ledger_announce(void) {
    pthread_cond_broadcast(&changed);
}

static void begin_child(void) {
    generation++;
    pthread_cond_init(&changed, NULL);
    ledger_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(ledger_lock, ledger_unlock, begin_child);
}
