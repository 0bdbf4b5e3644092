/* Still WebP pictures. libwebp codes a picture only as a whole. */
#include <inttypes.h>
#include <stdlib.h>
#include <webp/decode.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/codec.h"
#include "io/file/bytes.h"
#include "io/formats/late_library.h"
#include "io/formats/webp_quality.h"

/* The headers' inline functions call the ones named Internal, with the version of their structs. */
#define WEBP_FUNCTIONS(X)                                                                          \
    X(WebPGetFeaturesInternal)                                                                     \
    X(WebPDecodeRGBInto)                                                                           \
    X(WebPDecodeRGBAInto)                                                                          \
    X(WebPConfigInitInternal)                                                                      \
    X(WebPConfigLosslessPreset)                                                                    \
    X(WebPPictureInitInternal)                                                                     \
    X(WebPPictureAlloc)                                                                            \
    X(WebPPictureFree)                                                                             \
    X(WebPEncode)                                                                                  \
    X(WebPMemoryWrite)                                                                             \
    X(WebPMuxCreateInternal)                                                                       \
    X(WebPMuxSetChunk)                                                                             \
    X(WebPMuxAssemble)                                                                             \
    X(WebPMuxDelete)                                                                               \
    X(WebPFree)

static struct { WEBP_FUNCTIONS(LATE_MEMBER) } libwebp;

/* libwebpmux brings libwebp with it. */
static late_library library = {
    .file = LIBRARY_FILE("webpmux", "3"),
    .names = (const char *const[]){WEBP_FUNCTIONS(LATE_NAME) NULL},
    .table = &libwebp,
};

static const struct {
    char name[5];
    block_kind kind;
} carried_chunks[] = {{"ICCP", BLOCK_ICC_PROFILE}, {"EXIF", BLOCK_EXIF}, {"XMP ", BLOCK_XMP}};

/* ---- Reading ---- */

enum { CHUNK_HEADER_BYTES = 8, FIRST_CHUNK = 12 };

typedef struct webp_reader {
    blob file;
    conv_image pixels; /* decoded at the first read */
} webp_reader;

static int64_t chunk_size(const uint8_t *chunk) {
    return (int64_t)load_number(chunk + 4, 4, false);
}

/* libwebpmux would refuse a file whose flags disagree with its chunks, though viewers show it. */
static conv_status read_chunks(const blob *file, image_metadata *metadata, conv_error *error) {
    for (int64_t at = FIRST_CHUNK; at + CHUNK_HEADER_BYTES <= (int64_t)file->size;) {
        const uint8_t *chunk = file->data + at;
        int64_t size = chunk_size(chunk);
        if (at + CHUNK_HEADER_BYTES + size > (int64_t)file->size)
            return BAD_FILE(error, "damaged WebP: the chunk at byte %" PRId64 " passes the end",
                            at);
        for (int i = 0; i < COUNT_OF(carried_chunks); i++)
            if (memcmp(chunk, carried_chunks[i].name, 4) == 0)
                TRY(metadata_add(metadata, (metadata_block){.kind = carried_chunks[i].kind},
                                 chunk + CHUNK_HEADER_BYTES, size, error));
        if (memcmp(chunk, "VP8 ", 4) == 0) {
            metadata->is_lossy = true;
            metadata->quality = webp_quality(chunk + CHUNK_HEADER_BYTES, size);
        }
        at += CHUNK_HEADER_BYTES + round_up(size, 2);
    }
    return CONV_OK;
}

static conv_status read_file(decoder *in, blob *file, conv_error *error) {
    uint8_t start[CHUNK_HEADER_BYTES];
    TRY(source_read(in->source, start, sizeof start, error));
    in->end = CHUNK_HEADER_BYTES + chunk_size(start);
    TRY(source_require(in->source, in->end, error));
    TRY(decoder_check_memory(in, in->end, "a WebP", error));
    TRY(blob_set(file, NULL, (size_t)in->end, error));
    source_seek(in->source, 0);
    return source_read(in->source, file->data, in->end, error);
}

static conv_status webp_open(decoder *in, conv_error *error) {
    blob *file = &((webp_reader *)in->state)->file;
    TRY(late_library_load(&library, error));
    TRY(read_file(in, file, error));
    TRY(read_chunks(file, &in->page.metadata, error));
    WebPBitstreamFeatures features;
    if (libwebp.WebPGetFeaturesInternal(file->data, file->size, &features,
                                        WEBP_DECODER_ABI_VERSION) != VP8_STATUS_OK)
        return BAD_FILE(error, "damaged WebP: its header describes no picture");
    if (features.has_animation)
        return BAD_FILE(error, "an animated WebP is not supported; pipe its frames in as PNG");
    int channels = features.has_alpha ? 4 : 3;
    TRY(decoder_set_shape(in, features.width, features.height, channels, CONV_U8, error));
    in->random_access = true;
    /* Lossless coding, which alpha has too, works in four more bytes a pixel. */
    int pixel_bytes = channels + (features.has_alpha || !in->page.metadata.is_lossy ? 4 : 0);
    return decoder_check_memory(
        in, in->end + (int64_t)features.width * features.height * pixel_bytes, "a WebP", error);
}

static conv_status decode(const decoder *in, webp_reader *webp, conv_error *error) {
    conv_image *pixels = &webp->pixels;
    *pixels = in->page.shape;
    TRY(image_allocate(pixels, error));
    if (!(pixels->channels == 4 ? libwebp.WebPDecodeRGBAInto : libwebp.WebPDecodeRGBInto)(
            webp->file.data, webp->file.size, pixels->data, (size_t)image_extent(pixels),
            (int)pixels->stride))
        return BAD_FILE(error, "damaged WebP: its pixels cannot be decoded");
    blob_release(&webp->file);
    return CONV_OK;
}

