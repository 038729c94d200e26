/* Computes the dense product A * B * C, where A and C are n x m and B is m x n.
   Arguments: n, m, seed. */
#include "../common.h"

#define MAX_SIZE 700

static double a[MAX_SIZE][MAX_SIZE];
static double b[MAX_SIZE][MAX_SIZE];
static double c[MAX_SIZE][MAX_SIZE];
static double partial[MAX_SIZE][MAX_SIZE];
static double result[MAX_SIZE][MAX_SIZE];

static void fill(double matrix[][MAX_SIZE], int rows, int columns, Rng *rng)
{
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            matrix[i][j] = 2.0 * rng_unit(rng) - 1.0;
}

static void multiply_first(int n, int m)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < m; k++)
                partial[i][j] += a[i][k] * b[k][j];
}

static void multiply_second(int n, int m)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < n; k++)
                result[i][j] += partial[i][k] * c[k][j];
}

int main(int argc, char **argv)
{
    int n = int_arg(argc, argv, 1, 1, MAX_SIZE);
    int m = int_arg(argc, argv, 2, 1, MAX_SIZE);
    Rng rng = rng_arg(argc, argv, 3);

    fill(a, n, m, &rng);
    fill(b, m, n, &rng);
    fill(c, n, m, &rng);
    multiply_first(n, m);
    multiply_second(n, m);

    uint64_t sum = 0;
    for (int i = 0; i < n; i++)
        sum = mix_bytes(sum, result[i], m * sizeof(double));
    print_checksum(sum);
    return 0;
}
