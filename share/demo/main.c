/* sketch ROUNDS turns a picture, a little more in each round, into a pencil drawing. */
#include "picture.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 60;
    struct picture drawing = picture_new(800, 600);
    struct picture soft = picture_new(800, 600);
    struct picture edges = picture_new(800, 600);
    picture_paint_scene(drawing, 1);
    for (int round = 0; round < rounds; round++) {
        soften(soft, drawing);
        trace_edges(edges, soft);
        blend(drawing, edges, 8 + round % 5);
    }
    printf("checksum after %d rounds: %lx\n", rounds, picture_checksum(drawing));
    return 0;
}
