/* Finds a random graph's heaviest clique. Arguments: vertices, density in percent, seed. */
#include "cliquer.h"
#include "driver.h"

int main(int argc, char **argv)
{
    int size = count_arg(argc, argv, 1), density = int_arg(argc, argv, 2, 1, 99);
    Rng rng = rng_arg(argc, argv, 3);
    graph_t *graph = graph_new(size);
    for (int i = 0; i < size; i++) {
        graph->weights[i] = 1 + rng_below(&rng, 20);
        for (int j = 0; j < i; j++)
            if (rng_below(&rng, 100) < density)
                GRAPH_ADD_EDGE(graph, i, j);
    }
    clique_default_options->time_function = NULL;
    set_print(clique_find_single(graph, 0, 0, FALSE, NULL));
}
