#include "io/formats/jpeg_markers.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "io/file/bytes.h"
#include "io/metadata/exif.h"
#include "io/metadata/ifd.h"
#include "io/metadata/iptc.h"
#include "io/metadata/markup.h"

enum { LONGEST_MARKER = 65533, MOST_PROFILE_PIECES = 255 };

/* A piece of extended XMP starts with the name of the whole, its size and the piece's offset. */
enum { NAME_BYTES = 32, EXTENSION_HEADER_BYTES = NAME_BYTES + 8 };

/* A marker's contents start with a signature, counting the string's own end. */
typedef struct marker_kind {
    int code;
    const char *signature;
    size_t size;
} marker_kind;

#define MARKER_KIND(number, signature)                                                             \
    { JPEG_APP0 + (number), signature, sizeof(signature) }
static const marker_kind exif_marker = MARKER_KIND(1, EXIF_PREFIX);
static const marker_kind xmp_marker = MARKER_KIND(1, "http://ns.adobe.com/xap/1.0/");
static const marker_kind extension_marker = MARKER_KIND(1, "http://ns.adobe.com/xmp/extension/");
static const marker_kind thermal_marker = MARKER_KIND(1, "FLIR");
static const marker_kind profile_marker = MARKER_KIND(2, "ICC_PROFILE");
static const marker_kind pictures_marker = MARKER_KIND(2, "MPF");
static const marker_kind photoshop_marker = MARKER_KIND(13, "Photoshop 3.0");
static const marker_kind comment_marker = {JPEG_COM, "", 0};

/* Where the packet's name for its extension starts, or NULL. */
static const char *extension_name(const blob *xmp) {
    markup_item item = {.next = blob_text(xmp)};
    return markup_find(&item, "HasExtendedXMP") && item.value_size == NAME_BYTES ? item.value
                                                                                 : NULL;
}

/* ---- Reading ---- */

void jpeg_keep_markers(j_decompress_ptr codec) {
    const int codes[] = {exif_marker.code, profile_marker.code, photoshop_marker.code, JPEG_COM};
    for (int i = 0; i < COUNT_OF(codes); i++)
        jpeg_save_markers(codec, codes[i], LONGEST_MARKER);
}

/* Goes on past the next marker of a kind, and gives a view of what follows its signature. */
static bool next_marker(jpeg_saved_marker_ptr *list, const marker_kind *kind, blob *view) {
    for (jpeg_saved_marker_ptr marker = *list; marker; marker = marker->next)
        if (marker->marker == kind->code && marker->data_length > kind->size &&
            memcmp(marker->data, kind->signature, kind->size ? strlen(kind->signature) + 1 : 0) ==
                0) {
            *view = (blob){marker->data + kind->size, marker->data_length - kind->size};
            *list = marker->next;
            return true;
        }
    return false;
}

static conv_status read_each(jpeg_saved_marker_ptr list, const marker_kind *kind, block_kind as,
                             image_metadata *metadata, conv_error *error) {
    for (blob view; next_marker(&list, kind, &view);)
        TRY(metadata_add(metadata, (metadata_block){.kind = as}, view.data, (int64_t)view.size,
                         error));
    return CONV_OK;
}

/* Each piece has its number and their count. Some programs write them all twice. */
static conv_status join_profile(jpeg_saved_marker_ptr list, blob *profile, conv_error *error) {
    blob pieces[MOST_PROFILE_PIECES + 1] = {0};
    int count = 0;
    for (blob view; next_marker(&list, &profile_marker, &view);)
        if (view.size > 2 && !pieces[view.data[0]].data) {
            pieces[view.data[0]] = (blob){view.data + 2, view.size - 2};
            count = count ? count : view.data[1];
        }
    for (int number = 1; number <= count; number++) {
        if (!pieces[number].data)
            return BAD_FILE(error, "damaged JPEG: piece %d of its colour profile is missing",
                            number);
        TRY(blob_append(profile, pieces[number].data, pieces[number].size, error));
    }
    return CONV_OK;
}

