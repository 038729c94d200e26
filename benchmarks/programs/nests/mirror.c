/* A plus the transpose of B. */
#define N 1500
#include "nest.h"

const int size = N, rounds = 8;

void nest(matrix a, matrix b, matrix c)
{
    FOR(i, N) FOR(j, N) c[i][j] += a[i][j] + b[j][i];
}
