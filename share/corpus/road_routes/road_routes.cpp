// Finds travel times (Dijkstra) and hop counts (breadth-first) from depots in a road network.
// Arguments: junctions, roads per junction, depots, seed.
#include <algorithm>
#include <vector>

#include "../common.h"

namespace {

constexpr int unreached = INT32_MAX;

struct Road {
    int to;
    int minutes;
};

class Network {
public:
    explicit Network(int junctions) : roads_(junctions) {}

    void connect(int a, int b, int minutes)
    {
        roads_[a].push_back({b, minutes});
        roads_[b].push_back({a, minutes});
    }

    std::vector<int> travel_times(int source) const
    {
        auto later = [](const Road &a, const Road &b) { return a.minutes > b.minutes; };
        std::vector<int> times(roads_.size(), unreached);
        std::vector<Road> frontier{{source, 0}};
        times[source] = 0;
        while (!frontier.empty()) {
            std::pop_heap(frontier.begin(), frontier.end(), later);
            Road nearest = frontier.back();
            frontier.pop_back();
            if (nearest.minutes > times[nearest.to])
                continue;
            for (const Road &road : roads_[nearest.to]) {
                int arrival = nearest.minutes + road.minutes;
                if (arrival < times[road.to]) {
                    times[road.to] = arrival;
                    frontier.push_back({road.to, arrival});
                    std::push_heap(frontier.begin(), frontier.end(), later);
                }
            }
        }
        return times;
    }

    std::vector<int> hop_counts(int source) const
    {
        std::vector<int> hops(roads_.size(), unreached);
        std::vector<int> queue{source};
        hops[source] = 0;
        for (size_t head = 0; head < queue.size(); head++) {
            int junction = queue[head];
            for (const Road &road : roads_[junction]) {
                if (hops[road.to] == unreached) {
                    hops[road.to] = hops[junction] + 1;
                    queue.push_back(road.to);
                }
            }
        }
        return hops;
    }

private:
    std::vector<std::vector<Road>> roads_;
};

} // namespace

int main(int argc, char **argv)
{
    int junctions = int_arg(argc, argv, 1, 2, 1000000);
    int roads = int_arg(argc, argv, 2, 1, 100);
    int depots = int_arg(argc, argv, 3, 1, 100000);
    Rng rng = rng_arg(argc, argv, 4);

    Network network(junctions);
    for (int from = 0; from < junctions; from++) {
        for (int i = 0; i < roads; i++) {
            int span = 1 + rng_below(&rng, 400);
            network.connect(from, (from + span) % junctions, 1 + span / 8 + rng_below(&rng, 60));
        }
    }

    uint64_t sum = 0;
    for (int i = 0; i < depots; i++) {
        int depot = rng_below(&rng, junctions);
        std::vector<int> times = network.travel_times(depot);
        std::vector<int> hops = network.hop_counts(depot);
        sum = mix_bytes(sum, times.data(), times.size() * sizeof(int));
        sum = mix_bytes(sum, hops.data(), hops.size() * sizeof(int));
    }
    print_checksum(sum);
    return 0;
}
