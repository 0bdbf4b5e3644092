/* What pthreads leave to the system. On Windows, the compiler's own library supplies them. */
#ifndef CONV_OS_THREAD_H
#define CONV_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* pthread_create() for a thread that takes none of the program's signals. */
bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

/* atexit() for a handler that waits for threads. It is never called on a system that ends them
 * before it calls a library's handlers. */
void thread_await_at_exit(void (*handler)(void));

/* pthread_atfork(), on a system that forks. */
void thread_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif
