/* Rank-one updates of a shrinking corner. */
#define N 800
#include "nest.h"

const int size = N, rounds = 3;

void nest(matrix a, matrix b, matrix c)
{
    FOR(k, N) for (int i = k + 1; i < N; i++) for (int j = k + 1; j < N; j++)
        c[i][j] += (a[i][k] - c[i][k]) * b[k][j] / N;
}
