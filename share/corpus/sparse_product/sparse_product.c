/* Multiplies banded sparse matrices by their transposes, a row at a time.
   Arguments: order, entries per row, bandwidth, products, seed. */
#include "../common.h"

typedef struct {
    uint32_t column;
    float value;
} Entry;

typedef struct {
    uint32_t order;
    size_t *start;
    Entry *entries;
} Matrix;

static Matrix new_matrix(uint32_t order, size_t capacity)
{
    return (Matrix){order, allocate(order + 2, sizeof(size_t)), allocate(capacity, sizeof(Entry))};
}

static void release(Matrix matrix)
{
    free(matrix.start);
    free(matrix.entries);
}

static void transpose(const Matrix *a, Matrix *t)
{
    memset(t->start, 0, (a->order + 2) * sizeof(size_t));
    for (size_t k = 0; k < a->start[a->order]; k++)
        t->start[a->entries[k].column + 2]++;
    for (uint32_t i = 2; i <= a->order; i++)
        t->start[i] += t->start[i - 1];
    for (uint32_t i = 0; i < a->order; i++)
        for (size_t k = a->start[i]; k < a->start[i + 1]; k++)
            t->entries[t->start[a->entries[k].column + 1]++] = (Entry){i, a->entries[k].value};
}

static void multiply(const Matrix *a, const Matrix *b, Matrix *c)
{
    size_t *slot = allocate(a->order, sizeof *slot); /* one past a column's latest entry */
    size_t used = 0;
    for (uint32_t i = 0; i < a->order; i++) {
        for (size_t k = a->start[i]; k < a->start[i + 1]; k++) {
            Entry left = a->entries[k];
            for (size_t m = b->start[left.column]; m < b->start[left.column + 1]; m++) {
                Entry right = b->entries[m];
                if (slot[right.column] <= c->start[i]) {
                    c->entries[used] = (Entry){right.column, 0.0f};
                    slot[right.column] = ++used;
                }
                c->entries[slot[right.column] - 1].value += left.value * right.value;
            }
        }
        c->start[i + 1] = used;
    }
    free(slot);
}

static double squared_norm(const Matrix *a)
{
    double total = 0.0;
    for (size_t k = 0; k < a->start[a->order]; k++)
        total += (double)a->entries[k].value * a->entries[k].value;
    return total;
}

int main(int argc, char **argv)
{
    int order = int_arg(argc, argv, 1, 1, 100000);
    int per_row = int_arg(argc, argv, 2, 1, 200);
    int band = int_arg(argc, argv, 3, 1, 1000);
    int products = int_arg(argc, argv, 4, 1, 100000);
    Rng rng = rng_arg(argc, argv, 5);

    Matrix a = new_matrix(order, (size_t)order * per_row);
    Matrix t = new_matrix(order, (size_t)order * per_row);
    Matrix c = new_matrix(order, (size_t)order * 2 * band);
    uint64_t sum = 0;
    for (int product = 0; product < products; product++) {
        for (int i = 0; i < order; i++) {
            a.start[i + 1] = a.start[i] + per_row;
            for (size_t k = a.start[i]; k < a.start[i + 1]; k++) {
                a.entries[k].column = (i + rng_below(&rng, band)) % order;
                a.entries[k].value = rng_unit(&rng) - 0.5;
            }
        }
        transpose(&a, &t);
        multiply(&a, &t, &c);
        sum = mix_double(mix(sum, c.start[order]), squared_norm(&c));
    }
    print_checksum(sum);

    release(a);
    release(t);
    release(c);
    return 0;
}