static conv_status webp_read(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    webp_reader *webp = in->state;
    if (!webp->pixels.data)
        TRY(decode(in, webp, error));
    conv_image decoded = image_rows(&webp->pixels, y, rows->height);
    image_copy(&decoded, rows);
    return CONV_OK;
}

static void webp_close_reader(decoder *in) {
    webp_reader *webp = in->state;
    blob_release(&webp->file);
    free(webp->pixels.data);
}

const decoder_methods webp_decoder = {
    .state_size = sizeof(webp_reader),
    .open = webp_open,
    .read = webp_read,
    .close = webp_close_reader,
};

/* ---- Writing ---- */

/* The bytes are peaks measured on noise, the picture included. */
enum { LOSSLESS_LEVEL = 1, LOSSLESS_PIXEL_BYTES = 32, LOSSY_PIXEL_BYTES = 24 };

typedef struct webp_writer {
    const image_metadata *metadata;
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter coded;
} webp_writer;

static conv_status webp_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    webp_writer *webp = out->state;
    const conv_image *shape = &out->shape;
    if (max64(shape->width, shape->height) > WEBP_MAX_DIMENSION)
        return BAD_FILE(error, "WebP cannot hold a side over %d; write .png or .tif",
                        WEBP_MAX_DIMENSION);
    bool is_lossy = metadata->is_lossy || out->quality_was_given;
    int pixel_bytes = is_lossy && shape->channels == 3 ? LOSSY_PIXEL_BYTES : LOSSLESS_PIXEL_BYTES;
    TRY(encoder_check_memory(out, shape->width * shape->height * pixel_bytes, "a WebP", error));
    TRY(late_library_load(&library, error));
    int quality = metadata->quality && !out->quality_was_given ? metadata->quality : out->quality;
    if (!libwebp.WebPConfigInitInternal(&webp->config, WEBP_PRESET_DEFAULT, (float)quality,
                                        WEBP_ENCODER_ABI_VERSION) ||
        !libwebp.WebPPictureInitInternal(&webp->picture, WEBP_ENCODER_ABI_VERSION))
        return BAD_FILE(error, "the installed libwebp is not the one that conv was built for");
    if (!is_lossy)
        libwebp.WebPConfigLosslessPreset(&webp->config, LOSSLESS_LEVEL);
    webp->config.exact = !is_lossy; /* or else the colour of clear pixels is lost */
    webp->metadata = metadata;
    webp->picture.use_argb = true;
    webp->picture.width = (int)shape->width;
    webp->picture.height = (int)shape->height;
    webp->picture.writer = libwebp.WebPMemoryWrite;
    webp->picture.custom_ptr = &webp->coded;
    return libwebp.WebPPictureAlloc(&webp->picture) ? CONV_OK : OUT_OF_MEMORY(error);
}

static conv_status webp_write(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    (void)error;
    const WebPPicture *picture = &((webp_writer *)out->state)->picture;
    for (int64_t i = 0; i < rows->height; i++) {
        const uint8_t *pixel = image_row(rows, i);
        uint32_t *argb = picture->argb + (y + i) * picture->argb_stride;
        for (int64_t x = 0; x < rows->width; x++, pixel += rows->channels) {
            uint32_t alpha = rows->channels == 4 ? pixel[3] : UINT8_MAX;
            argb[x] = alpha << 24 | (uint32_t)load_number(pixel, 3, true);
        }
    }
    return CONV_OK;
}

static bool assemble(const webp_writer *webp, WebPData *file) {
    WebPMux *mux = libwebp.WebPMuxCreateInternal(&(WebPData){webp->coded.mem, webp->coded.size},
                                                 false, WEBP_MUX_ABI_VERSION);
    bool is_good = mux;
    for (int i = 0; is_good && i < COUNT_OF(carried_chunks); i++) {
        const blob *bytes = metadata_bytes(webp->metadata, carried_chunks[i].kind);
        is_good = !bytes->size || libwebp.WebPMuxSetChunk(mux, carried_chunks[i].name,
                                                          &(WebPData){bytes->data, bytes->size},
                                                          false) == WEBP_MUX_OK;
    }
    is_good = is_good && libwebp.WebPMuxAssemble(mux, file) == WEBP_MUX_OK;
    libwebp.WebPMuxDelete(mux);
    return is_good;
}

static conv_status webp_finish(encoder *out, conv_error *error) {
    webp_writer *webp = out->state;
    if (!libwebp.WebPEncode(&webp->config, &webp->picture))
        return webp->picture.error_code <= VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY
                   ? OUT_OF_MEMORY(error)
                   : BAD_FILE(error, "WebP cannot hold so much detail; lower --quality, or write "
                                     ".png or .jpg");
    libwebp.WebPPictureFree(&webp->picture);
    WebPData file = {0};
    conv_status status = assemble(webp, &file)
                             ? sink_write(out->sink, file.bytes, (int64_t)file.size, error)
                             : OUT_OF_MEMORY(error);
    libwebp.WebPFree((void *)file.bytes);
    return status;
}

static void webp_close_writer(encoder *out) {
    webp_writer *webp = out->state;
    if (!webp->picture.writer)
        return;
    libwebp.WebPPictureFree(&webp->picture);
    libwebp.WebPFree(webp->coded.mem);
}

const encoder_methods webp_encoder = {
    .state_size = sizeof(webp_writer),
    .keeps = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_EXIF) | KIND(BLOCK_XMP),
    .begin_page = webp_begin,
    .write = webp_write,
    .finish = webp_finish,
    .close = webp_close_writer,
};
