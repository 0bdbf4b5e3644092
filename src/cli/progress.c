#include "cli/progress.h"

#include <inttypes.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/messages.h"
#include "os/clock.h"

#define ERASE_LINE "\r\033[K"

enum { FIRST_DRAW_MS = 250, REDRAW_MS = 100, BAR_CELLS = 24, USUAL_COLUMNS = 80 };

void progress_start(progress *bar, int64_t file_count) {
    double now = clock_ms();
    *bar = (progress){.is_wanted = is_terminal(stderr),
                      .file_count = file_count,
                      .start_ms = now,
                      .next_draw_ms = now + FIRST_DRAW_MS};
    pthread_mutex_init(&bar->lock, NULL);
}

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

static void draw(const progress *bar, double seconds) {
    double share = fmin(bar->files_done / (double)bar->file_count, 1);
    int64_t left = llround(seconds * (1 - share) / share);
    char cells[BAR_CELLS + 1] = "", files[64] = "", line[256];
    for (int i = 0; i < BAR_CELLS; i++)
        cells[i] = i < (int)(share * BAR_CELLS) ? '#' : '-';
    if (bar->file_count > 1)
        snprintf(files, sizeof files, "  %" PRId64 "/%" PRId64 " files", (int64_t)bar->files_done,
                 bar->file_count);
    snprintf(line, sizeof line, "[%s] %3d%%%s  %.1f Mpixel/s  %" PRId64 ":%02d left", cells,
             (int)(100 * share), files, bar->pixels_done / 1e6 / seconds, left / 60,
             (int)(left % 60));
    if (bar->is_endless)
        snprintf(line, sizeof line, "%.0f Mpixel  %.1f Mpixel/s", bar->pixels_done / 1e6,
                 bar->pixels_done / 1e6 / seconds);
    /* A line that wrapped could not be erased. */
    fprintf(stderr, ERASE_LINE "%.*s", terminal_columns() - 1, line);
    fflush(stderr);
}

void progress_advance(progress *bar, double files, double pixels) {
    if (!bar->is_wanted)
        return;
    pthread_mutex_lock(&bar->lock);
    bar->files_done += files;
    bar->pixels_done += pixels;
    double now = clock_ms();
    if (now >= bar->next_draw_ms && bar->files_done > 0) {
        draw(bar, (now - bar->start_ms) / 1e3);
        bar->is_drawn = true;
        bar->next_draw_ms = now + REDRAW_MS;
    }
    pthread_mutex_unlock(&bar->lock);
}

void progress_lose_sight_of_end(progress *bar) {
    pthread_mutex_lock(&bar->lock);
    bar->is_endless = bar->file_count == 1;
    pthread_mutex_unlock(&bar->lock);
}

void progress_pause(progress *bar) {
    pthread_mutex_lock(&bar->lock);
    if (bar->is_drawn) {
        fputs(ERASE_LINE, stderr);
        fflush(stderr);
    }
    bar->is_drawn = false;
}

void progress_resume(progress *bar) {
    pthread_mutex_unlock(&bar->lock);
}

void progress_end(progress *bar) {
    progress_pause(bar);
    progress_resume(bar);
    pthread_mutex_destroy(&bar->lock);
}
