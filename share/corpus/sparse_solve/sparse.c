/* Sparse matrix-vector products and dense vector operations. */
#include "sparse.h"

#include <stdlib.h>

void sparse_apply(const Sparse *matrix, const double *x, double *y)
{
    for (int i = 0; i < matrix->order; i++) {
        double total = 0.0;
        for (int k = matrix->row_start[i]; k < matrix->row_start[i + 1]; k++)
            total += matrix->value[k] * x[matrix->column[k]];
        y[i] = total;
    }
}

void sparse_apply_transposed(const Sparse *matrix, const double *x, double *y)
{
    for (int i = 0; i < matrix->order; i++)
        y[i] = 0.0;
    for (int i = 0; i < matrix->order; i++)
        for (int k = matrix->row_start[i]; k < matrix->row_start[i + 1]; k++)
            y[matrix->column[k]] += matrix->value[k] * x[i];
}

void sparse_free(Sparse *matrix)
{
    free(matrix->row_start);
    free(matrix->column);
    free(matrix->value);
}

double vector_dot(const double *x, const double *y, int n)
{
    double total = 0.0;
    for (int i = 0; i < n; i++)
        total += x[i] * y[i];
    return total;
}

void vector_combine(double a, const double *x, double b, double *y, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = a * x[i] + b * y[i];
}
