/* Sorts the suffixes of repetitive texts by prefix doubling, and measures their repeats.
   Arguments: text length, letters in the alphabet, texts, seed. */
#include "../common.h"

typedef struct {
    int size; /* includes a final zero, which occurs nowhere else */
    uint8_t *text;
    int *order, *rank, *scratch, *bucket;
} Index;

static void sort_by_rank(Index *index, int ranks)
{
    memset(index->bucket, 0, (ranks + 1) * sizeof(int));
    for (int i = 0; i < index->size; i++)
        index->bucket[index->rank[i] + 1]++;
    for (int r = 0; r < ranks; r++)
        index->bucket[r + 1] += index->bucket[r];
    for (int i = 0; i < index->size; i++) {
        int suffix = index->scratch[i];
        index->order[index->bucket[index->rank[suffix]]++] = suffix;
    }
}

static void build(Index *index)
{
    int n = index->size, ranks = 256;
    for (int i = 0; i < n; i++) {
        index->rank[i] = index->text[i];
        index->order[i] = i;
    }
    for (int span = 0; span == 0 || ranks < n; span = span ? 2 * span : 1) {
        for (int i = 0; i < n; i++)
            index->scratch[i] = index->order[i] - span + (index->order[i] < span ? n : 0);
        sort_by_rank(index, ranks);
        int *old = index->rank, *fresh = index->scratch;
        ranks = 1;
        fresh[index->order[0]] = 0;
        for (int i = 1; i < n; i++) {
            int a = index->order[i - 1], b = index->order[i];
            ranks += old[a] != old[b] || old[a + span] != old[b + span];
            fresh[b] = ranks - 1;
        }
        index->rank = fresh;
        index->scratch = old;
    }
}

/* Totals the prefixes that neighbours in the order have in common. */
static uint64_t repetition(const Index *index)
{
    uint64_t total = 0;
    for (int i = 0, shared = 0; i < index->size - 1; i++) {
        int other = index->order[index->rank[i] - 1];
        while (index->text[i + shared] == index->text[other + shared])
            shared++;
        total += shared;
        if (shared)
            shared--;
    }
    return total;
}

static void write_text(uint8_t *text, int length, int letters, Rng *rng)
{
    for (int at = 0; at < length;) {
        if (at > 0 && rng_below(rng, 30) == 0) {
            int from = rng_below(rng, at);
            for (int left = rng_below(rng, 60); left > 0 && at < length; left--)
                text[at++] = text[from++];
        } else {
            text[at++] = 1 + rng_below(rng, letters);
        }
    }
}

int main(int argc, char **argv)
{
    int length = int_arg(argc, argv, 1, 1, 10000000);
    int letters = int_arg(argc, argv, 2, 1, 255);
    int texts = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    int n = length + 1;
    Index index = {n, allocate(n, 1), allocate(n, sizeof(int)), allocate(n, sizeof(int)),
                   allocate(n, sizeof(int)), allocate(n + 256, sizeof(int))};
    uint64_t sum = 0;
    while (texts--) {
        write_text(index.text, length, letters, &rng);
        build(&index);
        sum = mix_bytes(mix(sum, repetition(&index)), index.order, n * sizeof(int));
    }
    print_checksum(sum);

    free(index.text);
    free(index.order);
    free(index.rank);
    free(index.scratch);
    free(index.bucket);
    return 0;
}
