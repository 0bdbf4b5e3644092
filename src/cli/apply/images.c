#include "cli/apply/images.h"

#include <stdio.h>
#include <strings.h>

void images_name(const image_entry *image, omissions *list) {
    if (*image->name)
        omissions_add(list, "image %d (%s)", image->number, image->name);
    else
        omissions_add(list, "image %d", image->number);
}

/* "SCI" is short for "SCI,2". */
static bool answers_to(const image_entry *image, const char *wanted) {
    char number[16];
    snprintf(number, sizeof number, "%d", image->number);
    size_t length = strlen(wanted);
    return strcmp(wanted, number) == 0 ||
           (length > 0 && strncasecmp(wanted, image->name, length) == 0 &&
            (image->name[length] == '\0' || image->name[length] == ','));
}

static conv_status find_wanted(image_choice *choice, const char *wanted, conv_error *error) {
    omissions all = {""}, matching = {""};
    int matches = 0;
    for (int i = 0; i < choice->count; i++) {
        images_name(&choice->images[i], &all);
        if (!answers_to(&choice->images[i], wanted))
            continue;
        images_name(&choice->images[i], &matching);
        choice->only = i;
        matches++;
    }
    if (matches == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "--image %s names none of its images: %s", wanted,
                    all.text);
    if (matches > 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--image %s names several images; give the number of one: %s", wanted,
                    matching.text);
    return CONV_OK;
}

conv_status images_choose(const image_reader *reader, const char *wanted,
                          const image_format *format, image_choice *choice, conv_error *error) {
    *choice = (image_choice){.only = -1, .format = format};
    choice->count = reader_images(reader, &choice->images);
    if (wanted && reader_format(reader)->holds & HOLDS_IMAGES)
        return find_wanted(choice, wanted, error);
    for (int i = choice->count - 1; i >= 0 && !(format->holds & HOLDS_PAGES); i--)
        if (choice->images[i].role == ROLE_MEASUREMENT)
            choice->only = i;
    return CONV_OK;
}

static bool is_filtered(const image_choice *choice, int image) {
    return choice->only < 0 ? choice->images[image].role == ROLE_MEASUREMENT
                            : image == choice->only;
}

image_fate images_fate(const image_choice *choice, int image) {
    const image_entry *entry = &choice->images[image];
    if (is_filtered(choice, image))
        return FATE_FILTERED;
    if (!(choice->format->holds & HOLDS_IMAGES))
        return FATE_LEFT_OUT;
    if (!is_filtered(choice, entry->subject))
        return FATE_COPIED;
    if (entry->role == ROLE_FLAGS)
        return FATE_CUT;
    return choice->propagates_noise ? FATE_PROPAGATED : FATE_LEFT_OUT;
}

int images_first_filtered(const image_choice *choice) {
    int image = 0;
    while (image + 1 < choice->count && !is_filtered(choice, image))
        image++;
    return image;
}

bool images_become_pages(const image_choice *choice) {
    int filtered = 0;
    for (int i = 0; i < choice->count; i++)
        filtered += is_filtered(choice, i);
    return filtered > 1 && !(choice->format->holds & HOLDS_IMAGES);
}

int images_count_measurements(const image_reader *reader, int before) {
    const image_entry *images;
    int count = reader_images(reader, &images), found = 0;
    for (int i = 0; i < count && i < before; i++)
        found += images[i].role == ROLE_MEASUREMENT;
    return found;
}

int images_find_measurement(const image_reader *reader, int place) {
    const image_entry *images;
    int count = reader_images(reader, &images), image = 0;
    while (image + 1 < count && (images[image].role != ROLE_MEASUREMENT || place-- > 0))
        image++;
    return image;
}
