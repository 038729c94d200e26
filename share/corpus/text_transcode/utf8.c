/* UTF-8 encoding, and decoding with validation. */
#include "transcode.h"

size_t utf8_encode(const uint32_t *points, size_t count, uint8_t *out)
{
    static const uint8_t lead[4] = {0x00, 0xc0, 0xe0, 0xf0};
    uint8_t *start = out;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = points[i];
        int extra = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        *out++ = lead[extra] | point >> 6 * extra;
        while (extra--)
            *out++ = 0x80 | (point >> 6 * extra & 0x3f);
    }
    return out - start;
}

size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *out)
{
    static const uint32_t least[4] = {0, 0x80, 0x800, 0x10000};
    size_t count = 0;
    for (size_t at = 0; at < size;) {
        uint32_t point = bytes[at++];
        if (point >= 0x80) {
            size_t extra = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : 1;
            if (point < 0xc0 || point > 0xf4 || extra > size - at)
                return INVALID;
            point &= 0x3f >> extra;
            for (size_t k = 0; k < extra; k++) {
                if ((bytes[at] & 0xc0) != 0x80)
                    return INVALID;
                point = point << 6 | (bytes[at++] & 0x3f);
            }
            if (point < least[extra] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
                return INVALID;
        }
        out[count++] = point;
    }
    return count;
}
