// Keeps account balances in a B+ tree, under deposits and scans of ranges.
// Arguments: accounts, longest scan, operations, seed.
#include <algorithm>
#include <array>
#include <memory>

#include "../common.h"

namespace {

template <typename Key, typename Value, int Width>
class Tree {
public:
    // Splits full nodes on the way down, so that a parent always has room.
    Value &operator[](Key key)
    {
        if (root_->count == Width) {
            auto top = std::make_unique<Branch>();
            top->children[0] = std::move(root_);
            top->split_child(0);
            root_ = std::move(top);
        }
        Node *node = root_.get();
        while (!node->is_leaf) {
            auto &branch = static_cast<Branch &>(*node);
            int slot = branch.after(key);
            if (branch.children[slot]->count == Width) {
                branch.split_child(slot);
                slot += !(key < branch.keys[slot]);
            }
            node = branch.children[slot].get();
        }
        auto &leaf = static_cast<Leaf &>(*node);
        int slot = leaf.after(key);
        if (slot > 0 && leaf.keys[slot - 1] == key)
            return leaf.values[slot - 1];
        insert_at(leaf.keys, leaf.count, slot, key);
        insert_at(leaf.values, leaf.count++, slot, Value());
        return leaf.values[slot];
    }

    template <typename Visitor>
    void scan_after(Key key, int limit, Visitor visit) const
    {
        const Node *node = root_.get();
        while (!node->is_leaf)
            node = static_cast<const Branch *>(node)->children[node->after(key)].get();
        int slot = node->after(key);
        for (auto *leaf = static_cast<const Leaf *>(node); leaf; leaf = leaf->next, slot = 0)
            for (; slot < leaf->count; slot++) {
                if (limit-- == 0)
                    return;
                visit(leaf->keys[slot], leaf->values[slot]);
            }
    }

private:
    template <typename Array, typename Item>
    static void insert_at(Array &items, int count, int slot, Item item)
    {
        for (int i = count; i > slot; i--)
            items[i] = std::move(items[i - 1]);
        items[slot] = std::move(item);
    }

    struct Node {
        explicit Node(bool leaf) : is_leaf(leaf) {}
        virtual ~Node() = default;
        // Moves the upper half to a new node, whose lower bound is keys[Width / 2].
        virtual std::unique_ptr<Node> split() = 0;
        int after(Key key) const
        {
            return int(std::upper_bound(keys.begin(), keys.begin() + count, key) - keys.begin());
        }
        bool is_leaf;
        int count = 0;
        std::array<Key, Width> keys{};
    };

    struct Leaf final : Node {
        Leaf() : Node(true) {}
        std::unique_ptr<Node> split() override
        {
            auto right = std::make_unique<Leaf>();
            std::copy(this->keys.begin() + Width / 2, this->keys.end(), right->keys.begin());
            std::copy(values.begin() + Width / 2, values.end(), right->values.begin());
            this->count = Width / 2;
            right->count = Width - Width / 2;
            right->next = next;
            next = right.get();
            return right;
        }
        std::array<Value, Width> values{};
        Leaf *next = nullptr;
    };

    struct Branch final : Node {
        Branch() : Node(false) {}
        std::unique_ptr<Node> split() override
        {
            auto right = std::make_unique<Branch>();
            std::copy(this->keys.begin() + Width / 2 + 1, this->keys.end(), right->keys.begin());
            std::move(children.begin() + Width / 2 + 1, children.end(), right->children.begin());
            this->count = Width / 2;
            right->count = Width - Width / 2 - 1;
            return right;
        }
        void split_child(int slot)
        {
            insert_at(this->keys, this->count, slot, children[slot]->keys[Width / 2]);
            insert_at(children, ++this->count, slot + 1, children[slot]->split());
        }
        std::array<std::unique_ptr<Node>, Width + 1> children;
    };

    std::unique_ptr<Node> root_ = std::make_unique<Leaf>();
};

} // namespace

int main(int argc, char **argv)
{
    int accounts = int_arg(argc, argv, 1, 1, 100000000);
    int longest = int_arg(argc, argv, 2, 1, 100000);
    int operations = int_arg(argc, argv, 3, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 4);

    Tree<uint32_t, int64_t, 24> balances;
    uint64_t sum = 0;
    while (operations--) {
        uint32_t account = rng_below(&rng, accounts);
        if (rng_below(&rng, 4)) {
            balances[account] += rng_below(&rng, 2000) - 900;
            continue;
        }
        uint64_t total = 0;
        balances.scan_after(account, rng_below(&rng, longest), [&](uint32_t key, int64_t balance) {
            total += balance < 0 ? key : balance;
        });
        sum = mix(sum, total);
    }
    print_checksum(sum);
    return 0;
}
