/* What the C drivers share. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Eight bytes at a time, so that the checksum is a negligible part of the run. */
static inline uint64_t checksum(uint64_t sum, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t word;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15u + (sum >> 32);
    }
    for (; at < size; at++)
        sum = sum * 131 + bytes[at];
    return sum;
}

/* A whole file, followed by a zero byte. A failure ends the program. */
static inline unsigned char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (file && fseek(file, 0, SEEK_END) == 0) {
        *size = ftell(file);
        rewind(file);
        unsigned char *bytes = calloc(*size + 1, 1);
        if (bytes && fread(bytes, 1, *size, file) == *size) {
            fclose(file);
            return bytes;
        }
    }
    perror(path);
    exit(1);
}
