/* Scores every pair in a family of DNA strings by local alignment with affine gap costs
   and by edit distance. Arguments: strings, length, seed. */
#include "../common.h"

enum { MATCH = 3, MISMATCH = -2, GAP_OPEN = 5, GAP_EXTEND = 1 };

static int max(int a, int b)
{
    return a > b ? a : b;
}

static int min(int a, int b)
{
    return a < b ? a : b;
}

static int local_score(const char *a, const char *b, int length, int *score, int *vertical)
{
    int best = 0;
    for (int j = 0; j <= length; j++)
        score[j] = vertical[j] = 0;
    for (int i = 1; i <= length; i++) {
        int diagonal = 0, horizontal = 0;
        for (int j = 1; j <= length; j++) {
            vertical[j] = max(vertical[j] - GAP_EXTEND, score[j] - GAP_OPEN);
            horizontal = max(horizontal - GAP_EXTEND, score[j - 1] - GAP_OPEN);
            int paired = diagonal + (a[i - 1] == b[j - 1] ? MATCH : MISMATCH);
            diagonal = score[j];
            score[j] = max(max(paired, 0), max(vertical[j], horizontal));
            if (score[j] > best)
                best = score[j];
        }
    }
    return best;
}

static int edit_distance(const char *a, const char *b, int length, int *above, int *row)
{
    for (int j = 0; j <= length; j++)
        above[j] = j;
    for (int i = 1; i <= length; i++) {
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int replace = above[j - 1] + (a[i - 1] != b[j - 1]);
            row[j] = min(replace, min(above[j], row[j - 1]) + 1);
        }
        int *spare = above;
        above = row;
        row = spare;
    }
    return above[length];
}

/* Copies `parent` with occasional insertions and deletions. */
static void mutate(const char *parent, char *child, int length, Rng *rng)
{
    for (int i = 0, from = 0; i < length; i++) {
        int event = rng_below(rng, 20);
        if (event == 0)
            from++;
        child[i] = event == 1 || from >= length ? "ACGT"[rng_below(rng, 4)] : parent[from++];
    }
}

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 2, 10000);
    int length = int_arg(argc, argv, 2, 1, 100000);
    Rng rng = rng_arg(argc, argv, 3);

    char *family = allocate(count, length);
    int *first = allocate(length + 1, sizeof(int));
    int *second = allocate(length + 1, sizeof(int));
    for (int i = 0; i < length; i++)
        family[i] = "ACGT"[rng_below(&rng, 4)];
    for (int s = 1; s < count; s++) {
        const char *parent = family + rng_below(&rng, s) * length;
        mutate(parent, family + s * length, length, &rng);
    }

    uint64_t sum = 0;
    for (int s = 0; s < count; s++) {
        for (int t = 0; t < s; t++) {
            const char *a = family + s * length, *b = family + t * length;
            sum = mix(sum, local_score(a, b, length, first, second));
            sum = mix(sum, edit_distance(a, b, length, first, second));
        }
    }
    print_checksum(sum);

    free(family);
    free(first);
    free(second);
    return 0;
}
