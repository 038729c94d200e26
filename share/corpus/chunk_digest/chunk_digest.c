/* Backs up versions of a buffer: cuts each by a rolling hash, and fingerprints the chunks
   with a CRC and a Fletcher sum to find those seen before.
   Arguments: buffer size, log2 of the mean chunk size, versions, seed. */
#include "../common.h"

enum { WINDOW = 24, FILTER_BITS = 1 << 20, PROBES = 4 };

static uint32_t crc_table[256], scatter[256];
static uint64_t filter[FILTER_BITS / 64];

static uint32_t rotate(uint32_t word, unsigned by)
{
    return word << by | word >> (32 - by);
}

static size_t chunk_length(const uint8_t *data, size_t size, uint32_t mask)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < size; i++) {
        hash = rotate(hash, 1) ^ scatter[data[i]];
        if (i >= WINDOW) {
            hash ^= rotate(scatter[data[i - WINDOW]], WINDOW);
            if (!(hash & mask))
                return i + 1;
        }
    }
    return size;
}

static uint32_t crc(const uint8_t *data, size_t size)
{
    uint32_t remainder = 0xffffffff;
    while (size--)
        remainder = crc_table[(remainder ^ *data++) & 0xff] ^ remainder >> 8;
    return ~remainder;
}

static uint32_t fletcher(const uint8_t *data, size_t size)
{
    uint32_t plain = 0, weighted = 0;
    while (size) {
        size_t span = size < 4096 ? size : 4096;
        for (size_t i = 0; i < span; i++) {
            plain += data[i];
            weighted += plain;
        }
        plain %= 65535;
        weighted %= 65535;
        data += span;
        size -= span;
    }
    return weighted << 16 | plain;
}

/* Adds a fingerprint to the Bloom filter, and tells whether it was new. */
static int remember(uint32_t first, uint32_t second)
{
    int fresh = 0;
    for (uint32_t probe = 0; probe < PROBES; probe++) {
        uint32_t bit = (first + probe * (second | 1)) % FILTER_BITS;
        fresh |= !(filter[bit / 64] >> bit % 64 & 1);
        filter[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    return fresh;
}

int main(int argc, char **argv)
{
    size_t size = int_arg(argc, argv, 1, 1, 100000000);
    uint32_t mask = (1u << int_arg(argc, argv, 2, 1, 20)) - 1;
    int versions = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? 0x82f63b78 : 0);
        crc_table[byte] = remainder;
        scatter[byte] = rng_next(&rng);
    }
    uint8_t *data = allocate(size, 1);
    for (size_t i = 0; i < size; i++)
        data[i] = rng_below(&rng, 256);

    uint64_t sum = 0;
    while (versions--) {
        for (size_t at = 0, length; at < size; at += length) {
            length = chunk_length(data + at, size - at, mask);
            uint32_t first = crc(data + at, length), second = fletcher(data + at, length);
            if (remember(first, second))
                sum = mix(sum, (uint64_t)first << 32 | second);
        }
        for (int edit = 0; edit < 20; edit++)
            data[rng_below(&rng, size)]++;
    }
    print_checksum(sum);
    free(data);
    return 0;
}
