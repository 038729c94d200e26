/* Derives a canonical code from the frequencies in a block. */
#include "huffman.h"

static void choose_lengths(uint32_t *weight, uint8_t *length)
{
    int leaves[SYMBOLS], parent[2 * SYMBOLS] = {0}, count = 0;
    for (int symbol = 0; symbol < SYMBOLS; symbol++) {
        if (!weight[symbol])
            continue;
        int at = count++;
        for (; at > 0 && weight[leaves[at - 1]] > weight[symbol]; at--)
            leaves[at] = leaves[at - 1];
        leaves[at] = symbol;
    }
    /* Branches arise in order of weight, so the lightest node heads one of two queues. */
    int leaf = 0, branch = SYMBOLS;
    for (int made = SYMBOLS; made < SYMBOLS + count - 1; made++)
        for (int side = 0; side < 2; side++) {
            int take_leaf =
                leaf < count && (branch == made || weight[leaves[leaf]] <= weight[branch]);
            int child = take_leaf ? leaves[leaf++] : branch++;
            parent[child] = made;
            weight[made] += weight[child];
        }
    for (int i = 0; i < count; i++) {
        int depth = 0;
        for (int node = parent[leaves[i]]; node; node = parent[node])
            depth++;
        length[leaves[i]] = depth ? depth : 1;
    }
}

void code_build(Code *code, const uint8_t *data, size_t size)
{
    uint32_t weight[2 * SYMBOLS] = {0};
    for (size_t i = 0; i < size; i++)
        weight[data[i]]++;
    *code = (Code){0};
    choose_lengths(weight, code->length);

    uint32_t word = 0;
    for (int bits = 1, rank = 0; bits <= MAX_BITS; bits++, word <<= 1)
        for (int symbol = 0; symbol < SYMBOLS; symbol++)
            if (code->length[symbol] == bits) {
                code->word[symbol] = word++;
                code->of_length[bits]++;
                code->in_order[rank++] = symbol;
            }
}
