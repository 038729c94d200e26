// Finds the maximum flow through layered pipe networks, by level graphs and blocking flows.
// Arguments: layers, junctions per layer, pipes per junction, networks, seed.
#include <algorithm>
#include <limits>
#include <queue>
#include <vector>

#include "../common.h"

namespace {

template <typename Amount>
class Network {
public:
    explicit Network(int junctions) : first_(junctions, none) {}

    // A pipe and its reverse are neighbours: their indices differ in the lowest bit.
    void connect(int from, int to, Amount capacity)
    {
        add_pipe(from, to, capacity);
        add_pipe(to, from, 0);
    }

    Amount saturate(int source, int sink)
    {
        Amount total = 0;
        while (assign_levels(source), level_[sink] != none) {
            untried_ = first_;
            total += push(source, sink, std::numeric_limits<Amount>::max());
        }
        return total;
    }

    size_t source_side() const
    {
        return std::count_if(level_.begin(), level_.end(), [](int level) { return level != none; });
    }

private:
    static constexpr int none = -1;

    struct Pipe {
        int to, next;
        Amount spare;
    };

    void add_pipe(int from, int to, Amount capacity)
    {
        pipes_.push_back({to, first_[from], capacity});
        first_[from] = int(pipes_.size()) - 1;
    }

    void assign_levels(int source)
    {
        level_.assign(first_.size(), none);
        level_[source] = 0;
        std::queue<int> waiting;
        for (waiting.push(source); !waiting.empty(); waiting.pop())
            for (int p = first_[waiting.front()]; p != none; p = pipes_[p].next)
                if (pipes_[p].spare > 0 && level_[pipes_[p].to] == none) {
                    level_[pipes_[p].to] = level_[waiting.front()] + 1;
                    waiting.push(pipes_[p].to);
                }
    }

    Amount push(int at, int sink, Amount offered)
    {
        if (at == sink)
            return offered;
        Amount sent = 0;
        for (int &p = untried_[at]; p != none; p = pipes_[p].next) {
            Pipe &pipe = pipes_[p];
            if (pipe.spare == 0 || level_[pipe.to] != level_[at] + 1)
                continue;
            Amount taken = push(pipe.to, sink, std::min(offered - sent, pipe.spare));
            pipe.spare -= taken;
            pipes_[p ^ 1].spare += taken;
            sent += taken;
            if (sent == offered)
                break;
        }
        return sent;
    }

    std::vector<Pipe> pipes_;
    std::vector<int> first_, untried_, level_;
};

} // namespace

int main(int argc, char **argv)
{
    int layers = int_arg(argc, argv, 1, 1, 100);
    int width = int_arg(argc, argv, 2, 1, 2000);
    int pipes = int_arg(argc, argv, 3, 1, 50);
    int networks = int_arg(argc, argv, 4, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 5);

    const int source = layers * width, sink = source + 1;
    uint64_t sum = 0;
    while (networks--) {
        Network<int64_t> network(sink + 1);
        for (int i = 0; i < width; i++) {
            network.connect(source, i, 50 * pipes);
            network.connect(source - 1 - i, sink, 50 * pipes);
        }
        for (int from = 0; from < source - width; from++)
            for (int k = 0; k < pipes; k++) {
                int to = (from / width + 1) * width + rng_below(&rng, width);
                network.connect(from, to, 1 + rng_below(&rng, 100));
            }
        sum = mix(sum, network.saturate(source, sink));
        sum = mix(sum, network.source_side());
    }
    print_checksum(sum);
    return 0;
}
