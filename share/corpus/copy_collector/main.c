/* Updates versions of a persistent digital search tree on a garbage-collected heap.
   Arguments: keys, words in each half of the heap, updates, seed. */
#include "../common.h"
#include "heap.h"

enum { KEY, RECORD, LEFT, RIGHT, NODE_FIELDS };
enum { MAX_RECORD = 6, WORDS_PER_UPDATE = 32 * (NODE_FIELDS + 1) + MAX_RECORD + 1 };

/* Copies the path to `key`; the bits of `route` steer it. */
static Value with_record(Heap *heap, Value tree, uint32_t key, uint32_t route, Value record)
{
    Value node[NODE_FIELDS] = {tag(key), NIL, NIL, NIL};
    if (tree != NIL)
        memcpy(node, fields(heap, tree), sizeof node);
    if (node[KEY] == tag(key)) {
        node[RECORD] = record;
    } else {
        int side = route & 1 ? RIGHT : LEFT;
        node[side] = with_record(heap, node[side], key, route >> 1, record);
    }
    return heap_tuple(heap, NODE_FIELDS, node);
}

static uint64_t fold(const Heap *heap, Value value, uint64_t sum)
{
    if (value == NIL || value & 1)
        return mix(sum, value);
    const Value *tuple = fields(heap, value);
    for (uint32_t i = 0; i < untag(tuple[-1]); i++)
        sum = fold(heap, tuple[i], sum);
    return sum;
}

int main(int argc, char **argv)
{
    int keys = int_arg(argc, argv, 1, 1, 1000000);
    Heap heap = {.capacity = int_arg(argc, argv, 2, WORDS_PER_UPDATE, 100000000)};
    int updates = int_arg(argc, argv, 3, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 4);

    heap.space = allocate(heap.capacity, sizeof(Value));
    heap.reserve = allocate(heap.capacity, sizeof(Value));
    for (int update = 0; update < updates; update++) {
        heap_reserve(&heap, WORDS_PER_UPDATE);
        Value record[MAX_RECORD];
        uint32_t key = rng_below(&rng, keys), count = 1 + rng_below(&rng, MAX_RECORD);
        for (uint32_t i = 0; i < count; i++)
            record[i] = tag(update + i);
        heap.roots[0] = with_record(&heap, heap.roots[0], key, key,
                                    heap_tuple(&heap, count, record));
        if (update % 16 == 0)
            heap.roots[1 + update / 16 % (ROOTS - 1)] = heap.roots[0];
    }

    uint64_t sum = heap.collections;
    for (int i = 0; i < ROOTS; i++)
        sum = fold(&heap, heap.roots[i], sum);
    print_checksum(sum);

    free(heap.space);
    free(heap.reserve);
    return 0;
}
