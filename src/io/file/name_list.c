#include "io/file/name_list.h"

#include "io/reader.h"

#define UTF8_MARK "\xef\xbb\xbf"

static conv_status read_text(const char *path, blob *text, conv_error *error) {
    source *in;
    TRY(source_open(path, &in, error));
    int64_t size = source_size(in);
    conv_status status = blob_set(text, NULL, (size_t)size + 1, error);
    if (status == CONV_OK)
        status = source_read(in, text->data, size, error);
    source_close(in);
    if (status == CONV_OK && size >= 2 && memcmp(text->data, "\xff\xfe", 2) == 0)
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
