#include "cli/apply/means.h"

#include "cli/messages.h"

typedef struct mean_run {
    const open_job *job;
    const volume *run;
} mean_run;

static conv_status read_rows(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                             conv_error *error) {
    const volume *run = ((const mean_run *)user)->run;
    return run->read(run->user, item, z, y, rows, error);
}

/* Tabs part the results, and in a batch the file's name, which comes last. */
static conv_status print_line(void *user, int64_t item, int64_t z, int64_t y,
                              const conv_image *means, conv_error *error) {
    (void)item, (void)z, (void)y, (void)error;
    const open_job *job = ((const mean_run *)user)->job;
    progress_pause(job->setting->bar);
    for (int i = 0; i < means->channels; i++) {
        double mean = ((const double *)means->data)[i];
        printf("%s%.12g", i ? "\t" : "", isnan(mean) ? fabs(mean) : mean);
    }
    if (!job->setting->is_only_job) {
        putchar('\t');
        print_text(stdout, job->file->input);
    }
    putchar('\n');
    fflush(stdout);
    progress_resume(job->setting->bar);
    return CONV_OK;
}

conv_status means_run(const open_job *job, const volume *run, conv_report *report,
                      conv_error *error) {
    volume work = *run;
    work.out = (conv_array){.size = sizeof work.out,
                            .type = CONV_F64,
                            .items = run->in.items,
                            .depth = 1,
                            .height = 1,
                            .width = 1,
                            .channels = job->executor->operation->results};
    work.read = read_rows;
    work.write = print_line;
    work.user = &(mean_run){job, run};
    TRY(executor_run(job->executor, &work, report, error));
    run->advance(run->user, 1);
    return CONV_OK;
}
