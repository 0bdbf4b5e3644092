#include "io/frames.h"

#include <ctype.h>

const image_format *frames_identify(source *in) {
    uint8_t start[FORMAT_SIGNATURE_BYTES] = {0};
    source_read_some(in, start, sizeof start);
    return format_by_signature(start);
}

bool frames_find_next(source *in, int64_t end, const image_format *format) {
    source_seek(in, end);
    int first;
    do
        first = source_byte(in);
    while (isspace(first));
    if (first < 0)
        return false;
    source_seek(in, source_position(in) - 1);
    source_start_frame(in);
    const image_format *next = frames_identify(in);
    return next && next->decoder == format->decoder;
}

bool frames_is_preview(const image_page *first, const image_page *second) {
    return metadata_find(&first->metadata, BLOCK_EXIF, 0) &&
           !metadata_find(&second->metadata, BLOCK_EXIF, 0) &&
           second->shape.width * second->shape.height < first->shape.width * first->shape.height;
}
