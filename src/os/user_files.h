/* The files that the library keeps for its user. A child process inherits none of them. */
#ifndef CONV_OS_USER_FILES_H
#define CONV_OS_USER_FILES_H

#include <stdint.h>
#include <stdio.h>

#include "os/path.h"

/* Where the system wants this user's caches. */
bool user_cache_folder(char folder[LONGEST_PATH]);

/* A folder for the user alone. Does nothing if it cannot. */
void user_folder_create(const char *path);

/* Calls `visit` with each name in the folder. */
void user_folder_list(const char *path, void (*visit)(const char *name, void *argument),
                      void *argument);

/* To read, or NULL, as also for a file that another user has put there. */
FILE *user_file_open(const char *path, int64_t *size);

/* A new file to write, or NULL. Fills in the XXXXXX that ends the path. */
FILE *user_file_create(char *path);

/* When it was last written or touched, in seconds, or -1. */
int64_t user_file_time(const char *path);
void user_file_touch(const char *path);

/* Replaces whatever has the new name, in one step. */
bool user_file_rename(const char *path, const char *new_path);
void user_file_remove(const char *path);

#endif
