#include "words.h"

#include <assert.h>
#include <string.h>

int main(void)
{
    const char *letters = "To be, or not to be: to ask.";
    struct text text = {letters, letters + strlen(letters)};
    struct word word;
    while (scan_word(&text, &word)) table_count(&word);
    const struct entry *best = table_commonest();
    assert(best->count == 3 && !memcmp(best->word.letters, "to", best->word.length));
    return 0;
}
