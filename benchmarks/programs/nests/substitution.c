/* Forward substitution, for many right sides. */
#define N 750
#include "nest.h"

const int size = N, rounds = 1;

void nest(matrix a, matrix b, matrix c)
{
    FOR(j, N) FOR(i, N) {
        FOR(k, i) c[i][j] -= a[i][k] * c[k][j] / N;
        c[i][j] += b[i][j];
    }
}
