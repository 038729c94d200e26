/* Drives a fluid through a porous channel by the lattice Boltzmann method, with nine velocities.
   Arguments: width, height, per cent of solid sites, steps, seed. */
#include <stdbool.h>

#include "../common.h"

enum { Q = 9 };

static const int step_x[Q] = {0, 1, -1, 0, 0, 1, -1, 1, -1};
static const int step_y[Q] = {0, 0, 0, 1, -1, 1, -1, -1, 1};
static const int opposite[Q] = {0, 2, 1, 4, 3, 6, 5, 8, 7};
static const double weight[Q] = {4.0 / 9,  1.0 / 9,  1.0 / 9,  1.0 / 9, 1.0 / 9,
                                 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};

typedef struct {
    double flow[Q];
    bool solid;
} Site;

static double equilibrium(int q, double density, double ux, double uy)
{
    double along = step_x[q] * ux + step_y[q] * uy;
    return weight[q] * density * (1 + along * (3 + 4.5 * along) - 1.5 * (ux * ux + uy * uy));
}

static void collide(Site *site, double relaxation, double push)
{
    double density = 0.0, ux = 0.0, uy = 0.0;
    for (int q = 0; q < Q; q++) {
        density += site->flow[q];
        ux += step_x[q] * site->flow[q];
        uy += step_y[q] * site->flow[q];
    }
    ux = ux / density + push;
    uy = uy / density;
    for (int q = 0; q < Q; q++)
        site->flow[q] += relaxation * (equilibrium(q, density, ux, uy) - site->flow[q]);
}

/* The top and bottom rows are solid, and the channel's ends are joined. */
static void advance(const Site *from, Site *to, int width, int height)
{
    for (int y = 1; y < height - 1; y++)
        for (int x = 0; x < width; x++) {
            int here = y * width + x;
            if (from[here].solid)
                continue;
            for (int q = 0; q < Q; q++) {
                int column = x - step_x[q];
                column = column < 0 ? width - 1 : column == width ? 0 : column;
                const Site *source = &from[(y - step_y[q]) * width + column];
                to[here].flow[q] = source->solid ? from[here].flow[opposite[q]] : source->flow[q];
            }
            collide(&to[here], 1.2, 1e-5);
        }
}

int main(int argc, char **argv)
{
    int width = int_arg(argc, argv, 1, 2, 2000);
    int height = int_arg(argc, argv, 2, 3, 2000);
    int solid = int_arg(argc, argv, 3, 1, 90);
    int steps = int_arg(argc, argv, 4, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 5);

    int count = width * height;
    Site *sites[2] = {allocate(count, sizeof(Site)), allocate(count, sizeof(Site))};
    for (int i = 0; i < count; i++) {
        sites[0][i].solid = i < width || i >= count - width || rng_below(&rng, 100) < solid;
        for (int q = 0; q < Q; q++)
            sites[0][i].flow[q] = weight[q];
        sites[1][i] = sites[0][i];
    }

    for (int step = 0; step < steps; step++)
        advance(sites[step % 2], sites[1 - step % 2], width, height);

    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum = mix_bytes(sum, sites[steps % 2][i].flow, Q * sizeof(double));
    print_checksum(sum);

    free(sites[0]);
    free(sites[1]);
    return 0;
}
