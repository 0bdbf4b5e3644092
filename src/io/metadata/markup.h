/* Edits XML where it stands, so that all the rest keeps its bytes. Nothing is validated. */
#ifndef CONV_IO_METADATA_MARKUP_H
#define CONV_IO_METADATA_MARKUP_H

#include "io/metadata/blob.h"

/* An element or an attribute. A walk starts from {.next = text}. */
typedef struct markup_item {
    const char *name, *value; /* an element's value is the text after its start tag */
    size_t name_size, value_size;
    bool is_attribute;
    const char *next;
} markup_item;

/* Goes on to the next item in the text: an element, and then each of its attributes. */
bool markup_next(markup_item *item);

/* `names` are separated by spaces. One with no prefix matches any, and one that ends in a colon
 * matches the whole prefix. */
bool markup_is(const markup_item *item, const char *names);

/* Goes on to the next item with one of those names. */
bool markup_find(markup_item *item, const char *names);

/* Where an element's attribute's value starts, or "". */
const char *markup_attribute(markup_item element, const char *name);

typedef enum markup_change { MARKUP_KEEP, MARKUP_SET_VALUE, MARKUP_REPLACE } markup_change;

enum { MARKUP_CHANGE_BYTES = 128 };

/* `text` starts empty, so MARKUP_REPLACE alone removes the item and all that is inside it. */
typedef markup_change markup_editor(void *user, const markup_item *item,
                                    char text[MARKUP_CHANGE_BYTES]);

conv_status markup_edit(blob *xml, markup_editor *edit, void *user, conv_error *error);

#endif
