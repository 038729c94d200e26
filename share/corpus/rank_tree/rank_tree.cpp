// Tracks the median of a sliding window, and each new value's rank, in an AVL tree.
// Arguments: values, window size, seed.
#include <algorithm>
#include <memory>
#include <vector>

#include "../common.h"

namespace {

template <typename Key>
class RankTree {
public:
    void insert(const Key &key) { insert(root_, key); }
    void erase(const Key &key) { erase(root_, key); }
    int size() const { return size(root_); }

    // The number of keys below `key`.
    int rank(const Key &key) const
    {
        int below = 0;
        for (const Node *node = root_.get(); node;) {
            bool right = node->key < key;
            if (right)
                below += size(node->child[0]) + 1;
            node = node->child[right].get();
        }
        return below;
    }

    const Key &select(int index) const
    {
        const Node *node = root_.get();
        while (index != size(node->child[0])) {
            bool right = index > size(node->child[0]);
            if (right)
                index -= size(node->child[0]) + 1;
            node = node->child[right].get();
        }
        return node->key;
    }

private:
    struct Node;
    using Link = std::unique_ptr<Node>;

    struct Node {
        explicit Node(const Key &k) : key(k) {}
        Key key;
        int height = 1, size = 1;
        Link child[2];
    };

    static int height(const Link &node) { return node ? node->height : 0; }
    static int size(const Link &node) { return node ? node->size : 0; }

    static void refresh(Node &node)
    {
        node.height = 1 + std::max(height(node.child[0]), height(node.child[1]));
        node.size = 1 + size(node.child[0]) + size(node.child[1]);
    }

    // Rotates the child on `side` into its parent's place.
    static void lift(Link &node, int side)
    {
        Link top = std::move(node->child[side]);
        node->child[side] = std::move(top->child[1 - side]);
        refresh(*node);
        top->child[1 - side] = std::move(node);
        refresh(*top);
        node = std::move(top);
    }

    static void rebalance(Link &node)
    {
        refresh(*node);
        int lean = height(node->child[1]) - height(node->child[0]);
        if (lean >= -1 && lean <= 1)
            return;
        int side = lean > 0;
        Link &heavy = node->child[side];
        if (height(heavy->child[1 - side]) > height(heavy->child[side]))
            lift(heavy, 1 - side);
        lift(node, side);
    }

    static void insert(Link &node, const Key &key)
    {
        if (!node) {
            node = std::make_unique<Node>(key);
            return;
        }
        insert(node->child[node->key < key], key);
        rebalance(node);
    }

    static void erase(Link &node, const Key &key)
    {
        if (!node)
            return;
        if (key != node->key) {
            erase(node->child[node->key < key], key);
        } else if (node->child[0] && node->child[1]) {
            const Node *successor = node->child[1].get();
            while (successor->child[0])
                successor = successor->child[0].get();
            node->key = successor->key;
            erase(node->child[1], node->key);
        } else {
            Link only = std::move(node->child[node->child[0] ? 0 : 1]);
            node = std::move(only);
            return;
        }
        rebalance(node);
    }

    Link root_;
};

} // namespace

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 1, 10000000);
    int window = int_arg(argc, argv, 2, 1, 10000000);
    Rng rng = rng_arg(argc, argv, 3);

    std::vector<int> values(count);
    for (int i = 0; i < count; i++)
        values[i] = i + rng_below(&rng, 1000000);

    RankTree<int> tree;
    uint64_t sum = 0;
    for (int i = 0; i < count; i++) {
        if (i >= window)
            tree.erase(values[i - window]);
        tree.insert(values[i]);
        sum = mix(sum, tree.select(tree.size() / 2));
        sum = mix(sum, tree.rank(values[i]));
    }
    print_checksum(sum);
    return 0;
}
