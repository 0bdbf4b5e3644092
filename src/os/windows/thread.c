#include "os/thread.h"

bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument) {
    return pthread_create(thread, NULL, body, argument) == 0;
}

void thread_await_at_exit(void (*handler)(void)) {
    (void)handler;
}

void thread_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}
