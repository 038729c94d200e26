/* Sorts names by three-way radix quicksort and by a generic heapsort, then looks them up.
   Arguments: names, letters in the alphabet, rounds, seed. */
#include "../common.h"

enum { ROOM = 20 };

typedef const char *Name;
typedef int Comparison(const void *, const void *);

static int compare_from(Name a, Name b, int depth)
{
    while (a[depth] && a[depth] == b[depth])
        depth++;
    return a[depth] - b[depth];
}

static int compare_names(const void *a, const void *b)
{
    return compare_from(*(const Name *)a, *(const Name *)b, 0);
}

static void swap(Name *a, Name *b)
{
    Name kept = *a;
    *a = *b;
    *b = kept;
}

/* The names agree in their first `depth` letters. */
static void radix_quicksort(Name *names, int count, int depth)
{
    while (count > 8) {
        int pivot = names[count / 2][depth], less = 0, more = count;
        for (int i = 0; i < more;) {
            if (names[i][depth] < pivot)
                swap(&names[less++], &names[i++]);
            else if (names[i][depth] > pivot)
                swap(&names[--more], &names[i]);
            else
                i++;
        }
        radix_quicksort(names, less, depth);
        if (pivot)
            radix_quicksort(names + less, more - less, depth + 1);
        names += more;
        count -= more;
    }
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && compare_from(names[j - 1], names[j], depth) > 0; j--)
            swap(&names[j - 1], &names[j]);
}

static void swap_bytes(char *a, char *b, size_t size)
{
    while (size--) {
        char kept = *a;
        *a++ = *b;
        *b++ = kept;
    }
}

static void sift(char *items, size_t at, size_t count, size_t size, Comparison *compare)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && compare(items + child * size, items + (child + 1) * size) < 0)
            child++;
        if (compare(items + at * size, items + child * size) >= 0)
            break;
        swap_bytes(items + at * size, items + child * size, size);
    }
}

static void heap_sort(void *items, size_t count, size_t size, Comparison *compare)
{
    for (size_t at = count / 2; at-- > 0;)
        sift(items, at, count, size, compare);
    while (count-- > 1) {
        swap_bytes(items, (char *)items + count * size, size);
        sift(items, 0, count, size, compare);
    }
}

static int first_not_before(const Name *names, int count, Name wanted)
{
    int low = 0;
    while (low < count) {
        int middle = low + (count - low) / 2;
        if (compare_from(names[middle], wanted, 0) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 1, 5000000);
    int letters = int_arg(argc, argv, 2, 1, 26);
    int rounds = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    char (*pool)[ROOM] = allocate(count, ROOM);
    Name *quick = allocate(count, sizeof(Name)), *heaped = allocate(count, sizeof(Name));
    uint64_t sum = 0;
    while (rounds--) {
        for (int i = 0; i < count; i++) {
            int length = 4 + rng_below(&rng, ROOM - 4);
            for (int k = 0; k < length; k++)
                pool[i][k] = 'a' + rng_below(&rng, letters);
            pool[i][length] = '\0';
            quick[i] = heaped[i] = pool[i];
        }
        radix_quicksort(quick, count, 0);
        heap_sort(heaped, count, sizeof(Name), compare_names);
        for (int i = 0; i < count; i++) {
            if (compare_names(&quick[i], &heaped[i]) != 0)
                fail("the sorts disagree");
            sum = mix(sum, first_not_before(quick, count, pool[i]));
        }
    }
    print_checksum(sum);

    free(pool);
    free(quick);
    free(heaped);
    return 0;
}
