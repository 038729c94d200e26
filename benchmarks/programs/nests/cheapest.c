/* The cheapest path of two steps. */
#define N 600
#include "nest.h"

const int size = N, rounds = 1;

void nest(matrix a, matrix b, matrix c)
{
    FOR(i, N) FOR(j, N) FOR(k, N) {
        double cost = a[i][k] + b[k][j];
        c[i][j] = cost < c[i][j] ? cost : c[i][j];
    }
}
