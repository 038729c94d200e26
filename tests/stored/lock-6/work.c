#include "work.h"

unsigned rare(unsigned s) { return s ^ 5; }
unsigned usual(unsigned s) { return s * 3 + 1; }

__attribute__((noinline)) unsigned work(unsigned rounds, step *steps)
{
    unsigned s = 1;
    for (unsigned i = 0; i < rounds; i++) {
        step next = steps[i % 100 == 0];
        s = next(s);
        if (s == 77)
            s = rare(i);
    }
    return s;
}
