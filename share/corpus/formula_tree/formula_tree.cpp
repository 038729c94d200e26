// Scores random formulas, held as trees of polymorphic nodes, by their error on sample points.
// Arguments: formulas, tree depth, points, seed.
#include <algorithm>
#include <memory>
#include <vector>

#include "../common.h"

namespace {

struct Point {
    double input[3];
    double target;
};

class Formula {
public:
    virtual ~Formula() = default;
    virtual double evaluate(const Point &point) const = 0;
};

using FormulaPtr = std::unique_ptr<Formula>;

class Constant : public Formula {
public:
    explicit Constant(double value) : value_(value) {}
    double evaluate(const Point &) const override { return value_; }

private:
    double value_;
};

class Variable : public Formula {
public:
    explicit Variable(int index) : index_(index) {}
    double evaluate(const Point &point) const override { return point.input[index_]; }

private:
    int index_;
};

class Binary : public Formula {
public:
    Binary(FormulaPtr left, FormulaPtr right) : left_(std::move(left)), right_(std::move(right)) {}

    double evaluate(const Point &point) const override
    {
        double a = left_->evaluate(point);
        double b = right_->evaluate(point);
        return combine(a, b);
    }

private:
    virtual double combine(double a, double b) const = 0;
    FormulaPtr left_, right_;
};

class Sum : public Binary {
    using Binary::Binary;
    double combine(double a, double b) const override { return a + b; }
};

class Product : public Binary {
    using Binary::Binary;
    double combine(double a, double b) const override { return std::clamp(a * b, -100.0, 100.0); }
};

class DampedRatio : public Binary {
    using Binary::Binary;
    double combine(double a, double b) const override { return a / (1.0 + b * b); }
};

class Distance : public Binary {
    using Binary::Binary;
    double combine(double a, double b) const override { return a > b ? a - b : b - a; }
};

FormulaPtr random_formula(int depth, Rng &rng)
{
    if (depth == 0) {
        if (rng_below(&rng, 3) == 0)
            return std::make_unique<Constant>(4.0 * rng_unit(&rng) - 2.0);
        return std::make_unique<Variable>(rng_below(&rng, 3));
    }
    FormulaPtr left = random_formula(depth - 1, rng);
    FormulaPtr right = random_formula(rng_below(&rng, depth), rng);
    switch (rng_below(&rng, 4)) {
    case 0:
        return std::make_unique<Sum>(std::move(left), std::move(right));
    case 1:
        return std::make_unique<Product>(std::move(left), std::move(right));
    case 2:
        return std::make_unique<DampedRatio>(std::move(left), std::move(right));
    default:
        return std::make_unique<Distance>(std::move(left), std::move(right));
    }
}

double mean_squared_error(const Formula &formula, const std::vector<Point> &points)
{
    double total = 0.0;
    for (const Point &point : points) {
        double error = formula.evaluate(point) - point.target;
        total += error * error;
    }
    return total / points.size();
}

} // namespace

int main(int argc, char **argv)
{
    int formulas = int_arg(argc, argv, 1, 1, 1000000);
    int depth = int_arg(argc, argv, 2, 0, 16);
    std::vector<Point> points(int_arg(argc, argv, 3, 1, 1000000));
    Rng rng = rng_arg(argc, argv, 4);

    for (Point &point : points) {
        for (double &input : point.input)
            input = 4.0 * rng_unit(&rng) - 2.0;
        point.target = point.input[0] * point.input[1] + point.input[2];
    }

    uint64_t sum = 0;
    for (int i = 0; i < formulas; i++) {
        FormulaPtr formula = random_formula(depth, rng);
        sum = mix_double(sum, mean_squared_error(*formula, points));
    }
    print_checksum(sum);
    return 0;
}
