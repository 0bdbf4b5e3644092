/* What the libFuzzer targets share. */
#ifndef CONV_TESTS_FUZZ_FUZZ_H
#define CONV_TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads the bytes as an image file, if they start as one for the decoder of `extension`, and
 * writes its metadata again. */
void fuzz_decoder(const char *extension, const uint8_t *data, size_t size);

#endif
