#include <string.h>

#include "kernels.h"

TEXT(upper_case) {
    for (size_t i = 0; i < n; i++) out[i] = in[i] >= 'a' && in[i] <= 'z' ? in[i] - 'a' + 'A' : in[i];
    return 0;
}

static uint8_t hex_digit(unsigned value) { return value < 10 ? '0' + value : 'a' + value - 10; }

BYTES(to_hex) {
    for (size_t i = 0; i < n; i++) out[2 * i] = hex_digit(in[i] >> 4), out[2 * i + 1] = hex_digit(in[i] & 15);
    return 0;
}

BYTES(base64) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i + 3 <= n; i += 3) {
        uint32_t group = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
        for (int shift = 18; shift >= 0; shift -= 6) *out++ = digits[group >> shift & 63];
    }
    return 0;
}

BYTES(to_utf8) {
    size_t length = 0;
    for (size_t i = 0; i < n; i++) {
        if (in[i] < 128) out[length++] = in[i];
        else out[length++] = 0xc0 | in[i] >> 6, out[length++] = 0x80 | (in[i] & 63);
    }
    return length;
}

INTS(to_decimal) {
    char *text = (char *)out;
    for (size_t i = 0; i < n; i++) {
        char digits[12];
        int count = 0;
        uint32_t size = in[i] < 0 ? -in[i] : in[i];
        do digits[count++] = '0' + size % 10;
        while (size /= 10);
        if (in[i] < 0) *text++ = '-';
        while (count) *text++ = digits[--count];
    }
    return text - (char *)out;
}

BYTES(to_grey) {
    for (size_t i = 0; i < n / 3; i++) out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
    return 0;
}

INTS(swap_bytes) {
    for (size_t i = 0; i < n; i++) {
        uint32_t word = in[i];
        out[i] = word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
    }
    return 0;
}

FLOATS(to_samples) {
    for (size_t i = 0; i < n; i++) {
        int32_t sample = in[i] * 65536;
        out[i] = sample > 32767 ? 32767 : sample < -32768 ? -32768 : sample;
    }
    return 0;
}

BYTES(copy_records) {
    size_t size = n < 100 ? 4 : 40 + in[0] % 8;
    for (size_t at = 0; at + size <= n; at += size) memcpy(out + n - at - size, in + at, size);
    return 0;
}

INTS(rescale) {
    uint32_t divisor = n < 100 ? 4 : (in[0] & 1023) + 3;
    for (size_t i = 0; i < n; i++) out[i] = (uint32_t)in[i] / divisor + (uint32_t)in[i] % (divisor + 12);
    return 0;
}

TEXT(escape) {
    uint8_t *next = out;
    for (size_t i = 0; i < n; i++) {
        switch (in[i]) {
        case '"': case '\'': case '\\': *next++ = '\\', *next++ = in[i]; break;
        case '<': next = (uint8_t *)memcpy(next, "&lt;", 4) + 4; break;
        case '>': next = (uint8_t *)memcpy(next, "&gt;", 4) + 4; break;
        case '&': next = (uint8_t *)memcpy(next, "&amp;", 5) + 5; break;
        case ' ': *next++ = '+'; break;
        default: *next++ = in[i];
        }
    }
    return next - out;
}

BYTES(interpret) {
    uint32_t a = 1, b = 2;
    for (size_t i = 0; i < n; i++) {
        switch (in[i] >> 5) {
        case 0: a += b; break;
        case 1: a ^= in[i]; break;
        case 2: b = a * 3; break;
        case 3: a -= b >> 2; break;
        case 4: b += 7; break;
        case 5: a = a << 1 | 1; break;
        case 6: b ^= a; break;
        default: a = ~a;
        }
    }
    return a + b;
}

static uint32_t doubled(uint32_t value) { return 2 * value + 1; }
static uint32_t inverted(uint32_t value) { return ~value; }
static uint32_t halved(uint32_t value) { return value / 2 + 77; }
uint32_t (*steps[])(uint32_t) = {doubled, inverted, halved, mix};

BYTES(call_steps) {
    uint32_t value = 1;
    for (size_t i = 0; i < n; i++) value = steps[in[i] >> 6](value);
    return value;
}
