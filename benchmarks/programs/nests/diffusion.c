/* Steps of a five-point stencil. */
#define N 400
#include "nest.h"

const int size = N, rounds = 5;

void nest(matrix a, matrix b, matrix c)
{
    FOR(step, 60) {
        FOR(i, N - 2) FOR(j, N - 2)
            c[i + 1][j + 1] = (a[i][j + 1] + a[i + 2][j + 1] + a[i + 1][j] + a[i + 1][j + 2]) / 4;
        FOR(i, N) FOR(j, N) a[i][j] = (a[i][j] + c[i][j]) / 2;
    }
}
