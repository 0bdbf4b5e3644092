#include "base/once.h"

#include "os/fork.h"

bool once_begin(once *work) {
    if (work->done)
        return false;
    global_lock();
    while (!work->done && work->begun_in == fork_generation())
        global_wait();
    bool is_ours = !work->done;
    if (is_ours)
        work->begun_in = fork_generation();
    global_unlock();
    return is_ours;
}

void once_finish(once *work) {
    global_lock();
    work->done = true;
    global_notify();
    global_unlock();
}
