#include <string.h>

#include "kernels.h"

uint32_t mix(uint32_t value) {
    value = (value ^ value >> 15) * 0x2c1b3c6d;
    return value ^ value >> 13;
}

BYTES(crc_bitwise) {
    uint32_t crc = ~0u;
    for (size_t i = 0; i < n; i++) {
        crc ^= in[i];
        for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0x82f63b78 : crc >> 1;
    }
    return ~crc;
}

BYTES(crc16) {
    uint16_t crc = 0xffff;
    while (n--) {
        crc ^= *in++ << 8;
        for (int bit = 0; bit < 8; bit++) {
            if (crc & 0x8000) crc = crc << 1 ^ 0x1021;
            else crc <<= 1;
        }
    }
    return crc;
}

BYTES(fnv) {
    uint64_t hash = 14695981039346656037u;
    for (size_t i = 0; i < n; i++) hash = (hash ^ in[i]) * 1099511628211u;
    return hash;
}

BYTES(adler) {
    uint32_t a = 1, b = 0;
    for (size_t i = 0; i < n; i++) {
        if ((a += in[i]) >= 65521) a -= 65521;
        if ((b += a) >= 65521) b -= 65521;
    }
    return b << 16 | a;
}

BYTES(internet_sum) {
    uint64_t sum = 0;
    for (size_t i = 0; i + 1 < n; i += 2) sum += in[i] << 8 | in[i + 1];
    while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
    return sum;
}

INTS(hash_words) {
    uint32_t hash = 0;
    for (size_t i = 0; i < n; i++) hash += mix(in[i]);
    return hash;
}

INTS(hash_set) {
    size_t slots = 2 * n - 1, distinct = 0;
    memset(out, 0, slots * sizeof *out);
    for (size_t i = 0; i < n; i++) {
        size_t at = mix(in[i]) % slots;
        while (out[at] && out[at] != in[i]) at = at + 1 == slots ? 0 : at + 1;
        distinct += !out[at];
        out[at] = in[i];
    }
    return distinct;
}

BYTES(field_product) {
    for (size_t i = 0; i + 1 < n; i++) {
        uint8_t a = in[i], b = in[i + 1], product = 0;
        for (int bit = 0; bit < 8; bit++, b >>= 1) {
            if (b & 1) product ^= a;
            a = a & 0x80 ? a << 1 ^ 0x1b : a << 1;
        }
        out[i] = product;
    }
    return 0;
}

INTS(modular_power) {
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t result = 1, base = 7;
        for (uint32_t exponent = in[i] & 0xfffff; exponent; exponent >>= 1) {
            if (exponent & 1) result = result * base % 1000000007;
            base = base * base % 1000000007;
        }
        sum += result;
    }
    return sum;
}
