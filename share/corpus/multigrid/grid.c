/* Red-black relaxation and transfers between grids. */
#include "grid.h"

void grid_relax(Grid *grid)
{
    double **u = grid->value;
    for (int colour = 0; colour < 2; colour++)
        for (int i = 1; i < grid->side - 1; i++)
            for (int j = 1 + (i + colour) % 2; j < grid->side - 1; j += 2)
                u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] +
                                  grid->source[i][j]);
}

double grid_residual(Grid *grid)
{
    double **u = grid->value;
    double norm = 0.0;
    for (int i = 1; i < grid->side - 1; i++)
        for (int j = 1; j < grid->side - 1; j++) {
            double around = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1];
            double error = grid->source[i][j] + around - 4 * u[i][j];
            grid->residual[i][j] = error;
            norm += error * error;
        }
    return norm;
}

static double weigh(const double *row, int j)
{
    return row[j] + 0.5 * (row[j - 1] + row[j + 1]);
}

void grid_restrict(const Grid *fine, Grid *coarse)
{
    double **r = fine->residual;
    for (int i = 1; i < coarse->side - 1; i++)
        for (int j = 1; j < coarse->side - 1; j++) {
            double beside = weigh(r[2 * i - 1], 2 * j) + weigh(r[2 * i + 1], 2 * j);
            coarse->source[i][j] = weigh(r[2 * i], 2 * j) + 0.5 * beside;
            coarse->value[i][j] = 0.0;
        }
}

void grid_correct(Grid *fine, const Grid *coarse)
{
    for (int i = 1; i < fine->side - 1; i++) {
        const double *above = coarse->value[i / 2], *below = coarse->value[(i + 1) / 2];
        for (int j = 1; j < fine->side - 1; j++) {
            int left = j / 2, right = (j + 1) / 2;
            fine->value[i][j] += 0.25 * (above[left] + above[right] + below[left] + below[right]);
        }
    }
}
