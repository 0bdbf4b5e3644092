#include "cli/messages.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_MISMATCH = 3, LONGEST_MESSAGE = 8192 };

/* Decodes one character and returns its length, or 0 where the bytes are not UTF-8. */
static int decode_utf8(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    int length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    *character &= 0x7Fu >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = *character >= 0xD800 && *character < 0xE000;
    return *character < smallest[length] || *character > 0x10FFFF || surrogate ? 0 : length;
}

static bool is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7F && character < 0xA0);
}

void print_text(FILE *stream, const char *text) {
    while (*text) {
        uint32_t character;
        int length = decode_utf8(text, &character);
        if (length == 0 || is_control(character)) {
            fprintf(stream, "\\x%02x", (unsigned char)*text++);
        } else {
            fwrite(text, 1, (size_t)length, stream);
            text += length;
        }
    }
}

void print_json_string(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text) {
        uint32_t character;
        int length = decode_utf8(text, &character);
        if (length == 0)
            fputs("\\ufffd", stream);
        else if (is_control(character) || character == '"' || character == '\\')
            fprintf(stream, "\\u%04x", (unsigned)character);
        else
            fwrite(text, 1, (size_t)length, stream);
        text += length ? length : 1;
    }
    fputc('"', stream);
}

quoted_text shell_word(const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:_";
    static const char inner_quote[] = "'\\''";
    const char *quote = *text && !text[strspn(text, plain)] ? "" : "'";
    quoted_text word;
    char *end = stpcpy(word.text, quote);
    for (; *text && end + sizeof inner_quote < word.text + sizeof word.text; text++) {
        if (*text == '\'')
            end = stpcpy(end, inner_quote);
        else
            *end++ = *text;
    }
    stpcpy(end, quote);
    return word;
}

bool is_terminal(FILE *stream) {
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

const char *style_code(FILE *stream, style wanted) {
    static const char *const codes[] = {[STYLE_PLAIN] = "\033[0m",
                                        [STYLE_BOLD] = "\033[1m",
                                        [STYLE_RED] = "\033[1;31m",
                                        [STYLE_GREEN] = "\033[1;32m",
                                        [STYLE_YELLOW] = "\033[1;33m"};
    const char *no_colour = getenv("NO_COLOR");
    return is_terminal(stream) && !(no_colour && *no_colour) ? codes[wanted] : "";
}

/* A mistake in a formula ends in two lines of their own: some of its text, and a caret. Cuts them
 * off the message, and returns whether it had them. */
static bool cut_caret(char *message, const char *lines[2]) {
    char *last = strrchr(message, '\n');
    if (!last || strcmp(last + 1 + strspn(last + 1, " "), "^") != 0)
        return false;
    char *before = last;
    while (before > message && *--before != '\n')
        continue;
    if (before == message)
        return false;
    *before = *last = '\0';
    lines[0] = before + 1;
    lines[1] = last + 1;
    return true;
}

__attribute__((format(printf, 2, 0))) static void print_message(style colour, const char *format,
                                                                va_list arguments) {
    char text[LONGEST_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);
    const char *lines[2];
    bool has_caret = cut_caret(text, lines);
    flockfile(stderr);
    fprintf(stderr, "%sconv:%s ", style_code(stderr, colour), style_code(stderr, STYLE_PLAIN));
    print_text(stderr, text);
    for (int i = 0; has_caret && i < 2; i++) {
        fputc('\n', stderr);
        print_text(stderr, lines[i]);
    }
    fputc('\n', stderr);
    funlockfile(stderr);
}

void print_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(STYLE_RED, format, arguments);
    va_end(arguments);
}

void print_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(STYLE_YELLOW, format, arguments);
    va_end(arguments);
}

bool is_misuse(conv_status status) {
    return status == CONV_ERROR_ARGUMENT || status == CONV_ERROR_UNSUPPORTED ||
           status == CONV_ERROR_SPACING;
}

static int exit_status(conv_status status) {
    return status == CONV_OK               ? EXIT_SUCCESS
           : is_misuse(status)             ? EXIT_USAGE
           : status == CONV_ERROR_MISMATCH ? EXIT_MISMATCH
                                           : EXIT_FAILURE;
}

int finish(conv_status status, const conv_error *error) {
    int cause = fflush(stdout) == 0 ? 0 : errno;
    if (status != CONV_OK && error->message[0])
        print_error("%s", error->message);
    if (!ferror(stdout))
        return exit_status(status);
    print_error("cannot write to standard output%s%s", cause ? ": " : "",
                cause ? strerror(cause) : "");
    return status == CONV_OK ? EXIT_FAILURE : exit_status(status);
}
