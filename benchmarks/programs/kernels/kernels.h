/* Each kernel reads n elements, may write eight times as many bytes, and returns what it found. */
#include <stddef.h>
#include <stdint.h>

#define BYTES(name) uint64_t name(const uint8_t *in, size_t n, uint8_t *out)
#define TEXT BYTES
#define INTS(name) uint64_t name(const int32_t *in, size_t n, int32_t *out)
#define FLOATS(name) uint64_t name(const float *in, size_t n, float *out)

#define KERNEL(name, input, thousands) input(name);
#include "list.h"
#undef KERNEL

uint32_t mix(uint32_t value);
int ascending(int32_t a, int32_t b);
