/* Surviving fork(), which copies locks and flags but not the threads that hold them. */
#ifndef CONV_BASE_FORK_H
#define CONV_BASE_FORK_H

/* Never 0, and greater in a child than it was in its parent. State that threads or a driver own
 * records this, and is abandoned when it differs. */
unsigned fork_generation(void);

/* One lock for the whole process's brief bookkeeping. fork() takes it, so what it guards is whole
 * in the child. Hold it for moments, and call nothing that waits. */
void ledger_lock(void);
void ledger_unlock(void);

/* Gives up the lock until some thread calls ledger_announce(). */
void ledger_await(void);
void ledger_announce(void);

#endif
