#ifndef WORDS_H
#define WORDS_H

#include <stddef.h>

struct text {
    const char *at, *end;
};

struct word {
    char letters[16];
    size_t length;
};

struct entry {
    struct word word;
    unsigned long count;
};

struct text text_invent(size_t size, unsigned seed);
int text_next(struct text *text);

int scan_word(struct text *text, struct word *word);

void table_count(const struct word *word);
const struct entry *table_commonest(void);

#endif
