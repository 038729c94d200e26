/* Multiplies a three-way tensor by a matrix along each mode, and rotates its axes.
   Arguments: first, second and third extent, rounds, seed. */
#include "../common.h"

typedef struct {
    size_t extent[3];
    double *cells;
} Tensor;

#define AT(t, i, j, k) ((t)->cells[((i) * (t)->extent[1] + (j)) * (t)->extent[2] + (k)])

/* Views the tensor as outer x n x inner, and contracts the middle index. */
static void mode_product(const Tensor *in, int mode, const double *matrix, Tensor *out)
{
    size_t outer = 1, inner = 1, n = in->extent[mode];
    for (int axis = 0; axis < 3; axis++) {
        out->extent[axis] = in->extent[axis];
        if (axis < mode)
            outer *= in->extent[axis];
        else if (axis > mode)
            inner *= in->extent[axis];
    }
    for (size_t a = 0; a < outer; a++)
        for (size_t i = 0; i < n; i++)
            for (size_t b = 0; b < inner; b++) {
                double total = 0.0;
                for (size_t j = 0; j < n; j++)
                    total += matrix[i * n + j] * in->cells[(a * n + j) * inner + b];
                out->cells[(a * n + i) * inner + b] = total;
            }
}

static void rotate_axes(const Tensor *in, Tensor *out)
{
    for (int axis = 0; axis < 3; axis++)
        out->extent[axis] = in->extent[(axis + 1) % 3];
    for (size_t i = 0; i < in->extent[0]; i++)
        for (size_t j = 0; j < in->extent[1]; j++)
            for (size_t k = 0; k < in->extent[2]; k++)
                AT(out, j, k, i) = AT(in, i, j, k);
}

/* Each row sums to about one, which keeps the tensor's values in range. */
static void random_blend(double *matrix, size_t n, Rng *rng)
{
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            matrix[i * n + j] = 0.02 * rng_unit(rng) / n;
        matrix[i * n + i] += 0.99;
    }
}

int main(int argc, char **argv)
{
    Tensor tensor, scratch;
    size_t count = 1, longest = 0;
    for (int axis = 0; axis < 3; axis++) {
        tensor.extent[axis] = int_arg(argc, argv, 1 + axis, 1, 400);
        count *= tensor.extent[axis];
        if (tensor.extent[axis] > longest)
            longest = tensor.extent[axis];
    }
    int rounds = int_arg(argc, argv, 4, 1, 100000);
    Rng rng = rng_arg(argc, argv, 5);

    tensor.cells = allocate(count, sizeof(double));
    scratch.cells = allocate(count, sizeof(double));
    double *matrix = allocate(longest * longest, sizeof(double));
    for (size_t i = 0; i < count; i++)
        tensor.cells[i] = rng_unit(&rng);

    for (int round = 0; round < rounds; round++) {
        Tensor *from = &tensor, *to = &scratch;
        for (int mode = 0; mode < 3; mode++) {
            random_blend(matrix, from->extent[mode], &rng);
            mode_product(from, mode, matrix, to);
            Tensor *done = to;
            to = from;
            from = done;
        }
        rotate_axes(from, to);
    }
    print_checksum(mix_bytes(0, tensor.cells, count * sizeof(double)));

    free(tensor.cells);
    free(scratch.cells);
    free(matrix);
    return 0;
}