static conv_status join_extension(jpeg_saved_marker_ptr list, const char *name, blob *xmp,
                                  conv_error *error) {
    uint64_t room = 0;
    jpeg_saved_marker_ptr counted = list;
    for (blob view; next_marker(&counted, &extension_marker, &view);)
        room += view.size;
    for (blob view; name && next_marker(&list, &extension_marker, &view);) {
        if (view.size < EXTENSION_HEADER_BYTES || memcmp(view.data, name, NAME_BYTES) != 0)
            continue;
        uint64_t offset = load_number(view.data + NAME_BYTES + 4, 4, true);
        size_t size = view.size - EXTENSION_HEADER_BYTES;
        if (offset + size > room)
            continue;
        if (offset + size >= xmp->size)
            TRY(blob_append(xmp, NULL, offset + size - xmp->size, error));
        memcpy(xmp->data + offset, view.data + EXTENSION_HEADER_BYTES, size);
    }
    return CONV_OK;
}

static conv_status read_resources(jpeg_saved_marker_ptr list, image_metadata *metadata,
                                  conv_error *error) {
    blob resources = {0};
    conv_status status = CONV_OK;
    for (blob view; status == CONV_OK && next_marker(&list, &photoshop_marker, &view);)
        status = blob_append(&resources, view.data, view.size, error);
    if (status == CONV_OK)
        status = iptc_read_resources(&resources, metadata, error);
    blob_release(&resources);
    return status;
}

/* The Multi-Picture Format lists each picture's kind, size, offset and dependants. */
static int64_t appended_bytes(jpeg_saved_marker_ptr list, omissions *left_out) {
    enum { TAG_PICTURES = 0xb002, ENTRY_BYTES = 16, ENTRY_SIZE = 4, PREVIEW = 1, VIEW = 2 };
    blob view;
    if (!next_marker(&list, &pictures_marker, &view))
        return 0;
    ifd_file file = ifd_open(&view);
    ifd_field field;
    int64_t total = 0;
    if (!ifd_find(&file, file.first_directory, TAG_PICTURES, &field))
        return 0;
    for (uint64_t at = ENTRY_BYTES; at + ENTRY_BYTES <= field.size; at += ENTRY_BYTES) {
        const uint8_t *entry = view.data + field.value + at;
        uint8_t kind = (uint8_t)(load_number(entry, 4, file.layout.big_endian) >> 16);
        total += (int64_t)load_number(entry + ENTRY_SIZE, 4, file.layout.big_endian);
        if (kind != PREVIEW)
            omissions_add(left_out, "%s",
                          kind == VIEW ? "its other views (MPO)"
                                       : "a further picture, such as another view or a gain map");
    }
    return total;
}

/* Cameras keep these inside markers. */
static void name_embedded(jpeg_saved_marker_ptr list, const blob *xmp, omissions *left_out) {
    if (next_marker(&list, &thermal_marker, &(blob){0}))
        omissions_add(left_out, "a raw thermal image");
    if (strstr(blob_text(xmp), "GDepth:Data"))
        omissions_add(left_out, "a depth map");
    if (strstr(blob_text(xmp), "GImage:Data"))
        omissions_add(left_out, "a second picture in its XMP");
}

conv_status jpeg_read_markers(j_decompress_ptr codec, image_metadata *metadata, int64_t *appended,
                              omissions *left_out, conv_error *error) {
    jpeg_saved_marker_ptr list = codec->marker_list;
    *appended = appended_bytes(list, left_out);
    TRY(read_each(list, &exif_marker, BLOCK_EXIF, metadata, error));
    TRY(read_each(list, &xmp_marker, BLOCK_XMP, metadata, error));
    TRY(read_each(list, &comment_marker, BLOCK_COMMENT, metadata, error));
    blob joined = {0};
    TRY(metadata_adopt(metadata, (metadata_block){.kind = BLOCK_ICC_PROFILE}, &joined,
                       join_profile(list, &joined, error), error));
    const char *name = extension_name(metadata_bytes(metadata, BLOCK_XMP));
    TRY(metadata_adopt(metadata, (metadata_block){.kind = BLOCK_XMP_EXTENSION}, &joined,
                       join_extension(list, name, &joined, error), error));
    name_embedded(list, metadata_bytes(metadata, BLOCK_XMP_EXTENSION), left_out);
    return read_resources(list, metadata, error);
}

