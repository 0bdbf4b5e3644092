#include "cli/apply/journal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "cli/apply/journal_file.h"
#include "cli/apply/paths.h"
#include "cli/messages.h"

#define JOURNAL_NAME ".conv-journal"

struct batch_journal {
    const job_list *list;
    char path[PATH_MAX];
    char folder[PATH_MAX]; /* with no link in it */
    journal_file file;     /* is open only if the batch needs it */
    /* For each job, and named only for one in place. The name is the file's path with no link in
     * it, from the folder if it lies there, so that the folder may move. */
    journal_record *records;
};

static conv_status cannot_keep(const batch_journal *journal, conv_error *error) {
    return FAIL(
        error, CONV_ERROR_DATA,
        "%s: cannot keep the list of the files that are replaced: %s; choose another output folder",
        journal->path, strerror(errno));
}

static conv_status cannot_read(const char *path, conv_error *error) {
    return FAIL(error, CONV_ERROR_DATA, "%s: cannot read: %s", path, strerror(errno));
}

static conv_status take_checksum(const char *path, uint64_t *checksum, conv_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return cannot_read(path, error);
    char block[32 * KIB];
    *checksum = 0;
    while (!feof(file) && !ferror(file))
        *checksum = hash_bytes(*checksum, block, fread(block, 1, sizeof block, file));
    conv_status status = ferror(file) ? cannot_read(path, error) : CONV_OK;
    fclose(file);
    return status;
}

/* ---- Before the batch ---- */

static conv_status name_record(batch_journal *journal, int index, conv_error *error) {
    char real[PATH_MAX];
    const char *input = journal->list->jobs[index].input;
    if (!realpath(input, real))
        return cannot_read(input, error);
    size_t length = strlen(journal->folder);
    bool is_inside = strncmp(real, journal->folder, length) == 0 && real[length] == '/';
    journal->records[index].name = strdup(is_inside ? real + length + 1 : real);
    return journal->records[index].name ? CONV_OK : OUT_OF_MEMORY(error);
}

/* Takes over what an earlier record says of the job's file. */
static conv_status resume_record(batch_journal *journal, int index, const journal_record *earlier,
                                 conv_error *error) {
    const char *input = journal->list->jobs[index].input;
    record_header *header = &journal->records[index].header;
    if (journal_file_is_locked(&journal->file, earlier))
        return FAIL(error, CONV_ERROR_DATA,
                    "%s is in the batch of another conv, which is still running; wait for that, or "
                    "give each process its own files",
                    input);
    if (earlier->header.state == RECORD_PLANNED)
        return CONV_OK;
    TRY(take_checksum(input, &header->checksum, error));
    bool is_unchanged = header->checksum == earlier->header.checksum;
    bool is_done = earlier->header.state == RECORD_REPLACED ? is_unchanged : !is_unchanged;
    if (!is_done)
        return CONV_OK;
    header->state = RECORD_REPLACED;
    if (earlier->header.recipe == header->recipe)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "%s was already replaced by an unfinished batch with another filter. Run that "
                "command again to finish it, or delete %s to filter every file as it is now",
                input, journal->path);
}

/* Sets `is_known` if the journal has a record of any of the files. */
static conv_status plan_records(batch_journal *journal, const settings *request, bool *is_known,
                                conv_error *error) {
    const job_list *list = journal->list;
    for (int i = 0; i < list->count; i++) {
        if (!job_is_in_place(&list->jobs[i]))
            continue;
        TRY(name_record(journal, i, error));
        journal->records[i].header.recipe = request->recipe;
        const journal_record *earlier = journal_file_find(&journal->file, journal->records[i].name);
        if (earlier)
            TRY(resume_record(journal, i, earlier, error));
        *is_known |= earlier != NULL;
    }
    return CONV_OK;
}

static conv_status refuse_skipping(const file_job *file, conv_error *error) {
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "%s is its own output, and no unfinished batch names it, so --skip-existing cannot "
                "tell whether it was filtered. If it was, nothing is left to do; if not, leave out "
                "--skip-existing, since a batch in place resumes by itself",
                file->input);
}

