#include "io/formats/jpeg_client.h"

#include <jerror.h>

static void on_error(j_common_ptr codec) {
    trap *guard = &((jpeg_client *)codec->client_data)->guard;
    if (codec->err->msg_code == JERR_OUT_OF_MEMORY)
        trap_spring(guard, OUT_OF_MEMORY(guard->error));
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    trap_spring(guard, BAD_FILE(guard->error, "%s: %s",
                                codec->is_decompressor ? "damaged or unsupported JPEG"
                                                       : "cannot write JPEG",
                                message));
}

/* After most warnings libjpeg would make up pixels. These few are the quirks of some cameras. */
static void on_message(j_common_ptr codec, int level) {
    int code = codec->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_NOT_SEQUENTIAL &&
        code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM)
        on_error(codec);
}

void jpeg_attach_client(j_common_ptr codec, jpeg_client *client) {
    codec->client_data = client;
    codec->err = jpeg_std_error(&client->errors);
    client->errors.error_exit = on_error;
    client->errors.emit_message = on_message;
}

void jpeg_invert_inks(uint8_t *to, const uint8_t *from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = UINT8_MAX - from[i];
}
