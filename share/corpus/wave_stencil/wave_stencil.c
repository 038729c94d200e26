/* Simulates ripples in a tank of uneven depth with a five-point stencil.
   Arguments: width, height, steps, seed. */
#include "../common.h"

typedef struct {
    int width, height;
    double *previous, *current;
    double *speed; /* squared wave speed, in cells per step */
} Tank;

static void reflect_at_walls(double *level, int width, int height)
{
    for (int x = 0; x < width; x++) {
        level[x] = level[width + x];
        level[(height - 1) * width + x] = level[(height - 2) * width + x];
    }
    for (int y = 0; y < height; y++) {
        level[y * width] = level[y * width + 1];
        level[y * width + width - 1] = level[y * width + width - 2];
    }
}

static void advance(Tank *tank, double damping)
{
    int width = tank->width;
    double *now = tank->current;
    double *next = tank->previous;
    for (int y = 1; y < tank->height - 1; y++) {
        for (int x = 1; x < width - 1; x++) {
            int i = y * width + x;
            double curvature = now[i - 1] + now[i + 1] + now[i - width] + now[i + width] - 4 * now[i];
            next[i] = now[i] + damping * (now[i] - next[i]) + tank->speed[i] * curvature;
        }
    }
    reflect_at_walls(next, width, tank->height);
    tank->previous = now;
    tank->current = next;
}

int main(int argc, char **argv)
{
    Tank tank;
    tank.width = int_arg(argc, argv, 1, 3, 4000);
    tank.height = int_arg(argc, argv, 2, 3, 4000);
    int steps = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    int cells = tank.width * tank.height;
    tank.previous = allocate(cells, sizeof(double));
    tank.current = allocate(cells, sizeof(double));
    tank.speed = allocate(cells, sizeof(double));
    for (int i = 0; i < cells; i++) {
        tank.previous[i] = tank.current[i] = 0.01 * rng_unit(&rng);
        tank.speed[i] = 0.2 + 0.2 * rng_unit(&rng);
    }

    for (int step = 0; step < steps; step++) {
        if (step % 16 == 0) {
            int drop = rng_below(&rng, cells);
            tank.current[drop] += 1.0;
        }
        advance(&tank, 0.998);
    }
    print_checksum(mix_bytes(0, tank.current, cells * sizeof(double)));

    free(tank.previous);
    free(tank.current);
    free(tank.speed);
    return 0;
}
