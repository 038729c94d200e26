/* C = A B, in the textbook's order. */
#define N 700
#include "nest.h"

const int size = N, rounds = 1;

void nest(matrix a, matrix b, matrix c)
{
    FOR(i, N) FOR(j, N) FOR(k, N) c[i][j] += a[i][k] * b[k][j];
}
