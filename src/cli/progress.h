/* A progress bar on standard error, when that is a terminal and the work takes a while. Any thread
 * may call these. */
#ifndef CONV_CLI_PROGRESS_H
#define CONV_CLI_PROGRESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    pthread_mutex_t lock;
    bool is_wanted, is_drawn, is_endless;
    int64_t file_count;
    double files_done, pixels_done;
    double start_ms, next_draw_ms;
} progress;

void progress_start(progress *bar, int64_t file_count);
void progress_end(progress *bar);

/* `files` may be a part of one. */
void progress_advance(progress *bar, double files, double pixels);

/* For frames, which nobody has counted. A lone file's bar then shows only the speed. */
void progress_lose_sight_of_end(progress *bar);

/* Erases the bar and keeps it away, so that a message can take its place. */
void progress_pause(progress *bar);
void progress_resume(progress *bar);

#endif
