/* Base-64 encoding and decoding. */
#include "transcode.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

size_t base64_encode(const uint8_t *bytes, size_t size, char *out)
{
    for (size_t i = 0; i < size; i += 3, out += 4) {
        uint32_t group = 0;
        for (size_t k = i; k < i + 3; k++)
            group = group << 8 | (k < size ? bytes[k] : 0);
        for (int k = 0; k < 4; k++)
            out[k] = digits[group >> (18 - 6 * k) & 63];
    }
    return (4 * size + 2) / 3;
}

size_t base64_decode(const char *text, size_t size, uint8_t *out)
{
    static uint8_t rank[256]; /* a digit's value plus one */
    if (!rank['A'])
        for (int i = 0; i < 64; i++)
            rank[(uint8_t)digits[i]] = i + 1;

    uint32_t group = 0;
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned digit = rank[(uint8_t)text[i]];
        if (!digit)
            return INVALID;
        group = group << 6 | (digit - 1);
        if (i % 4)
            out[count++] = (uint8_t)(group >> (6 - i % 4 * 2));
    }
    return count;
}
