// Finds a shortest edit script between each revision of a document and the next, and applies it.
// Arguments: lines, changes per revision, revisions, seed.
#include <algorithm>
#include <vector>

#include "../common.h"

namespace {

struct Line {
    uint32_t hash;
    uint16_t length, indent;
    bool operator==(const Line &other) const
    {
        return hash == other.hash && length == other.length && indent == other.indent;
    }
};

using Document = std::vector<Line>;

enum class Action { insert, remove };

struct Edit {
    Action action;
    int position; // in the old document
    Line line;
};

// A frontier holds the farthest old line reached after some edits, for each number of removals.
using Frontier = std::vector<int>;

Action last_action(const Frontier &before, size_t removals)
{
    if (removals == 0 || (removals < before.size() && before[removals - 1] < before[removals]))
        return Action::insert;
    return Action::remove;
}

std::vector<Edit> trace_back(const std::vector<Frontier> &history, int removals, const Document &to)
{
    std::vector<Edit> script;
    for (auto before = history.rbegin(); before != history.rend(); ++before) {
        Action action = last_action(*before, removals);
        removals -= action == Action::remove;
        int x = (*before)[removals], y = x + int(before->size()) - 1 - 2 * removals;
        script.push_back({action, x, action == Action::insert ? to[y] : Line{}});
    }
    std::reverse(script.begin(), script.end());
    return script;
}

std::vector<Edit> compare(const Document &from, const Document &to)
{
    std::vector<Frontier> history;
    for (int edits = 0;; edits++) {
        Frontier frontier(edits + 1);
        for (int removals = 0; removals <= edits; removals++) {
            size_t x = 0;
            if (edits > 0) {
                const Frontier &before = history.back();
                bool inserts = last_action(before, removals) == Action::insert;
                x = inserts ? before[removals] : before[removals - 1] + 1;
            }
            size_t y = x + edits - 2 * removals;
            for (; x < from.size() && y < to.size() && from[x] == to[y]; y++)
                x++;
            if (x == from.size() && y == to.size())
                return trace_back(history, removals, to);
            frontier[removals] = int(x);
        }
        history.push_back(std::move(frontier));
    }
}

Document patched(const Document &old, const std::vector<Edit> &script)
{
    Document result;
    auto next = old.begin();
    for (const auto &[action, position, line] : script) {
        result.insert(result.end(), next, old.begin() + position);
        next = old.begin() + position;
        if (action == Action::insert)
            result.push_back(line);
        else
            ++next;
    }
    result.insert(result.end(), next, old.end());
    return result;
}

} // namespace

int main(int argc, char **argv)
{
    int lines = int_arg(argc, argv, 1, 1, 1000000);
    int changes = int_arg(argc, argv, 2, 1, 2000);
    int revisions = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    auto random_line = [&rng] {
        uint32_t hash = rng_below(&rng, 3) ? rng_next(&rng) : 0;
        return Line{hash, uint16_t(hash % 80), uint16_t(4 * rng_below(&rng, 2))};
    };
    Document document(lines);
    std::generate(document.begin(), document.end(), random_line);

    uint64_t sum = 0;
    while (revisions--) {
        Document revised;
        for (const Line &line : document) {
            int roll = rng_below(&rng, 2 * int(document.size()));
            if (roll < changes)
                revised.push_back(random_line());
            if (roll < changes || roll >= 2 * changes)
                revised.push_back(line);
        }
        std::vector<Edit> script = compare(document, revised);
        if (patched(document, script) != revised)
            fail("the patch is wrong");
        for (const Edit &edit : script)
            sum = mix(mix(sum, edit.position), edit.line.hash);
    }
    print_checksum(sum);
    return 0;
}
