#include "cli/signals.h"

#include <signal.h>
#include <stddef.h>

#include "base/numbers.h"
#include "io/file/atomic_file.h"

static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};

/* Dying of the signal itself tells a shell to stop its loop too. */
static void clean_up_and_die(int number) {
    atomic_file_abandon_all();
    signal(number, SIG_DFL);
    raise(number);
}

void signals_protect_outputs(void) {
    struct sigaction action = {.sa_handler = clean_up_and_die}, inherited;
    sigfillset(&action.sa_mask);
    for (int i = 0; i < COUNT_OF(fatal); i++)
        if (sigaction(fatal[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void signals_ignore_interrupts(void) {
    for (int i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], SIG_IGN);
}
