/* Runs the Game of Life on a torus, 64 cells to a word, with adders made of logic operations.
   Arguments: words per row, rows, generations, seed. */
#include "../common.h"

typedef uint64_t Word;

/* A two-bit count for each of a word's cells. */
typedef struct {
    Word ones, twos;
} Count;

static Count add_three(Word a, Word b, Word c)
{
    return (Count){a ^ b ^ c, (a & b) | (c & (a ^ b))};
}

/* Counts each cell with its left and right neighbours. */
static void count_row(const Word *row, int words, Count *counts)
{
    for (int i = 0; i < words; i++) {
        Word before = row[i ? i - 1 : words - 1], after = row[i + 1 < words ? i + 1 : 0];
        counts[i] = add_three(row[i] << 1 | before >> 63, row[i], row[i] >> 1 | after << 63);
    }
}

/* A cell lives if its block of nine holds three, or four with itself among them. */
static void renew_row(Word *row, int words, const Count *above, const Count *level,
                      const Count *below)
{
    for (int i = 0; i < words; i++) {
        Count low = add_three(above[i].ones, level[i].ones, below[i].ones);
        Count high = add_three(above[i].twos, level[i].twos, below[i].twos);
        Word twos = low.twos ^ high.ones, fours = high.twos ^ (low.twos & high.ones);
        row[i] = (low.ones & twos & ~fours) | (row[i] & ~low.ones & ~twos & fours);
    }
}

static unsigned population(const Word *cells, int count)
{
    unsigned total = 0;
    for (int i = 0; i < count; i++) {
        Word w = cells[i] - (cells[i] >> 1 & 0x5555555555555555u);
        w = (w & 0x3333333333333333u) + (w >> 2 & 0x3333333333333333u);
        total += ((w + (w >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56;
    }
    return total;
}

int main(int argc, char **argv)
{
    int words = int_arg(argc, argv, 1, 1, 1000);
    int rows = int_arg(argc, argv, 2, 3, 10000);
    int generations = int_arg(argc, argv, 3, 1, 10000000);
    Rng rng = rng_arg(argc, argv, 4);

    Word *cells = allocate(words * rows, sizeof(Word));
    Count *counts = allocate(words * rows, sizeof(Count));
    for (int i = 0; i < words * rows; i++) {
        cells[i] = rng_next(&rng);
        cells[i] = cells[i] << 32 | rng_next(&rng);
    }

    uint64_t sum = 0;
    for (int generation = 0; generation < generations; generation++) {
        for (int y = 0; y < rows; y++)
            count_row(cells + y * words, words, counts + y * words);
        for (int y = 0; y < rows; y++)
            renew_row(cells + y * words, words, counts + (y + rows - 1) % rows * words,
                      counts + y * words, counts + (y + 1) % rows * words);
        if (generation % 4 == 0) {
            sum = mix(sum, population(cells, words * rows));
            int stirred = rng_below(&rng, words * rows);
            cells[stirred] ^= rng_next(&rng);
        }
    }
    print_checksum(mix_bytes(sum, cells, words * rows * sizeof(Word)));

    free(cells);
    free(counts);
    return 0;
}
