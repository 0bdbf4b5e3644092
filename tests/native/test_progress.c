/* test_progress BACKEND: a long run of any kind tells its progress, and ends when it is told to. */
#include <pthread.h>

#include "check.h"
#include "fixtures.h"

enum { SIDE = 3000, CALLS = 2 };

typedef struct watcher {
    pthread_t caller;
    int calls;
    double done;
} watcher;

static conv_status note_progress(void *user, const conv_progress *progress, conv_error *error) {
    watcher *seen = user;
    CHECK(pthread_equal(pthread_self(), seen->caller));
    CHECK(progress->done >= seen->done && progress->done <= 1 && seen->calls < CALLS);
    seen->done = progress->done;
    if (++seen->calls < CALLS)
        return CONV_OK;
    snprintf(error->message, sizeof error->message, "enough");
    return CONV_ERROR_DATA;
}

static conv_status move_nothing(void *user, int64_t y, const conv_image *rows, conv_error *error) {
    (void)user, (void)y, (void)error;
    memset(rows->data, 0, (size_t)(rows->height * rows->stride));
    return CONV_OK;
}

static void cancel(conv_context *context, const char *text, conv_algorithm algorithm,
                   conv_verify verify, bool is_streamed) {
    static float in[SIDE * SIDE], out[SIDE * SIDE];
    watcher seen = {pthread_self(), 0, 0};
    conv_plan_options options = conv_plan_defaults();
    options.algorithm = algorithm;
    options.verify = verify;
    options.progress = note_progress;
    options.user = &seen;
    conv_filter *filter;
    conv_plan *plan;
    CHECK_OK(conv_filter_parse(text, &filter, &error));
    CHECK_OK(conv_plan_create(context, filter, &options, &plan, &error));
    conv_image from = gray_floats(in, SIDE, SIDE), to = gray_floats(out, SIDE, SIDE);
    CHECK_FAILS(is_streamed ? conv_run_rows(plan, &from, CONV_F32, move_nothing, move_nothing, NULL,
                                            NULL, &error)
                            : conv_run(plan, &from, &to, NULL, &error),
                CONV_ERROR_DATA, "enough");
    CHECK(seen.calls == CALLS);
    conv_plan_destroy(plan);
    conv_filter_destroy(filter);
}

int main(int argc, char **argv) {
    CHECK_THAT(argc == 2, "usage: test_progress BACKEND");
    conv_context *context = open_context(argv[1]);
    /* Direct sums that take a second on the fastest GPU, or minutes on a CPU. */
    const bool is_host = strcmp(argv[1], "serial") == 0 || strcmp(argv[1], "cpu") == 0;
    const char *slow = is_host ? "disk:300" : "disk:800";
    cancel(context, slow, CONV_ALGORITHM_DIRECT, CONV_VERIFY_NONE, false);
    cancel(context, slow, CONV_ALGORITHM_DIRECT, CONV_VERIFY_NONE, true);
    cancel(context, "gaussian:40", CONV_ALGORITHM_AUTO, CONV_VERIFY_ALL, false);
    if (strcmp(argv[1], "cpu") == 0) /* where one launch of a transform is long */
        cancel(context, "disk:1200", CONV_ALGORITHM_FFT, CONV_VERIFY_NONE, false);
    conv_context_destroy(context);
    return EXIT_SUCCESS;
}
