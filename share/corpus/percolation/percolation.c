/* Finds the clusters of open sites in a lattice by union-find, and floods the largest.
   Arguments: width, height, per cent of open sites, trials, seed. */
#include "../common.h"

enum Site { CLOSED, OPEN, FLOODED };

/* A root holds the negated size of its set. */
static int find(int *parent, int site)
{
    int root = site;
    while (parent[root] >= 0)
        root = parent[root];
    while (site != root) {
        int next = parent[site];
        parent[site] = root;
        site = next;
    }
    return root;
}

static void unite(int *parent, int a, int b)
{
    a = find(parent, a);
    b = find(parent, b);
    if (a == b)
        return;
    int larger = parent[a] <= parent[b] ? a : b, smaller = a + b - larger;
    parent[larger] += parent[smaller];
    parent[smaller] = larger;
}

/* Returns the root of the largest cluster, or a closed site if there is none. */
static int label(const char *sites, int *parent, int stride, int count)
{
    int largest = 0, size = 0;
    for (int i = stride; i < count; i++) {
        parent[i] = -1;
        if (sites[i] != OPEN)
            continue;
        if (sites[i - 1] == OPEN)
            unite(parent, i - 1, i);
        if (sites[i - stride] == OPEN)
            unite(parent, i - stride, i);
        int root = find(parent, i);
        if (-parent[root] > size) {
            size = -parent[root];
            largest = root;
        }
    }
    return largest;
}

/* Returns the length of the flooded region's shore. */
static int flood(char *sites, int *stack, int stride, int start)
{
    const int steps[4] = {1, -1, stride, -stride};
    int depth = 0, shore = 0;
    sites[start] = FLOODED;
    stack[depth++] = start;
    while (depth) {
        int at = stack[--depth];
        for (int k = 0; k < 4; k++) {
            int next = at + steps[k];
            shore += sites[next] == CLOSED;
            if (sites[next] == OPEN) {
                sites[next] = FLOODED;
                stack[depth++] = next;
            }
        }
    }
    return shore;
}

int main(int argc, char **argv)
{
    int width = int_arg(argc, argv, 1, 1, 4000);
    int height = int_arg(argc, argv, 2, 1, 4000);
    int open = int_arg(argc, argv, 3, 0, 100);
    int trials = int_arg(argc, argv, 4, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 5);

    int stride = width + 2, count = stride * (height + 2);
    char *sites = allocate(count, 1);
    int *parent = allocate(count, sizeof(int)), *stack = allocate(count, sizeof(int));
    uint64_t sum = 0;
    while (trials--) {
        for (int y = 1; y <= height; y++)
            for (int x = 1; x <= width; x++)
                sites[y * stride + x] = rng_below(&rng, 100) < open ? OPEN : CLOSED;
        int root = label(sites, parent, stride, count);
        if (sites[root] == OPEN)
            sum = mix(mix(sum, -parent[root]), flood(sites, stack, stride, root));
    }
    print_checksum(sum);

    free(sites);
    free(parent);
    free(stack);
    return 0;
}
