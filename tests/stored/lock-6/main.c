#include <stdio.h>
#include "work.h"
int main(int argc, char **argv) {
    step steps[] = {argc > 1 ? rare : usual, rare};
    printf("%u\n", work(3000000, steps));
    return 0;
}
