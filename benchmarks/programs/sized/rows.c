/* Adds 64 rows, each weighted column by column. */
const int depth = 2;

void nest(int n, double *a, double *b, double *c)
{
    for (int i = 0; i < 64; i++)
        for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + j] * b[j];
}
