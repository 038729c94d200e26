/* The inner products of A's columns. */
#define N 650
#include "nest.h"

const int size = N, rounds = 1;

void nest(matrix a, matrix b, matrix c)
{
    FOR(i, N) FOR(j, i + 1) FOR(k, N) c[i][j] += a[k][i] * a[k][j];
}
