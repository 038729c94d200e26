/* `main test ROUNDS` runs every kernel on a tiny input, and prints a digest of each one's result.
   `main time NAME` runs one on a large random input, and prints the digest. For each byte that it
   then reads, it runs the kernel again and prints the nanoseconds that this took. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels.h"

enum input { OF_BYTES, OF_TEXT, OF_INTS, OF_FLOATS };

#define KERNEL(name, input, thousands) \
    static uint64_t call_##name(const void *in, size_t n, void *out) { return name(in, n, out); }
#include "list.h"
#undef KERNEL

static const struct kernel {
    const char *name;
    uint64_t (*call)(const void *, size_t, void *);
    enum input input;
    size_t size;
} kernels[] = {
#define KERNEL(name, input, thousands) {#name, call_##name, OF_##input, 1000 * thousands},
#include "list.h"
    {0},
};

static uint64_t digest(uint64_t result, const uint64_t *out, size_t words) {
    for (size_t i = 0; i < words; i++) result = result * 31 + out[i];
    return result;
}

static void test(const struct kernel *kernel, int rounds) {
    static const int32_t ints[] = {1, 2, 3, 5, 8, 13, 21, 34};
    static const float floats[] = {0.125f, 0.25f, 0.25f, 0.375f, 0.125f, 0.0625f};
    uint64_t out[16] = {0}, result = 0;
    while (rounds--) {
        if (kernel->input == OF_INTS) result = kernel->call(ints, 8, out);
        else if (kernel->input == OF_FLOATS) result = kernel->call(floats, 6, out);
        else if (kernel->input == OF_TEXT) result = kernel->call("hello, World", 12, out);
        else result = kernel->call("123456789", 9, out);
    }
    printf("%s %llx\n", kernel->name, (unsigned long long)digest(result, out, 16));
}

static void *random_input(const struct kernel *kernel) {
    void *in = aligned_alloc(64, 4 * kernel->size + 64 - 4 * kernel->size % 64);
    uint64_t state = 88172645463325252u;
    for (size_t i = 0; i < kernel->size; i++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        uint32_t drawn = state >> 32;
        int32_t number = (int32_t)(drawn % 2000000) - 1000000;
        if (kernel->input == OF_INTS) ((int32_t *)in)[i] = number;
        else if (kernel->input == OF_FLOATS) ((float *)in)[i] = number / 1e6f;
        else if (kernel->input == OF_BYTES) ((uint8_t *)in)[i] = drawn;
        else ((uint8_t *)in)[i] = drawn % 6 ? '!' + drawn / 6 % 94 : ' ';
    }
    return in;
}

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void measure(const struct kernel *kernel) {
    void *in = random_input(kernel), *out = calloc(kernel->size, 8);
    uint64_t result = kernel->call(in, kernel->size, out);
    printf("%llx\n", (unsigned long long)digest(result, out, kernel->size / 2));
    while (!fflush(stdout) && getchar() != EOF) {
        long long start = nanoseconds();
        kernel->call(in, kernel->size, out);
        printf("%lld\n", nanoseconds() - start);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    for (const struct kernel *kernel = kernels; kernel->name; kernel++) {
        if (!strcmp(argv[1], "test")) test(kernel, atoi(argv[2]));
        else if (!strcmp(argv[2], kernel->name)) measure(kernel);
    }
    return 0;
}
