#include "io/frames.h"

#include <ctype.h>

#include "base/numbers.h"

const image_format *frames_identify(source *in) {
    uint8_t start[FORMAT_SIGNATURE_BYTES] = {0};
    source_read_some(in, start, sizeof start);
    return format_by_signature(start);
}

/* Phones append a video, perhaps after a short header. Many cameras append padding or a few notes.
 */
static void name_trailer(decoder *in) {
    enum { MOST_READ = 16 * KIB, LONGEST_NOTES = 2 * KIB };
    uint8_t start[MOST_READ];
    source_seek(in->source, 0);
    int64_t size = source_read_some(in->source, start, sizeof start), substance = 0;
    for (int64_t i = 0; i < size; i++)
        substance += start[i] != 0 && start[i] != UINT8_MAX;
    if (memmem(start, (size_t)size, "ftyp", 4))
        omissions_add(&in->left_out, "a video");
    else if (memmem(start, (size_t)size, "\xff\xd8\xff", 3) || substance > LONGEST_NOTES)
        omissions_add(&in->left_out, "data that follow the picture");
}

bool frames_find_next(decoder *in, const image_format *format) {
    if (!in->end)
        return false;
    source_seek(in->source, in->end);
    int first;
    do
        first = source_byte(in->source);
    while (isspace(first));
    if (first < 0)
        return false;
    source_seek(in->source, source_position(in->source) - 1);
    source_start_frame(in->source);
    const image_format *next = frames_identify(in->source);
    if (next && next->decoder == format->decoder)
        return true;
    if (format == format_by_extension("tif")) /* what follows the pages is overviews and the like */
        return false;
    if (next)
        omissions_add(&in->left_out, "an appended %s picture", next->name);
    else
        name_trailer(in);
    return false;
}

bool frames_is_preview(const image_page *first, const image_page *second) {
    return metadata_find(&first->metadata, BLOCK_EXIF, 0) &&
           !metadata_find(&second->metadata, BLOCK_EXIF, 0) &&
           second->shape.width * second->shape.height < first->shape.width * first->shape.height;
}
