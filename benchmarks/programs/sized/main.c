/* Runs one of the loop nests beside this file at the size that it is given, for a fixed amount of
   work, and prints a digest of its result's bits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const int depth;
void nest(int n, double *a, double *b, double *c);

int main(int argc, char **argv)
{
    int n = atoi(argv[argc - 1]);
    size_t count = (size_t)64 * n + (size_t)n * n, work = depth == 3 ? (size_t)n * n * n : 64 * n;
    double *all = calloc(3 * count, sizeof *all);
    unsigned long digest = 0, bits;
    for (size_t at = 0; at < 2 * count; at++) all[at] = at * 7919 % 1000 / 1000.0 - 0.25;
    for (size_t round = 0; round <= 100000000 / (work + 64 * (depth < 3) + 8); round++)
        nest(n, all, all + count, all + 2 * count);
    for (size_t at = 0; at < count; at++) {
        memcpy(&bits, &all[2 * count + at], sizeof bits);
        digest = digest * 31 + bits;
    }
    printf("%lx\n", digest);
}
