/* Steps of the power method. */
#define N 500
#include "nest.h"

const int size = N, rounds = 6;

void nest(matrix a, matrix b, matrix c)
{
    FOR(step, 100) FOR(i, N) FOR(j, N) c[step + 1][i] += a[i][j] * (c[step][j] + b[0][j]) / N;
}
