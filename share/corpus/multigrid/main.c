/* Follows the potential of a growing set of point charges with multigrid V-cycles.
   Arguments: levels, relaxations per visit, cycles, seed. */
#include "../common.h"
#include "grid.h"

static double **new_plane(int side)
{
    double **rows = allocate(side, sizeof *rows);
    rows[0] = allocate((size_t)side * side, sizeof(double));
    for (int i = 1; i < side; i++)
        rows[i] = rows[i - 1] + side;
    return rows;
}

static void free_plane(double **rows)
{
    free(rows[0]);
    free(rows);
}

static void cycle(Grid *grid, int relaxations)
{
    for (int i = 0; i < relaxations; i++)
        grid_relax(grid);
    if (!grid->coarser)
        return;
    grid_residual(grid);
    grid_restrict(grid, grid->coarser);
    cycle(grid->coarser, relaxations);
    grid_correct(grid, grid->coarser);
    grid_relax(grid);
}

int main(int argc, char **argv)
{
    int levels = int_arg(argc, argv, 1, 1, 11);
    int relaxations = int_arg(argc, argv, 2, 1, 20);
    int cycles = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    Grid grids[11];
    for (int i = 0; i < levels; i++) {
        int side = (2 << i) + 1;
        grids[i] = (Grid){side, new_plane(side), new_plane(side), new_plane(side),
                          i ? &grids[i - 1] : NULL};
    }

    Grid *finest = &grids[levels - 1];
    uint64_t sum = 0;
    for (int i = 0; i < cycles; i++) {
        int row = 1 + rng_below(&rng, finest->side - 2);
        int column = 1 + rng_below(&rng, finest->side - 2);
        finest->source[row][column] += rng_unit(&rng) - 0.5;
        cycle(finest, relaxations);
        sum = mix_double(sum, grid_residual(finest));
    }
    print_checksum(sum);

    for (int i = 0; i < levels; i++) {
        free_plane(grids[i].value);
        free_plane(grids[i].source);
        free_plane(grids[i].residual);
    }
    return 0;
}
