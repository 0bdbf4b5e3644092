#include "io/formats/fits_gzip.h"

#include "base/numbers.h"

enum { GZIP_WINDOW = MAX_WBITS + 16, DEFAULT_MEMORY_LEVEL = 8, PIECE_BYTES = 32 * KIB };

/* A file may be several streams, one after another, and then padding. */
static bool has_another_stream(source *packed, z_stream *stream) {
    source_seek(packed, source_position(packed) - stream->avail_in);
    stream->avail_in = 0;
    bool found = source_byte(packed) == 0x1f;
    source_seek(packed, source_position(packed) - 1);
    return found && inflateReset(stream) == Z_OK;
}

static conv_status inflate_all(source *packed, z_stream *stream, scratch *unpacked,
                               conv_error *error) {
    static const char start[] = "SIMPLE  =";
    for (int result = Z_OK; result != Z_STREAM_END || has_another_stream(packed, stream);) {
        uint8_t piece[PIECE_BYTES];
        if (stream->avail_in == 0)
            stream->avail_in = (uInt)source_borrow(packed, (const uint8_t **)&stream->next_in);
        stream->next_out = piece;
        stream->avail_out = sizeof piece;
        result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_BUF_ERROR)
            return source_failure(packed, error);
        if (result != Z_OK && result != Z_STREAM_END)
            return BAD_FILE(error, "damaged gzip: %s", stream->msg ? stream->msg : zError(result));
        int64_t size = PIECE_BYTES - stream->avail_out;
        if (unpacked->size == 0 && memcmp(piece, start, (size_t)min64(size, sizeof start - 1)) != 0)
            return BAD_FILE(error, "of gzipped files conv reads only FITS; unpack it with gunzip");
        TRY(scratch_write(unpacked, unpacked->size, piece, size, error));
    }
    return unpacked->size ? source_check(packed, error) : BAD_FILE(error, "the file is empty");
}

conv_status fits_gunzip(source *packed, source **unpacked, conv_error *error) {
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        return OUT_OF_MEMORY(error);
    scratch file = {0};
    source_forward_only(packed);
    conv_status status = inflate_all(packed, &stream, &file, error);
    inflateEnd(&stream);
    if (status == CONV_OK)
        status = source_open_descriptor(file.descriptor, unpacked, error);
    scratch_close(&file);
    return status;
}

conv_status fits_gzip_start(z_stream *stream, conv_error *error) {
    *stream = (z_stream){0};
    return deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, DEFAULT_MEMORY_LEVEL,
                        Z_DEFAULT_STRATEGY) == Z_OK
               ? CONV_OK
               : OUT_OF_MEMORY(error);
}

static conv_status deflate_all(const scratch *unpacked, z_stream *stream, sink *packed,
                               conv_error *error) {
    uint8_t from[PIECE_BYTES], to[PIECE_BYTES];
    int64_t done = 0;
    for (int result = Z_OK; result != Z_STREAM_END;) {
        if (stream->avail_in == 0) {
            int64_t size = min64(PIECE_BYTES, unpacked->size - done);
            TRY(scratch_read(unpacked, done, from, size, error));
            done += size;
            stream->next_in = from;
            stream->avail_in = (uInt)size;
        }
        stream->next_out = to;
        stream->avail_out = sizeof to;
        result = deflate(stream, done == unpacked->size ? Z_FINISH : Z_NO_FLUSH);
        TRY(sink_write(packed, to, PIECE_BYTES - stream->avail_out, error));
    }
    return CONV_OK;
}

conv_status fits_gzip(const scratch *unpacked, sink *packed, conv_error *error) {
    z_stream stream;
    TRY(fits_gzip_start(&stream, error));
    conv_status status = deflate_all(unpacked, &stream, packed, error);
    deflateEnd(&stream);
    return status;
}
