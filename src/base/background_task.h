/* Work on a thread of its own, off the caller's path. It starts as zeros. */
#ifndef CONV_BASE_BACKGROUND_TASK_H
#define CONV_BASE_BACKGROUND_TASK_H

#include <stdbool.h>

typedef struct background_task {
    void (*task)(void *argument);
    void *argument;
    unsigned running_in; /* a fork_generation(), or 0 */
} background_task;

/* False, and nothing happens, if its last task is still running or no thread can start. The process
 * waits for the task before it exits. */
bool background_task_start(background_task *work, void (*task)(void *argument), void *argument);

void background_task_wait(background_task *work);

/* Returns whether the task has ended. */
bool background_task_wait_for(background_task *work, double most_ms);

#endif
