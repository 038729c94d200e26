/* Solves a dense linear system for many right-hand sides by LU factorisation with pivoting.
   Arguments: order, right-hand sides, seed. */
#include <math.h>

#include "../common.h"

static int find_pivot(double **rows, int n, int column)
{
    int best = column;
    for (int i = column + 1; i < n; i++)
        if (fabs(rows[i][column]) > fabs(rows[best][column]))
            best = i;
    return best;
}

static void factorise(double **rows, int *order, int n)
{
    for (int i = 0; i < n; i++)
        order[i] = i;
    for (int k = 0; k < n; k++) {
        int pivot = find_pivot(rows, n, k);
        if (rows[pivot][k] == 0.0)
            fail("singular matrix");
        double *row = rows[k];
        rows[k] = rows[pivot];
        rows[pivot] = row;
        int index = order[k];
        order[k] = order[pivot];
        order[pivot] = index;

        for (int i = k + 1; i < n; i++) {
            double factor = rows[i][k] / rows[k][k];
            rows[i][k] = factor;
            for (int j = k + 1; j < n; j++)
                rows[i][j] -= factor * rows[k][j];
        }
    }
}

static void solve(double **rows, const int *order, int n, const double *rhs, double *x)
{
    for (int i = 0; i < n; i++) {
        double value = rhs[order[i]];
        for (int j = 0; j < i; j++)
            value -= rows[i][j] * x[j];
        x[i] = value;
    }
    for (int i = n - 1; i >= 0; i--) {
        double value = x[i];
        for (int j = i + 1; j < n; j++)
            value -= rows[i][j] * x[j];
        x[i] = value / rows[i][i];
    }
}

int main(int argc, char **argv)
{
    int n = int_arg(argc, argv, 1, 1, 4000);
    int systems = int_arg(argc, argv, 2, 1, 100000);
    Rng rng = rng_arg(argc, argv, 3);

    double **rows = allocate(n, sizeof *rows);
    int *order = allocate(n, sizeof *order);
    double *rhs = allocate(n, sizeof *rhs);
    double *x = allocate(n, sizeof *x);
    for (int i = 0; i < n; i++) {
        rows[i] = allocate(n, sizeof **rows);
        for (int j = 0; j < n; j++)
            rows[i][j] = rng_unit(&rng) - 0.5;
    }

    factorise(rows, order, n);
    uint64_t sum = 0;
    for (int s = 0; s < systems; s++) {
        for (int i = 0; i < n; i++)
            rhs[i] = rng_unit(&rng);
        solve(rows, order, n, rhs, x);
        sum = mix_bytes(sum, x, n * sizeof *x);
    }
    print_checksum(sum);

    for (int i = 0; i < n; i++)
        free(rows[i]);
    free(rows);
    free(order);
    free(rhs);
    free(x);
    return 0;
}
