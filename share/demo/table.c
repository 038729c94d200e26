#include "words.h"

enum { SLOTS = 1 << 12 }; /* far more than the text has words */
static struct entry slots[SLOTS];

static int is_same(const struct word *one, const struct word *other)
{
    size_t same = 0;
    while (same < one->length && one->letters[same] == other->letters[same]) same++;
    return same == one->length && same == other->length;
}

void table_count(const struct word *word)
{
    unsigned hash = 0;
    for (size_t at = 0; at < word->length; at++) hash = hash * 31 + word->letters[at];
    while (slots[hash % SLOTS].count && !is_same(word, &slots[hash % SLOTS].word)) hash++;
    if (!slots[hash % SLOTS].count++) slots[hash % SLOTS].word = *word;
}

const struct entry *table_commonest(void)
{
    const struct entry *best = slots;
    for (const struct entry *each = slots; each < slots + SLOTS; each++)
        if (each->count > best->count) best = each;
    return best;
}
