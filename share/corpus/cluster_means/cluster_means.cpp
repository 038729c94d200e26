// Clusters feature vectors by k-means, starting from centres chosen farthest first.
// Arguments: samples, dimensions, clusters, iterations, seed.
#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "../common.h"

namespace {

using Features = std::vector<float>;
using Table = std::vector<Features>;

float squared_distance(const Features &a, const Features &b)
{
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0f, std::plus<>(),
                              [](float x, float y) { return (x - y) * (x - y); });
}

Table farthest_first(const Table &samples, size_t clusters)
{
    Table centres{samples.front()};
    std::vector<float> gap(samples.size(), std::numeric_limits<float>::max());
    while (centres.size() < clusters) {
        for (size_t i = 0; i < samples.size(); i++)
            gap[i] = std::min(gap[i], squared_distance(samples[i], centres.back()));
        centres.push_back(samples[std::max_element(gap.begin(), gap.end()) - gap.begin()]);
    }
    return centres;
}

std::pair<size_t, float> nearest(const Table &centres, const Features &sample)
{
    std::pair<size_t, float> best{0, std::numeric_limits<float>::max()};
    for (size_t k = 0; k < centres.size(); k++)
        if (float gap = squared_distance(sample, centres[k]); gap < best.second)
            best = {k, gap};
    return best;
}

// Moves each centre to the mean of its samples; returns the scatter before the move.
double refine(Table &centres, const Table &samples)
{
    Table totals(centres.size(), Features(samples.front().size()));
    std::vector<int> members(centres.size());
    double scatter = 0.0;
    for (const Features &sample : samples) {
        auto [k, gap] = nearest(centres, sample);
        std::transform(sample.begin(), sample.end(), totals[k].begin(), totals[k].begin(),
                       std::plus<>());
        members[k]++;
        scatter += gap;
    }
    for (size_t k = 0; k < centres.size(); k++)
        if (int count = members[k])
            std::transform(totals[k].begin(), totals[k].end(), centres[k].begin(),
                           [count](float total) { return total / count; });
    return scatter;
}

} // namespace

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 1, 1000000);
    int dimensions = int_arg(argc, argv, 2, 1, 512);
    int clusters = int_arg(argc, argv, 3, 1, count);
    int iterations = int_arg(argc, argv, 4, 1, 100000);
    Rng rng = rng_arg(argc, argv, 5);

    Table samples(count, Features(dimensions));
    for (Features &sample : samples) {
        uint32_t corner = rng_next(&rng) % 64;
        for (int d = 0; d < dimensions; d++)
            sample[d] = (corner >> d % 6 & 1) + 1.5 * rng_unit(&rng);
    }

    Table centres = farthest_first(samples, clusters);
    uint64_t sum = 0;
    for (int i = 0; i < iterations; i++)
        sum = mix_double(sum, refine(centres, samples));
    print_checksum(sum);
    return 0;
}
