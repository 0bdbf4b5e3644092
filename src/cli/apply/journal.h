/* What lets a batch replace its inputs exactly once, however often it is interrupted and run again.
 *
 * The output folder has a journal for as long as a batch is unfinished. It has a record for each
 * file, which passes through three states:
 *
 *     planned                       before any file is touched
 *     started, with its checksum    on the disk before the file's job begins
 *     replaced, with the new one    after the job
 *
 * A job replaces its file by one rename. So a started file is done if its checksum has changed, and
 * a replaced one if it has not; otherwise someone has restored it, or put a new picture there.
 *
 * Processes that share a folder share its journal. Each appends records of its own, which outdate
 * earlier ones for the same files, and locks them while it lives. The last to leave deletes the
 * journal, if no file is left to do. */
#ifndef CONV_CLI_APPLY_JOURNAL_H
#define CONV_CLI_APPLY_JOURNAL_H

#include "cli/apply/job_list.h"

typedef struct batch_journal batch_journal;

/* Sets `is_done` for the jobs in place that an unfinished batch has done. Refuses a file that
 * another process is at, or that such a batch gave another filter. Close it after a failure too. */
conv_status journal_open(const job_list *list, const settings *request, bool *is_done,
                         batch_journal **opened, conv_error *error);

/* These go round every job, from any thread. They pass over one that is not in place. */
conv_status journal_begin_job(batch_journal *journal, int index, conv_error *error);
void journal_end_job(batch_journal *journal, int index, conv_status outcome);

/* After a failure the journal stays, unless nothing was replaced. A note says when it does. */
void journal_close(batch_journal *journal, conv_status outcome);

#endif
