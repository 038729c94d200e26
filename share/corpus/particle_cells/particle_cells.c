/* Moves soft discs in a periodic box, finding their neighbours through a grid of cells.
   Arguments: cells per side, discs per cell, steps, seed. */
#include <math.h>

#include "../common.h"

typedef struct {
    float x, y, vx, vy;
} Disc;

typedef struct {
    int side, count;
    Disc *discs, *sorted;
    int *first; /* where each cell's discs start in `sorted` */
} Box;

static int cell_of(const Box *box, const Disc *disc)
{
    return (int)disc->y % box->side * box->side + (int)disc->x % box->side;
}

static void sort_into_cells(Box *box)
{
    int cells = box->side * box->side;
    memset(box->first, 0, (cells + 1) * sizeof(int));
    for (int i = 0; i < box->count; i++)
        box->first[cell_of(box, &box->discs[i])]++;
    for (int cell = 1; cell <= cells; cell++)
        box->first[cell] += box->first[cell - 1];
    for (int i = box->count - 1; i >= 0; i--)
        box->sorted[--box->first[cell_of(box, &box->discs[i])]] = box->discs[i];
}

static float nearest_image(float gap, float side)
{
    return gap > side / 2 ? gap - side : gap < -side / 2 ? gap + side : gap;
}

static void repel(const Box *box, int cell, Disc *disc)
{
    for (int k = box->first[cell]; k < box->first[cell + 1]; k++) {
        float dx = nearest_image(disc->x - box->sorted[k].x, box->side);
        float dy = nearest_image(disc->y - box->sorted[k].y, box->side);
        float square = dx * dx + dy * dy;
        if (square < 1.0f && square > 1e-8f) {
            float push = 0.02f * (1.0f / sqrtf(square) - 1.0f);
            disc->vx += push * dx;
            disc->vy += push * dy;
        }
    }
}

static float wrap(float position, float side)
{
    return position < 0 ? position + side : position >= side ? position - side : position;
}

static void advance(Box *box)
{
    int side = box->side;
    for (int i = 0; i < box->count; i++) {
        Disc disc = box->sorted[i];
        for (int row = (int)disc.y - 1; row <= (int)disc.y + 1; row++)
            for (int column = (int)disc.x - 1; column <= (int)disc.x + 1; column++)
                repel(box, (row + side) % side * side + (column + side) % side, &disc);
        disc.x = wrap(disc.x + 0.05f * disc.vx, side);
        disc.y = wrap(disc.y + 0.05f * disc.vy, side);
        box->discs[i] = disc;
    }
}

int main(int argc, char **argv)
{
    Box box;
    box.side = int_arg(argc, argv, 1, 3, 500);
    box.count = box.side * box.side * int_arg(argc, argv, 2, 1, 64);
    int steps = int_arg(argc, argv, 3, 1, 100000);
    Rng rng = rng_arg(argc, argv, 4);

    box.discs = allocate(box.count, sizeof(Disc));
    box.sorted = allocate(box.count, sizeof(Disc));
    box.first = allocate(box.side * box.side + 1, sizeof(int));
    for (Disc *disc = box.discs; disc < box.discs + box.count; disc++) {
        disc->x = box.side * rng_unit(&rng);
        disc->y = box.side * rng_unit(&rng);
        disc->vx = rng_unit(&rng) - 0.5;
        disc->vy = rng_unit(&rng) - 0.5;
    }

    for (int step = 0; step < steps; step++) {
        sort_into_cells(&box);
        advance(&box);
    }
    print_checksum(mix_bytes(0, box.discs, box.count * sizeof(Disc)));

    free(box.discs);
    free(box.sorted);
    free(box.first);
    return 0;
}
