#include "io/metadata/markup.h"

#include "base/error.h"

#define SPACE " \t\r\n"

static const char *after(const char *text, const char *ending) {
    const char *found = strstr(text, ending);
    return found ? found + strlen(ending) : text + strlen(text);
}

static bool next_attribute(markup_item *item) {
    const char *name = item->next + strspn(item->next, SPACE);
    size_t size = strcspn(name, SPACE "=/<>");
    const char *quote = name + size + strspn(name + size, SPACE "=");
    const char *end = size && (*quote == '"' || *quote == '\'') ? strchr(quote + 1, *quote) : NULL;
    if (end)
        *item = (markup_item){name, quote + 1, size, (size_t)(end - quote - 1), true, end + 1};
    return end;
}

/* The next start or end tag, or NULL. */
static const char *next_tag(const char *text) {
    while ((text = strchr(text, '<')) && (text[1] == '!' || text[1] == '?'))
        text = after(text, starts_with(text, "<!--")  ? "-->"
                           : starts_with(text, "<![") ? "]]>"
                                                      : ">");
    return text;
}

static markup_item element_at(const char *tag) {
    size_t size = strcspn(tag + 1, SPACE "/<>");
    markup_item element = {.name = tag + 1, .name_size = size, .next = tag + 1 + size};
    markup_item last = element;
    while (next_attribute(&last))
        continue;
    element.value = last.next + strcspn(last.next, "<>");
    element.value += *element.value == '>';
    element.value_size = strcspn(element.value, "<");
    return element;
}

bool markup_next(markup_item *item) {
    if (item->name && next_attribute(item))
        return true;
    const char *tag = next_tag(item->next);
    while (tag && tag[1] == '/')
        tag = next_tag(tag + 1);
    if (tag)
        *item = element_at(tag);
    return tag;
}

bool markup_is(const markup_item *item, const char *names) {
    const char *colon = memchr(item->name, ':', item->name_size);
    size_t prefix = colon ? (size_t)(colon + 1 - item->name) : 0;
    for (size_t size; (size = strcspn(names, " ")); names += size + (names[size] == ' ')) {
        size_t skipped = memchr(names, ':', size) ? 0 : prefix;
        size_t compared = names[size - 1] == ':' ? prefix : item->name_size - skipped;
        if (compared == size && memcmp(item->name + skipped, names, size) == 0)
            return true;
    }
    return false;
}

bool markup_find(markup_item *item, const char *names) {
    while (markup_next(item))
        if (markup_is(item, names))
            return true;
    return false;
}

const char *markup_attribute(markup_item element, const char *name) {
    while (next_attribute(&element))
        if (markup_is(&element, name))
            return element.value;
    return "";
}

/* Just past the element's end tag. */
static const char *element_end(const markup_item *element) {
    const char *text = element->name - 1;
    for (int64_t depth = 0; (text = next_tag(text));) {
        bool ends = text[1] == '/';
        text = ends ? after(text, ">") : element_at(text).value;
        depth += ends ? -1 : text[-1] == '>' && text[-2] == '/' ? 0 : 1;
        if (depth == 0)
            return text;
    }
    return element->name + strlen(element->name);
}

static conv_status copy_edited(const blob *xml, markup_editor *edit, void *user, blob *edited,
                               conv_error *error) {
    const char *start = blob_text(xml), *copied = start;
    for (markup_item item = {.next = start}; markup_next(&item);) {
        char text[MARKUP_CHANGE_BYTES] = "";
        markup_change change = edit(user, &item, text);
        const char *cut = change == MARKUP_SET_VALUE ? item.value : item.name - !item.is_attribute;
        if (change == MARKUP_KEEP || cut < copied)
            continue;
        TRY(blob_append(edited, copied, (size_t)(cut - copied), error));
        TRY(blob_append(edited, text, strlen(text), error));
        if (change == MARKUP_REPLACE && !item.is_attribute)
            item = (markup_item){.next = element_end(&item)};
        copied = change == MARKUP_SET_VALUE ? item.value + item.value_size : item.next;
    }
    return blob_append(edited, copied, xml->size - (size_t)(copied - start), error);
}

conv_status markup_edit(blob *xml, markup_editor *edit, void *user, conv_error *error) {
    blob edited = {0};
    conv_status status = copy_edited(xml, edit, user, &edited, error);
    blob_release(status == CONV_OK ? xml : &edited);
    if (status == CONV_OK)
        *xml = edited;
    return status;
}
