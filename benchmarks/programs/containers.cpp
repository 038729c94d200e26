// A Google Benchmark program on the standard library's containers and streams.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <vector>

static std::vector<std::string> words(int count) {
    std::mt19937 draw(1);
    std::vector<std::string> all(count);
    for (auto &word : all)
        for (unsigned length = 2 + draw() % 9; length--;) word += char('a' + draw() % 7);
    return all;
}

static void sort_words(benchmark::State &state) {
    const auto all = words(2000);
    for (auto _ : state) {
        auto sorted = all;
        std::stable_sort(sorted.begin(), sorted.end());
        benchmark::DoNotOptimize(sorted.data());
    }
}

static void count_words(benchmark::State &state) {
    const auto all = words(2000);
    for (auto _ : state) {
        std::map<std::string, int> counts;
        for (const auto &word : all) counts[word.substr(0, 4)]++;
        benchmark::DoNotOptimize(counts);
    }
}

static void match_words(benchmark::State &state) {
    const auto all = words(500);
    const std::regex pattern("(ab|c+d)[e-g]*a");
    for (auto _ : state)
        for (const auto &word : all) benchmark::DoNotOptimize(std::regex_search(word, pattern));
}

BENCHMARK(sort_words);
BENCHMARK(count_words);
BENCHMARK(match_words);
BENCHMARK_MAIN();
