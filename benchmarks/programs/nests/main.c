/* Runs one of the loop nests beside this file, and prints a digest of its result's bits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const int size, rounds;
void nest(void *a, void *b, void *c);

int main(void)
{
    size_t count = (size_t)size * size;
    double *all = calloc(3 * count, sizeof *all);
    unsigned long state = 1, digest = 0, bits;
    for (size_t at = 0; at < 2 * count; at++) {
        state = state * 6364136223846793005u + 1;
        all[at] = (state >> 40) / 16777216.0 - 0.25;
    }
    for (int round = 0; round < rounds; round++) nest(all, all + count, all + 2 * count);
    for (size_t at = 0; at < count; at++) {
        memcpy(&bits, &all[2 * count + at], sizeof bits);
        digest = digest * 31 + bits;
    }
    printf("%lx\n", digest);
}
