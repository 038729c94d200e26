/* Conducts heat through a block of mixed materials with a seven-point stencil.
   Arguments: width, height, depth, steps, seed. */
#include "../common.h"

enum { MATERIALS = 4 };

static const float diffusivity[MATERIALS] = {0.16f, 0.11f, 0.05f, 0.01f};

static void conduct(int nx, int ny, int nz, float from[nz][ny][nx], float to[nz][ny][nx],
                    float rate[nz][ny][nx])
{
    for (int z = 1; z < nz - 1; z++)
        for (int y = 1; y < ny - 1; y++)
            for (int x = 1; x < nx - 1; x++) {
                float around = from[z][y][x - 1] + from[z][y][x + 1] + from[z][y - 1][x] +
                               from[z][y + 1][x] + from[z - 1][y][x] + from[z + 1][y][x];
                to[z][y][x] = from[z][y][x] + rate[z][y][x] * (around - 6 * from[z][y][x]);
            }
}

static void insulate_sides(int nx, int ny, int nz, float heat[nz][ny][nx])
{
    for (int z = 1; z < nz - 1; z++)
        for (int y = 0; y < ny; y++) {
            heat[z][y][0] = heat[z][y][1];
            heat[z][y][nx - 1] = heat[z][y][nx - 2];
        }
}

/* Raises each pixel of `view` to the hottest temperature beneath it. */
static void record_peaks(int nx, int ny, int nz, float heat[nz][ny][nx], float view[ny][nx])
{
    for (int y = 0; y < ny; y++)
        for (int x = 0; x < nx; x++)
            for (int z = 1; z < nz - 1; z++)
                if (heat[z][y][x] > view[y][x])
                    view[y][x] = heat[z][y][x];
}

int main(int argc, char **argv)
{
    int nx = int_arg(argc, argv, 1, 3, 400);
    int ny = int_arg(argc, argv, 2, 3, 400);
    int nz = int_arg(argc, argv, 3, 3, 400);
    int steps = int_arg(argc, argv, 4, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 5);

    float (*heat)[ny][nx] = allocate(nz, sizeof *heat);
    float (*spare)[ny][nx] = allocate(nz, sizeof *spare);
    float (*rate)[ny][nx] = allocate(nz, sizeof *rate);
    float (*view)[nx] = allocate(ny, sizeof *view);
    for (int z = 0; z < nz; z++)
        for (int y = 0; y < ny; y++)
            for (int x = 0; x < nx; x++) {
                heat[z][y][x] = z == 0 ? 600.0f : 280.0f + rng_below(&rng, 20);
                spare[z][y][x] = heat[z][y][x];
                rate[z][y][x] = diffusivity[rng_below(&rng, MATERIALS)];
            }

    for (int step = 0; step < steps; step++) {
        conduct(nx, ny, nz, heat, spare, rate);
        insulate_sides(nx, ny, nz, spare);
        float (*old)[ny][nx] = heat;
        heat = spare;
        spare = old;
        if (step % 8 == 0)
            record_peaks(nx, ny, nz, heat, view);
    }
    uint64_t sum = mix_bytes(0, heat, nz * sizeof *heat);
    print_checksum(mix_bytes(sum, view, ny * sizeof *view));

    free(heat);
    free(spare);
    free(rate);
    free(view);
    return 0;
}