/* ---- Writing ---- */

/* Appends as many markers as `bytes` need. `name` is that of extended XMP. */
static conv_status append_markers(blob *markers, const marker_kind *kind, const blob *bytes,
                                  const char *name, conv_error *error) {
    uint8_t header[EXTENSION_HEADER_BYTES] = {0};
    size_t header_size = name ? sizeof header : kind == &profile_marker ? 2 : 0;
    size_t room = LONGEST_MARKER - kind->size - header_size;
    for (size_t done = 0; done < bytes->size; done += room) {
        size_t size = bytes->size - done < room ? bytes->size - done : room;
        uint8_t start[4] = {0xff, (uint8_t)kind->code};
        store_number(start + 2, 2, true, 2 + kind->size + header_size + size);
        header[0] = (uint8_t)(done / room + 1);
        header[1] = (uint8_t)((bytes->size + room - 1) / room);
        if (name) {
            memcpy(header, name, NAME_BYTES);
            store_number(header + NAME_BYTES, 8, true, (uint64_t)bytes->size << 32 | done);
        }
        TRY(blob_append(markers, start, sizeof start, error));
        TRY(blob_append(markers, kind->signature, kind->size, error));
        TRY(blob_append(markers, header, header_size, error));
        TRY(blob_append(markers, bytes->data + done, size, error));
    }
    return CONV_OK;
}

/* A packet that is too long becomes the extension of one that only names it. Readers only compare
 * the name, so FNV-1a and the size stand in for MD5. */
static conv_status append_xmp(blob *markers, const image_metadata *metadata, conv_error *error) {
    const blob *xmp = metadata_bytes(metadata, BLOCK_XMP);
    const blob *extension = metadata_bytes(metadata, BLOCK_XMP_EXTENSION);
    char text[512];
    blob packet = *xmp;
    if (xmp_marker.size + xmp->size > LONGEST_MARKER) {
        uint64_t hash = 0xcbf29ce484222325;
        for (size_t i = 0; i < xmp->size; i++)
            hash = (hash ^ xmp->data[i]) * 0x100000001b3;
        int size = snprintf(text, sizeof text,
                            "<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://"
                            "www.w3.org/1999/02/22-rdf-syntax-ns#'><rdf:Description rdf:about='' "
                            "xmlns:xmpNote='http://ns.adobe.com/xmp/note/' xmpNote:HasExtendedXMP="
                            "'%016" PRIX64 "%016zX'/></rdf:RDF></x:xmpmeta>",
                            hash, xmp->size);
        packet = (blob){(uint8_t *)text, (size_t)size};
        extension = xmp;
    }
    TRY(append_markers(markers, &xmp_marker, &packet, NULL, error));
    const char *name = extension_name(&packet);
    return name ? append_markers(markers, &extension_marker, extension, name, error) : CONV_OK;
}

conv_status jpeg_build_markers(const image_metadata *metadata, blob *markers, unsigned *dropped,
                               conv_error *error) {
    const blob *exif = metadata_bytes(metadata, BLOCK_EXIF);
    const blob *profile = metadata_bytes(metadata, BLOCK_ICC_PROFILE);
    if (exif_marker.size + exif->size <= LONGEST_MARKER)
        TRY(append_markers(markers, &exif_marker, exif, NULL, error));
    else
        *dropped |= KIND(BLOCK_EXIF);
    TRY(append_xmp(markers, metadata, error));
    if (profile->size <= MOST_PROFILE_PIECES * (LONGEST_MARKER - profile_marker.size - 2))
        TRY(append_markers(markers, &profile_marker, profile, NULL, error));
    else
        *dropped |= KIND(BLOCK_ICC_PROFILE);
    for (int i = 0; i < metadata->block_count; i++)
        if (metadata->blocks[i].kind == BLOCK_COMMENT)
            TRY(append_markers(markers, &comment_marker, &metadata->blocks[i].bytes, NULL, error));
    blob resources = {0};
    conv_status status = iptc_write_resources(metadata, &resources, error);
    if (status == CONV_OK)
        status = append_markers(markers, &photoshop_marker, &resources, NULL, error);
    blob_release(&resources);
    return status;
}
