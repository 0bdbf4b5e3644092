/* Work on a thread of its own, off the caller's path. An errand starts as zeros. */
#ifndef CONV_BASE_ERRAND_H
#define CONV_BASE_ERRAND_H

#include <pthread.h>
#include <stdbool.h>

typedef struct errand {
    void (*task)(void *argument);
    void *argument;
    unsigned running_in; /* a fork_generation(), or 0 */
} errand;

/* False, and nothing happens, if its last task is still running or no thread can start. The process
 * waits for the task before it exits. */
bool errand_start(errand *work, void (*task)(void *argument), void *argument);

void errand_await(errand *work);

/* pthread_create() for a thread that takes none of the program's signals. */
bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

#endif
