#include "io/file/name_list.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "io/reader.h"

#define UTF8_MARK "\xef\xbb\xbf"

enum { LARGEST_LIST_MIB = 256 };

/* Adds a zero byte. */
static conv_status read_to_end(FILE *in, blob *text, conv_error *error) {
    const int64_t largest = LARGEST_LIST_MIB * MIB;
    int64_t size = 0, room = 0;
    while (size == room) {
        if (size > largest)
            return BAD_FILE(error, "the list is longer than the limit of %d MiB; split it",
                            LARGEST_LIST_MIB);
        room = min64(2 * room + 64 * KIB, largest + 1);
        uint8_t *data = realloc(text->data, (size_t)room);
        if (!data)
            return OUT_OF_MEMORY(error);
        text->data = data;
        size += (int64_t)fread(data + size, 1, (size_t)(room - size), in);
    }
    text->data[size] = '\0';
    text->size = (size_t)size + 1;
    return ferror(in) ? BAD_FILE(error, "cannot read: %s", strerror(errno)) : CONV_OK;
}

static conv_status read_text(const char *path, blob *text, conv_error *error) {
    FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!in)
        return BAD_FILE(error, "cannot open: %s", strerror(errno));
    conv_status status = read_to_end(in, text, error);
    if (in != stdin)
        fclose(in);
    if (status == CONV_OK && strncmp((const char *)text->data, "\xff\xfe", 2) == 0)
        return BAD_FILE(error, "the list is in UTF-16; save it as UTF-8");
    return status;
}

conv_status name_list_read(const char *path, name_list *names, conv_error *error) {
    *names = (name_list){0};
    conv_status status = read_text(path, &names->text, error);
    if (status != CONV_OK) {
        error_prefix(error, "%s", reader_name(path));
        return status;
    }
    char *text = (char *)names->text.data;
    if (strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0)
        names->position = strlen(UTF8_MARK);
    bool has_lines = strlen(text) + 1 == names->text.size;
    while (has_lines && (text = strpbrk(text, "\r\n")))
        *text++ = '\0';
    return CONV_OK;
}

void name_list_release(name_list *names) {
    blob_release(&names->text);
}

const char *name_list_next(name_list *names) {
    while (names->position < names->text.size) {
        const char *name = (const char *)names->text.data + names->position;
        names->position += strlen(name) + 1;
        if (name[strspn(name, " \t")])
            return name;
    }
    return NULL;
}
