#include "base/background_task.h"

#include "os/clock.h"
#include "os/fork.h"
#include "os/thread.h"

/* Under the global lock. */
static struct {
    int count;
    unsigned generation;
} running;

/* A driver or a compiler would crash if it were torn down under a task. */
static void await_all(void) {
    global_lock();
    while (running.generation == fork_generation() && running.count > 0)
        global_wait();
    global_unlock();
}

static void await_all_at_exit(void) {
    thread_await_at_exit(await_all);
}

static void end(background_task *work) {
    global_lock();
    work->running_in = 0;
    running.count--;
    global_notify();
    global_unlock();
}

static void *run(void *argument) {
    background_task *work = argument;
    work->task(work->argument);
    end(work);
    return NULL;
}

bool background_task_start(background_task *work, void (*task)(void *argument), void *argument) {
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    pthread_once(&registered, await_all_at_exit);
    global_lock();
    bool is_free = work->running_in != fork_generation();
    if (is_free) {
        *work = (background_task){task, argument, fork_generation()};
        running.count = running.generation == fork_generation() ? running.count + 1 : 1;
        running.generation = fork_generation();
    }
    global_unlock();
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

void background_task_wait(background_task *work) {
    global_lock();
    while (work->running_in == fork_generation())
        global_wait();
    global_unlock();
}

bool background_task_wait_for(background_task *work, double most_ms) {
    const double end = clock_ms() + most_ms;
    global_lock();
    for (double left; work->running_in == fork_generation() && (left = end - clock_ms()) > 0;)
        global_wait_for(left);
    bool has_ended = work->running_in != fork_generation();
    global_unlock();
    return has_ended;
}
