/* Conversions of text. Each returns the number of units that it wrote, or INVALID. */
#ifndef TRANSCODE_H
#define TRANSCODE_H

#include <stddef.h>
#include <stdint.h>

#define INVALID SIZE_MAX

size_t utf8_encode(const uint32_t *points, size_t count, uint8_t *out);
size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *out);

/* Base 64 without padding. */
size_t base64_encode(const uint8_t *bytes, size_t size, char *out);
size_t base64_decode(const char *text, size_t size, uint8_t *out);

#endif
