#include "base/errand.h"

#include <signal.h>
#include <stdlib.h>

#include "base/fork.h"

/* Under the ledger's lock. */
static struct {
    int count;
    unsigned generation;
} running;

bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

/* A driver or a compiler would crash if it were torn down under a task. */
static void await_all(void) {
    ledger_lock();
    while (running.generation == fork_generation() && running.count > 0)
        ledger_await();
    ledger_unlock();
}

static void await_all_at_exit(void) {
    atexit(await_all);
}

static void end(errand *work) {
    ledger_lock();
    work->running_in = 0;
    running.count--;
    ledger_announce();
    ledger_unlock();
}

static void *run(void *argument) {
    errand *work = argument;
    work->task(work->argument);
    end(work);
    return NULL;
}

bool errand_start(errand *work, void (*task)(void *argument), void *argument) {
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    pthread_once(&registered, await_all_at_exit);
    ledger_lock();
    bool is_free = work->running_in != fork_generation();
    if (is_free) {
        *work = (errand){task, argument, fork_generation()};
        running.count = running.generation == fork_generation() ? running.count + 1 : 1;
        running.generation = fork_generation();
    }
    ledger_unlock();
    if (!is_free)
        return false;
    pthread_t thread;
    bool started = thread_start(&thread, run, work);
    if (started)
        pthread_detach(thread);
    else
        end(work);
    return started;
}

void errand_await(errand *work) {
    ledger_lock();
    while (work->running_in == fork_generation())
        ledger_await();
    ledger_unlock();
}
