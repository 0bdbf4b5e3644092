#include "base/once.h"

#include "base/fork.h"

bool once_begin(once *work) {
    if (work->done)
        return false;
    ledger_lock();
    while (!work->done && work->begun_in == fork_generation())
        ledger_await();
    bool is_ours = !work->done;
    if (is_ours)
        work->begun_in = fork_generation();
    ledger_unlock();
    return is_ours;
}

void once_finish(once *work) {
    ledger_lock();
    work->done = true;
    ledger_announce();
    ledger_unlock();
}
