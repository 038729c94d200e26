#include "words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Words of two syllables, in place of a book. */
struct text text_invent(size_t size, unsigned seed)
{
    static const char *const syllables[] = {"ban", "tor", "mil", "Sun", "ket", "low", "der", "pin"};
    char *start = malloc(size + 8), *at = start;
    if (!start) {
        perror("words");
        exit(1);
    }
    while (at < start + size) {
        seed = seed * 69069u + 1u;
        memcpy(at, syllables[seed >> 29], 3);
        memcpy(at + 3, syllables[seed >> 26 & 7], 3);
        at[6] = seed >> 20 & 15 ? ' ' : '\n';
        at += 7;
    }
    return (struct text){start, at};
}

int text_next(struct text *text)
{
    return text->at < text->end ? *text->at++ : EOF;
}
