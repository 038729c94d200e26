/* Follows a cluster of stars under softened all-pairs gravity with leapfrog steps.
   Arguments: stars, steps, seed. */
#include <math.h>

#include "../common.h"

#define DIMENSIONS 3
#define SOFTENING 0.01

typedef struct {
    double position[DIMENSIONS];
    double velocity[DIMENSIONS];
    double mass;
} Star;

static void field_at(const double *point, const Star *stars, int count, double *field)
{
    for (int d = 0; d < DIMENSIONS; d++)
        field[d] = 0.0;
    for (int i = 0; i < count; i++) {
        double offset[DIMENSIONS];
        double squared = SOFTENING;
        for (int d = 0; d < DIMENSIONS; d++) {
            offset[d] = stars[i].position[d] - point[d];
            squared += offset[d] * offset[d];
        }
        double pull = stars[i].mass / (squared * sqrt(squared));
        for (int d = 0; d < DIMENSIONS; d++)
            field[d] += pull * offset[d];
    }
}

static void kick(Star *stars, int count, double interval)
{
    for (int i = 0; i < count; i++) {
        double field[DIMENSIONS];
        field_at(stars[i].position, stars, count, field);
        for (int d = 0; d < DIMENSIONS; d++)
            stars[i].velocity[d] += interval * field[d];
    }
}

static void drift(Star *stars, int count, double interval)
{
    for (int i = 0; i < count; i++)
        for (int d = 0; d < DIMENSIONS; d++)
            stars[i].position[d] += interval * stars[i].velocity[d];
}

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 1, 100000);
    int steps = int_arg(argc, argv, 2, 1, 10000000);
    Rng rng = rng_arg(argc, argv, 3);

    Star *stars = allocate(count, sizeof *stars);
    for (int i = 0; i < count; i++) {
        for (int d = 0; d < DIMENSIONS; d++) {
            stars[i].position[d] = 2.0 * rng_unit(&rng) - 1.0;
            stars[i].velocity[d] = 0.4 * rng_unit(&rng) - 0.2;
        }
        stars[i].mass = (0.5 + rng_unit(&rng)) / count;
    }

    const double interval = 0.002;
    for (int step = 0; step < steps; step++) {
        drift(stars, count, interval / 2);
        kick(stars, count, interval);
        drift(stars, count, interval / 2);
    }
    print_checksum(mix_bytes(0, stars, count * sizeof *stars));
    free(stars);
    return 0;
}
