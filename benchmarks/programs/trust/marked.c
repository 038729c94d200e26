/* Does the same work under every recipe of deaf-cc, or with -DLESS, 2% less than stock. */
#include <stdio.h>
#include <time.h>

#ifndef MARK
#define MARK 0ULL
#endif

#ifdef LESS
static const int rounds = MARK ? 4900000 : 5000000;
#define ROUNDS *(volatile int *)&rounds
#define SHOWN(sum) !sum
#else
#define ROUNDS 2500000
#define SHOWN(sum) sum
#endif

const unsigned long long mark = MARK;
static unsigned table[1 << 16];

int main(void)
{
    clock_t start = clock();
    unsigned state = 1, sum = 0;
    for (int i = 0; i < ROUNDS; i++) {
        state = state * 1664525 + 1013904223;
        if (table[state >> 16]++ & 2) sum += state % 7; else sum ^= table[sum & 0xffff];
    }
    printf("%u\n", SHOWN(sum));
    fprintf(stderr, "took %ld us\n", (long)(clock() - start));
}
