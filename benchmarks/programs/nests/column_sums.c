/* Running sums down each column. */
#define N 1500
#include "nest.h"

const int size = N, rounds = 8;

void nest(matrix a, matrix b, matrix c)
{
    FOR(j, N) FOR(i, N - 1) c[i + 1][j] = c[i][j] + a[i][j];
}
