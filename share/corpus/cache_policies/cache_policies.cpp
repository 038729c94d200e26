// Replays a trace of page requests through caches with different rules of eviction.
// Arguments: capacity, pages, requests, seed.
#include <list>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "../common.h"

namespace {

using Page = uint32_t;

class Cache {
public:
    virtual ~Cache() = default;
    // Tells whether the page was present.
    virtual bool request(Page page) = 0;
};

class LeastRecent final : public Cache {
public:
    explicit LeastRecent(size_t capacity) : capacity_(capacity) {}

    bool request(Page page) override
    {
        if (auto found = places_.find(page); found != places_.end()) {
            order_.splice(order_.begin(), order_, found->second);
            return true;
        }
        if (order_.size() < capacity_) {
            places_.emplace(page, order_.insert(order_.begin(), page));
            return false;
        }
        auto handle = places_.extract(order_.back());
        handle.key() = order_.back() = page;
        order_.splice(order_.begin(), order_, handle.mapped());
        places_.insert(std::move(handle));
        return false;
    }

private:
    size_t capacity_;
    std::list<Page> order_;
    std::unordered_map<Page, std::list<Page>::iterator> places_;
};

class SecondChance final : public Cache {
public:
    SecondChance(size_t capacity, size_t pages) : frames_(capacity), present_(pages), used_(pages)
    {
    }

    bool request(Page page) override
    {
        if (present_[page]) {
            used_[page] = true;
            return true;
        }
        for (; frames_[hand_] && used_[*frames_[hand_]]; turn())
            used_[*frames_[hand_]] = false;
        if (frames_[hand_])
            present_[*frames_[hand_]] = false;
        frames_[hand_] = page;
        present_[page] = true;
        turn();
        return false;
    }

private:
    void turn() { hand_ = (hand_ + 1) % frames_.size(); }

    std::vector<std::optional<Page>> frames_;
    std::vector<bool> present_, used_;
    size_t hand_ = 0;
};

template <int Ways>
class SetAssociative final : public Cache {
public:
    explicit SetAssociative(size_t capacity) : slots_((capacity + Ways - 1) / Ways * Ways) {}

    bool request(Page page) override
    {
        Slot *set = &slots_[page % (slots_.size() / Ways) * Ways], *oldest = set;
        for (Slot *slot = set; slot != set + Ways; ++slot) {
            if (slot->stamp && slot->page == page) {
                slot->stamp = ++now_;
                return true;
            }
            if (slot->stamp < oldest->stamp)
                oldest = slot;
        }
        *oldest = {page, ++now_};
        return false;
    }

private:
    struct Slot {
        Page page;
        uint32_t stamp;
    };
    std::vector<Slot> slots_;
    uint32_t now_ = 0;
};

} // namespace

int main(int argc, char **argv)
{
    int capacity = int_arg(argc, argv, 1, 1, 1000000);
    int pages = int_arg(argc, argv, 2, 64, 10000000);
    int requests = int_arg(argc, argv, 3, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 4);

    const std::unique_ptr<Cache> caches[] = {
        std::make_unique<LeastRecent>(capacity), std::make_unique<SecondChance>(capacity, pages),
        std::make_unique<SetAssociative<2>>(capacity),
        std::make_unique<SetAssociative<8>>(capacity)};
    uint64_t sum = 0;
    while (requests--) {
        Page page = rng_below(&rng, pages >> rng_below(&rng, 7));
        unsigned hits = 0;
        for (const auto &cache : caches)
            hits = 2 * hits + cache->request(page);
        sum = mix(sum, hits);
    }
    print_checksum(sum);
    return 0;
}
