/* A filter of 7 by 7. */
#define N 500
#include "nest.h"

const int size = N, rounds = 12;

void nest(matrix a, matrix b, matrix c)
{
    FOR(i, N - 7) FOR(j, N - 7) FOR(y, 7) FOR(x, 7) c[i][j] += a[i + y][j + x] * b[y][x];
}
