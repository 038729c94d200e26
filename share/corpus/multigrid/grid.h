/* Square grids with a zero border, and the operators of a multigrid Poisson solver. */
#ifndef GRID_H
#define GRID_H

typedef struct Grid {
    int side; /* a power of two, plus one */
    double **value, **source, **residual;
    struct Grid *coarser;
} Grid;

void grid_relax(Grid *grid);
/* Fills in the residual and returns its squared norm. */
double grid_residual(Grid *grid);
void grid_restrict(const Grid *fine, Grid *coarse);
void grid_correct(Grid *fine, const Grid *coarse);

#endif
