// Fits linear models by Householder QR factorisation of a row-major matrix.
// Arguments: observations, unknowns, fits, seed.
#include <cmath>
#include <vector>

#include "../common.h"

namespace {

template <typename T>
class Matrix {
public:
    Matrix(size_t rows, size_t columns) : rows_(rows), columns_(columns), cells_(rows * columns) {}
    size_t rows() const { return rows_; }
    size_t columns() const { return columns_; }
    T &operator()(size_t i, size_t j) { return cells_[i * columns_ + j]; }
    const T &operator()(size_t i, size_t j) const { return cells_[i * columns_ + j]; }

private:
    size_t rows_, columns_;
    std::vector<T> cells_;
};

// Clears column k below the diagonal, and applies the same reflection to the later columns.
template <typename T>
void reflect(Matrix<T> &a, size_t k)
{
    std::vector<T> normal(a.rows());
    T square = 0;
    for (size_t i = k; i < a.rows(); i++) {
        normal[i] = a(i, k);
        square += normal[i] * normal[i];
    }
    if (square == 0)
        fail("the columns are dependent");
    T length = std::copysign(std::sqrt(square), normal[k]);
    normal[k] += length;
    T scale = 1 / (length * normal[k]);
    for (size_t j = k; j < a.columns(); j++) {
        T along = 0;
        for (size_t i = k; i < a.rows(); i++)
            along += normal[i] * a(i, j);
        along *= scale;
        for (size_t i = k; i < a.rows(); i++)
            a(i, j) -= along * normal[i];
    }
}

// The last column holds the observed values.
template <typename T>
std::vector<T> least_squares(Matrix<T> a)
{
    size_t unknowns = a.columns() - 1;
    for (size_t k = 0; k < unknowns; k++)
        reflect(a, k);
    std::vector<T> x(unknowns);
    for (size_t i = unknowns; i-- > 0;) {
        T rest = a(i, unknowns);
        for (size_t j = i + 1; j < unknowns; j++)
            rest -= a(i, j) * x[j];
        x[i] = rest / a(i, i);
    }
    return x;
}

} // namespace

int main(int argc, char **argv)
{
    int observations = int_arg(argc, argv, 1, 1, 20000);
    int unknowns = int_arg(argc, argv, 2, 1, observations);
    int fits = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    Matrix<double> table(observations, unknowns + 1);
    uint64_t sum = 0;
    for (int fit = 0; fit < fits; fit++) {
        for (int i = 0; i < observations; i++)
            for (int j = 0; j <= unknowns; j++)
                table(i, j) = rng_unit(&rng) - 0.5;
        for (double coefficient : least_squares(table))
            sum = mix_double(sum, coefficient);
    }
    print_checksum(sum);
    return 0;
}
