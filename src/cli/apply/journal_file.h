/* A journal's records and locks on the disk. Functions leave a failure's cause in errno. */
#ifndef CONV_CLI_APPLY_JOURNAL_FILE_H
#define CONV_CLI_APPLY_JOURNAL_FILE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum record_state { RECORD_PLANNED, RECORD_STARTED, RECORD_REPLACED } record_state;

/* Stored as it is, at a multiple of its size, so that no crash leaves half of one. The name
 * follows.
 */
typedef struct record_header {
    uint64_t state, checksum;
    uint64_t recipe;     /* as in the settings */
    uint64_t name_bytes; /* with the zeros that pad it */
} record_header;

typedef struct journal_record {
    record_header header;
    const char *name;
    int64_t offset;
} journal_record;

typedef struct journal_file {
    int descriptor;
    int64_t size;
    char *contents;
    journal_record *records; /* as last read: the newest for each name, sorted by name */
    int count;
} journal_file;

/* Opens or creates it, waits for its turn, and reads it. Close it after a failure too. */
bool journal_file_open(const char *path, journal_file *file);

/* Also gives up its locks. */
void journal_file_close(journal_file *file);

/* Only the process whose turn it is reads, appends or deletes. Taking a turn reads the file. */
bool journal_file_take_turn(journal_file *file);
void journal_file_end_turn(const journal_file *file);

/* NULL if there is none. */
const journal_record *journal_file_find(const journal_file *file, const char *name);

/* Sets the record's offset, and locks it. */
bool journal_file_append(journal_file *file, journal_record *record);

/* Rewrites the header of a record that this process appended. */
bool journal_file_update(const journal_file *file, const journal_record *record);

/* Whether another process has appended that record, or for NULL any record, and is alive. */
bool journal_file_is_locked(const journal_file *file, const journal_record *record);

#endif
