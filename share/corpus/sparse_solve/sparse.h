/* Square matrices in compressed sparse row form, and operations on dense vectors. */
#ifndef SPARSE_H
#define SPARSE_H

typedef struct {
    int order;
    int *row_start; /* order + 1 offsets into column and value */
    int *column;
    double *value;
} Sparse;

void sparse_apply(const Sparse *matrix, const double *x, double *y);
void sparse_apply_transposed(const Sparse *matrix, const double *x, double *y);
void sparse_free(Sparse *matrix);

double vector_dot(const double *x, const double *y, int n);
/* y = a * x + b * y */
void vector_combine(double a, const double *x, double b, double *y, int n);

#endif
