#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    size_t usable = 0;
    for (int i = 0; i < 20000; i++) usable = malloc_usable_size(malloc(1));
    return printf("%zu %g\n", usable, strtod(argc > 1 ? argv[1] : "0.5", NULL)) < 0;
}
