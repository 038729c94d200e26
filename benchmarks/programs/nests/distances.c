/* Squared distances between the rows of A and of B. */
#define N 600
#include "nest.h"

const int size = N, rounds = 1;

void nest(matrix a, matrix b, matrix c)
{
    FOR(i, N) FOR(j, N) FOR(k, N) c[i][j] += (a[i][k] - b[j][k]) * (a[i][k] - b[j][k]);
}
