/* The convex hull of random points in a cube. Arguments: dimensions, points, seed. */
#include "driver.h"
#include "qhull_ra.h"

int main(int argc, char **argv)
{
    int dimensions = int_arg(argc, argv, 1, 2, 9), count = count_arg(argc, argv, 2);
    Rng rng = rng_arg(argc, argv, 3);
    coordT *points = allocate((size_t)count * dimensions, sizeof *points);
    static qhT state;
    char options[] = "qhull Qt";
    for (int i = 0; i < count * dimensions; i++)
        points[i] = rng_unit(&rng);
    qh_zero(&state, stderr);
    if (qh_new_qhull(&state, dimensions, count, points, False, options, NULL, stderr))
        fail("there is no hull");
    printf("%d vertices, %d facets\n", state.num_vertices, state.num_facets);
}
