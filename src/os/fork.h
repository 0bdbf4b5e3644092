/* Surviving fork(), which copies locks and flags but not the threads that hold them. */
#ifndef CONV_OS_FORK_H
#define CONV_OS_FORK_H

/* Never 0, and greater in a child than it was in its parent. State that threads or a driver own
 * records this, and is abandoned when it differs. */
unsigned fork_generation(void);

/* One lock for the whole process's brief bookkeeping. fork() takes it, so what it guards is whole
 * in the child. Hold it for moments, and call nothing that waits. */
void global_lock(void);
void global_unlock(void);

/* Gives up the lock until some thread calls global_notify(). */
void global_wait(void);
void global_wait_for(double most_ms);
void global_notify(void);

#endif
