/* Shared by the corpus programs: argument reading, random numbers and checksums.
   Valid as C11 and as C++17. */
#ifndef CORPUS_COMMON_H
#define CORPUS_COMMON_H

#include <inttypes.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void fail(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(1);
}

/* Returns argument `index`; exits unless it is an integer from `low` to `high`. */
static inline int int_arg(int argc, char **argv, int index, int low, int high)
{
    if (index < argc) {
        char *end;
        long value = strtol(argv[index], &end, 10);
        if (end != argv[index] && *end == '\0' && value >= low && value <= high)
            return (int)value;
    }
    fprintf(stderr, "argument %d must be an integer from %d to %d\n", index, low, high);
    exit(2);
}

/* Returns zeroed memory for `count` items, or exits. */
static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

/* A 64-bit linear congruential generator with Knuth's MMIX constants. */
typedef struct {
    uint64_t state;
} Rng;

static inline uint32_t rng_next(Rng *rng)
{
    rng->state = rng->state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(rng->state >> 32);
}

/* Seeds a generator from argument `index`. */
static inline Rng rng_arg(int argc, char **argv, int index)
{
    Rng rng = {(uint64_t)int_arg(argc, argv, index, 0, 1000000000)};
    rng_next(&rng);
    return rng;
}

/* An integer in [0, bound). */
static inline int rng_below(Rng *rng, int bound)
{
    return (int)(((uint64_t)rng_next(rng) * (uint32_t)bound) >> 32);
}

/* A real number in [0, 1). */
static inline double rng_unit(Rng *rng)
{
    return rng_next(rng) / 4294967296.0;
}

/* Folds one value into an order-sensitive checksum. */
static inline uint64_t mix(uint64_t sum, uint64_t value)
{
    sum = (sum + value + 1) * 0x9e3779b97f4a7c15u;
    return sum ^ (sum >> 29);
}

static inline uint64_t mix_double(uint64_t sum, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return mix(sum, bits);
}

static inline uint64_t mix_bytes(uint64_t sum, const void *data, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)data;
    for (; size >= 8; size -= 8, bytes += 8) {
        uint64_t word;
        memcpy(&word, bytes, 8);
        sum = mix(sum, word);
    }
    while (size--)
        sum = mix(sum, *bytes++);
    return sum;
}

static inline void print_checksum(uint64_t sum)
{
    printf("checksum %016" PRIx64 "\n", sum);
}

#endif
