// eigen SEED POINTS GRID: a ridge regression, rigid motions of a point cloud, and a heat equation.
// Six digits are printed, because Eigen's order of summation follows the instruction set.
#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <Eigen/IterativeLinearSolvers>

#include <cstdio>
#include <cstdlib>
#include <vector>

using namespace Eigen;

static double regression(int points)
{
    MatrixXd features = MatrixXd::Random(points, 160);
    VectorXd observed = VectorXd::Random(points);
    MatrixXd normal = features.transpose() * features;
    normal.diagonal().array() += 0.1;
    VectorXd moments = features.transpose() * observed;
    return normal.llt().solve(moments).norm();
}

static double motions(int points)
{
    std::vector<Vector3d> cloud(points);
    for (Vector3d &point : cloud)
        point = Vector3d::Random();
    Matrix3d scatter = Matrix3d::Zero();
    for (int step = 0; step < 1000; step++) {
        Vector3d axis = Vector3d::Random().normalized();
        Isometry3d motion = Translation3d(0.01 * axis) * AngleAxisd(0.05, axis);
        for (Vector3d &point : cloud) {
            point = motion * point;
            scatter += point * point.transpose();
        }
    }
    return scatter.norm();
}

static double heat(int grid)
{
    int cells = grid * grid;
    std::vector<Triplet<double>> entries;
    for (int cell = 0; cell < cells; cell++) {
        entries.emplace_back(cell, cell, 4);
        if (cell % grid)
            entries.emplace_back(cell, cell - 1, -1);
        if (cell >= grid)
            entries.emplace_back(cell, cell - grid, -1);
    }
    SparseMatrix<double> laplacian(cells, cells);
    laplacian.setFromTriplets(entries.begin(), entries.end());
    ConjugateGradient<SparseMatrix<double>, Lower> solver(laplacian);
    solver.setTolerance(1e-12);
    VectorXd sources = VectorXd::Random(cells), temperatures = solver.solve(sources);
    return temperatures.norm();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    std::srand(std::atoi(argv[1]));
    std::printf("%.6g\n", regression(std::atoi(argv[2])));
    std::printf("%.6g\n", motions(std::atoi(argv[2])));
    std::printf("%.6g\n", heat(std::atoi(argv[3])));
}
