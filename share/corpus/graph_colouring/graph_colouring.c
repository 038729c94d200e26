/* Counts the proper colourings of random graphs by backtracking, most constrained vertex first.
   Arguments: vertices, edges, colours, graphs, seed. */
#include <stdbool.h>

#include "../common.h"

#define MAX_VERTICES 128
#define MAX_COLOURS 8
#define NONE (-1)

static int vertices, colours;
static int degree[MAX_VERTICES];
static int neighbours[MAX_VERTICES][MAX_VERTICES];
static int colour_of[MAX_VERTICES];
static int conflicts[MAX_VERTICES][MAX_COLOURS]; /* neighbours that have each colour */
static uint64_t visited;

static bool adjacent(int a, int b)
{
    for (int i = 0; i < degree[a]; i++)
        if (neighbours[a][i] == b)
            return true;
    return false;
}

static void random_graph(int edges, Rng *rng)
{
    for (int v = 0; v < vertices; v++) {
        degree[v] = 0;
        colour_of[v] = NONE;
    }
    while (edges > 0) {
        int a = rng_below(rng, vertices);
        int b = rng_below(rng, vertices);
        if (a != b && !adjacent(a, b)) {
            neighbours[a][degree[a]++] = b;
            neighbours[b][degree[b]++] = a;
            edges--;
        }
    }
}

static int most_constrained(void)
{
    int best = NONE, fewest = colours + 1;
    for (int v = 0; v < vertices; v++) {
        if (colour_of[v] != NONE)
            continue;
        int options = 0;
        for (int c = 0; c < colours; c++)
            if (conflicts[v][c] == 0)
                options++;
        if (options < fewest || (options == fewest && degree[v] > degree[best])) {
            fewest = options;
            best = v;
        }
    }
    return best;
}

static void notify_neighbours(int vertex, int colour, int change)
{
    for (int i = 0; i < degree[vertex]; i++)
        conflicts[neighbours[vertex][i]][colour] += change;
}

/* Colourings that differ only in the names of the colours count once. */
static uint64_t count_colourings(int colours_used)
{
    visited++;
    int vertex = most_constrained();
    if (vertex == NONE)
        return 1;
    uint64_t total = 0;
    for (int c = 0; c < colours && c <= colours_used; c++) {
        if (conflicts[vertex][c] > 0)
            continue;
        colour_of[vertex] = c;
        notify_neighbours(vertex, c, 1);
        total += count_colourings(colours_used + (c == colours_used));
        notify_neighbours(vertex, c, -1);
    }
    colour_of[vertex] = NONE;
    return total;
}

int main(int argc, char **argv)
{
    vertices = int_arg(argc, argv, 1, 2, MAX_VERTICES);
    int edges = int_arg(argc, argv, 2, 0, vertices * (vertices - 1) / 2);
    colours = int_arg(argc, argv, 3, 1, MAX_COLOURS);
    int graphs = int_arg(argc, argv, 4, 1, 100000);
    Rng rng = rng_arg(argc, argv, 5);

    uint64_t sum = 0;
    for (int g = 0; g < graphs; g++) {
        random_graph(edges, &rng);
        sum = mix(sum, count_colourings(0));
    }
    printf("%" PRIu64 " search nodes\n", visited);
    print_checksum(sum);
    return 0;
}
