/* Keeps account balances in a growing open-addressing table under deposits, look-ups
   and removals. Arguments: operations, distinct accounts, seed. */
#include "../common.h"

typedef struct {
    uint32_t key; /* zero marks a free slot */
    uint32_t value;
} Slot;

typedef struct {
    Slot *slots;
    size_t mask, used;
} Table;

static size_t home_of(const Table *table, uint32_t key)
{
    key *= 0x2c9277b5u;
    key ^= key >> 15;
    key *= 0x6b43a9b5u;
    return (key ^ (key >> 14)) & table->mask;
}

/* Returns the slot that holds `key`, or the free one where it belongs. */
static Slot *probe(const Table *table, uint32_t key)
{
    size_t i = home_of(table, key);
    while (table->slots[i].key != 0 && table->slots[i].key != key)
        i = (i + 1) & table->mask;
    return &table->slots[i];
}

static void grow(Table *table)
{
    Slot *old = table->slots;
    size_t old_size = table->mask + 1;
    table->slots = allocate(2 * old_size, sizeof(Slot));
    table->mask = 2 * old_size - 1;
    for (size_t i = 0; i < old_size; i++)
        if (old[i].key != 0)
            *probe(table, old[i].key) = old[i];
    free(old);
}

static void deposit(Table *table, uint32_t key, uint32_t amount)
{
    if (4 * table->used >= 3 * table->mask)
        grow(table);
    Slot *slot = probe(table, key);
    if (slot->key == 0) {
        slot->key = key;
        table->used++;
    }
    slot->value += amount;
}

/* Removes `key`, shifts later entries into the gap and returns the balance. */
static uint32_t close_account(Table *table, uint32_t key)
{
    Slot *slot = probe(table, key);
    if (slot->key == 0)
        return 0;
    uint32_t balance = slot->value;
    size_t gap = slot - table->slots, mask = table->mask;
    for (size_t i = (gap + 1) & mask; table->slots[i].key != 0; i = (i + 1) & mask) {
        size_t home = home_of(table, table->slots[i].key);
        if (((i - home) & mask) >= ((i - gap) & mask)) {
            table->slots[gap] = table->slots[i];
            gap = i;
        }
    }
    table->slots[gap] = (Slot){0, 0};
    table->used--;
    return balance;
}

int main(int argc, char **argv)
{
    int operations = int_arg(argc, argv, 1, 1, 1000000000);
    int accounts = int_arg(argc, argv, 2, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 3);

    Table table = {allocate(16, sizeof(Slot)), 15, 0};
    uint64_t seen = 0, paid_out = 0;
    for (int i = 0; i < operations; i++) {
        uint32_t key = 1 + rng_below(&rng, accounts);
        if (i % 4 == 1)
            seen += probe(&table, key)->value;
        else if (i % 4 == 3)
            paid_out += close_account(&table, key);
        else
            deposit(&table, key, i % 1000);
    }
    printf("%zu accounts open\n", table.used);
    print_checksum(mix_bytes(mix(seen, paid_out), table.slots, (table.mask + 1) * sizeof(Slot)));
    free(table.slots);
    return 0;
}
