#include "words.h"

#include <stdio.h>

static int is_letter(int character)
{
    return (unsigned)((character | 32) - 'a') < 26;
}

/* Reads the next word in lower case, and returns 0 at the end of the text. */
int scan_word(struct text *text, struct word *word)
{
    int character;
    do character = text_next(text);
    while (character != EOF && !is_letter(character));
    for (word->length = 0; is_letter(character); character = text_next(text))
        if (word->length < sizeof word->letters) word->letters[word->length++] = character | 32;
    return word->length > 0;
}
