/* Solves a sparse least-squares problem by conjugate gradients on the normal equations.
   Arguments: order, most entries per row, iterations, seed. */
#include "../common.h"
#include "sparse.h"

static Sparse random_matrix(int order, int per_row, Rng *rng)
{
    Sparse matrix;
    matrix.order = order;
    matrix.row_start = allocate(order + 1, sizeof(int));
    matrix.column = allocate((size_t)order * per_row, sizeof(int));
    matrix.value = allocate((size_t)order * per_row, sizeof(double));
    int used = 0;
    for (int i = 0; i < order; i++) {
        int entries = per_row - rng_below(rng, per_row / 2);
        for (int k = 0; k < entries; k++) {
            matrix.column[used] = k == 0 ? i : rng_below(rng, order);
            matrix.value[used++] = rng_unit(rng) - 0.5;
        }
        matrix.row_start[i + 1] = used;
    }
    return matrix;
}

/* On entry x is zero and residual holds the right-hand side. */
static void least_squares(const Sparse *matrix, double *x, double *residual, int iterations)
{
    int n = matrix->order;
    double *gradient = allocate(n, sizeof(double));
    double *direction = allocate(n, sizeof(double));
    double *image = allocate(n, sizeof(double));
    double previous = 1.0;

    for (int i = 0; i < iterations; i++) {
        sparse_apply_transposed(matrix, residual, gradient);
        double norm = vector_dot(gradient, gradient, n);
        if (norm < 1e-24)
            break;
        vector_combine(1.0, gradient, norm / previous, direction, n);
        sparse_apply(matrix, direction, image);
        double step = norm / vector_dot(image, image, n);
        vector_combine(step, direction, 1.0, x, n);
        vector_combine(-step, image, 1.0, residual, n);
        previous = norm;
    }
    free(gradient);
    free(direction);
    free(image);
}

int main(int argc, char **argv)
{
    int order = int_arg(argc, argv, 1, 2, 1000000);
    int per_row = int_arg(argc, argv, 2, 2, 200);
    int iterations = int_arg(argc, argv, 3, 1, 100000);
    Rng rng = rng_arg(argc, argv, 4);

    Sparse matrix = random_matrix(order, per_row, &rng);
    double *x = allocate(order, sizeof *x);
    double *residual = allocate(order, sizeof *residual);
    for (int i = 0; i < order; i++)
        residual[i] = rng_unit(&rng);

    least_squares(&matrix, x, residual, iterations);
    printf("residual %a\n", vector_dot(residual, residual, order));
    print_checksum(mix_bytes(0, x, order * sizeof *x));

    sparse_free(&matrix);
    free(x);
    free(residual);
    return 0;
}
