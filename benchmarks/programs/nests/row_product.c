/* C = A B, in the order that suits the cache. */
#define N 700
#include "nest.h"

const int size = N, rounds = 3;

void nest(matrix a, matrix b, matrix c)
{
    FOR(i, N) FOR(k, N) FOR(j, N) c[i][j] += a[i][k] * b[k][j];
}