static conv_status start(batch_journal *journal, const settings *request, bool *is_done,
                         conv_error *error) {
    const job_list *list = journal->list;
    const file_job *first = list->jobs;
    while (first < list->jobs + list->count && !job_is_in_place(first))
        first++;
    if (first == list->jobs + list->count)
        return CONV_OK;
    bool is_known = false;
    if (list->folder) {
        snprintf(journal->path, sizeof journal->path, "%s%s" JOURNAL_NAME, list->folder,
                 path_joint(list->folder));
        if (!realpath(list->folder, journal->folder) ||
            !journal_file_open(journal->path, &journal->file))
            return cannot_keep(journal, error);
        TRY(plan_records(journal, request, &is_known, error));
    }
    if (request->skip_existing && !is_known)
        return refuse_skipping(first, error);
    for (int i = 0; i < list->count; i++) {
        if (journal->records[i].name && !journal_file_append(&journal->file, &journal->records[i]))
            return cannot_keep(journal, error);
        is_done[i] = journal->records[i].header.state == RECORD_REPLACED;
    }
    journal_file_end_turn(&journal->file);
    return CONV_OK;
}

conv_status journal_open(const job_list *list, const settings *request, bool *is_done,
                         batch_journal **opened, conv_error *error) {
    batch_journal *journal = *opened = calloc(1, sizeof *journal);
    if (!journal)
        return OUT_OF_MEMORY(error);
    journal->list = list;
    journal->file.descriptor = -1;
    journal->records = calloc((size_t)list->count, sizeof *journal->records);
    return journal->records ? start(journal, request, is_done, error) : OUT_OF_MEMORY(error);
}

/* ---- Each job ---- */

conv_status journal_begin_job(batch_journal *journal, int index, conv_error *error) {
    journal_record *record = &journal->records[index];
    if (!record->name)
        return CONV_OK;
    TRY(take_checksum(journal->list->jobs[index].input, &record->header.checksum, error));
    record->header.state = RECORD_STARTED;
    if (!journal_file_update(&journal->file, record) ||
        (fsync(journal->file.descriptor) != 0 && errno != EINVAL && errno != ENOTSUP))
        return cannot_keep(journal, error);
    return CONV_OK;
}

/* If this fails, the record stays as started, which tells enough. */
void journal_end_job(batch_journal *journal, int index, conv_status outcome) {
    journal_record *record = &journal->records[index];
    uint64_t checksum;
    if (!record->name ||
        take_checksum(journal->list->jobs[index].input, &checksum, NULL) != CONV_OK)
        return;
    bool is_replaced = outcome == CONV_OK || checksum != record->header.checksum;
    record->header.state = is_replaced ? RECORD_REPLACED : RECORD_PLANNED;
    record->header.checksum = checksum;
    journal_file_update(&journal->file, record);
}

/* ---- After the batch ---- */

static bool file_exists(const batch_journal *journal, const char *name) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", *name == '/' ? "" : journal->folder, name);
    return access(path, F_OK) == 0 || errno != ENOENT;
}

static void delete_if_finished(const batch_journal *journal, conv_status outcome) {
    const journal_file *file = &journal->file;
    bool is_begun = false, is_unfinished = outcome != CONV_OK;
    for (const journal_record *each = file->records; each < file->records + file->count; each++) {
        is_begun |= each->header.state != RECORD_PLANNED;
        is_unfinished |= each->header.state != RECORD_REPLACED && file_exists(journal, each->name);
    }
    if (journal_file_is_locked(file, NULL))
        return;
    if (!is_begun || !is_unfinished)
        unlink(journal->path);
    else
        print_note("%s records an unfinished batch, whose command will filter only the files that "
                   "are left",
                   journal->path);
}

void journal_close(batch_journal *journal, conv_status outcome) {
    if (!journal)
        return;
    if (journal->file.descriptor >= 0 && journal_file_take_turn(&journal->file))
        delete_if_finished(journal, outcome);
    journal_file_close(&journal->file);
    for (int i = 0; journal->records && i < journal->list->count; i++)
        free((void *)journal->records[i].name);
    free(journal->records);
    free(journal);
}
