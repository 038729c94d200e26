/* words ROUNDS reads a text of one megabyte so many times, and finds its commonest word. */
#include "words.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const struct text book = text_invent(1 << 20, 1);
    for (int rounds = argc > 1 ? atoi(argv[1]) : 30; rounds > 0; rounds--) {
        struct text text = book;
        struct word word;
        while (scan_word(&text, &word)) table_count(&word);
    }
    const struct entry *best = table_commonest();
    printf("%.*s: %lu times\n", (int)best->word.length, best->word.letters, best->count);
    return 0;
}
