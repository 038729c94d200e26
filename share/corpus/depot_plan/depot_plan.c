/* Plans deliveries by dynamic programming: all-pairs distances, then the shortest round trip.
   Arguments: towns, stops on the trip, plans, seed. */
#include "../common.h"

enum { MAX_TOWNS = 500, MAX_STOPS = 18, FAR = 1 << 28 };

static int distance[MAX_TOWNS][MAX_TOWNS];

static void build_roads(int towns, Rng *rng)
{
    for (int i = 0; i < towns; i++) {
        for (int j = 0; j < towns; j++)
            distance[i][j] = FAR;
        for (int road = 0; road < 4; road++) {
            int to = road == 0 ? (i + 1) % towns : rng_below(rng, towns);
            distance[i][to] = 1 + rng_below(rng, 200);
        }
        distance[i][i] = 0;
    }
}

static void close_distances(int towns)
{
    for (int via = 0; via < towns; via++)
        for (int i = 0; i < towns; i++)
            for (int j = 0; j < towns; j++) {
                int detour = distance[i][via] + distance[via][j];
                distance[i][j] = detour < distance[i][j] ? detour : distance[i][j];
            }
}

static int most_central(int towns)
{
    int best = 0, best_reach = FAR;
    for (int j = 0; j < towns; j++) {
        int reach = 0;
        for (int i = 0; i < towns; i++)
            if (distance[i][j] > reach)
                reach = distance[i][j];
        if (reach < best_reach) {
            best_reach = reach;
            best = j;
        }
    }
    return best;
}

/* The stops are the first towns. cost[set][last] is the shortest way through `set` to `last`. */
static int round_trip(int depot, int stops, int (*cost)[MAX_STOPS])
{
    unsigned all = (1u << stops) - 1;
    for (unsigned set = 1; set <= all; set++)
        for (int last = 0; last < stops; last++) {
            if (!(set >> last & 1))
                continue;
            unsigned before = set ^ 1u << last;
            int best = before ? FAR : distance[depot][last];
            for (int k = 0; k < stops; k++)
                if ((before >> k & 1) && cost[before][k] + distance[k][last] < best)
                    best = cost[before][k] + distance[k][last];
            cost[set][last] = best;
        }
    int shortest = FAR;
    for (int last = 0; last < stops; last++)
        if (cost[all][last] + distance[last][depot] < shortest)
            shortest = cost[all][last] + distance[last][depot];
    return shortest;
}

int main(int argc, char **argv)
{
    int towns = int_arg(argc, argv, 1, MAX_STOPS, MAX_TOWNS);
    int stops = int_arg(argc, argv, 2, 1, MAX_STOPS);
    int plans = int_arg(argc, argv, 3, 1, 100000);
    Rng rng = rng_arg(argc, argv, 4);

    int (*cost)[MAX_STOPS] = allocate((size_t)1 << stops, sizeof *cost);
    uint64_t sum = 0;
    for (int plan = 0; plan < plans; plan++) {
        build_roads(towns, &rng);
        close_distances(towns);
        int depot = most_central(towns);
        sum = mix(mix(sum, depot), round_trip(depot, stops, cost));
    }
    print_checksum(sum);
    free(cost);
    return 0;
}
