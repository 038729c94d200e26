
#include <stdio.h>
#include <stdlib.h>
unsigned sum(unsigned);
int other(int);
int main(int argc, char **argv) {
    printf("%u\n", argc > 2 ? other(atoi(argv[1])) : sum(atoi(argv[1])));
    return 0;
}
