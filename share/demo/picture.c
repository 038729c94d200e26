#include "picture.h"

#include <stdio.h>
#include <stdlib.h>

struct picture picture_new(int width, int height)
{
    struct picture picture = {width, height, calloc(width, height)};
    if (!picture.pixels) {
        perror("sketch");
        exit(1);
    }
    return picture;
}

/* Rings with some grain, in place of a photograph. */
void picture_paint_scene(struct picture picture, unsigned seed)
{
    for (int y = 0; y < picture.height; y++)
        for (int x = 0; x < picture.width; x++) {
            seed = seed * 69069u + 1u;
            picture.pixels[y * picture.width + x] = (x * x + y * y) / 700 % 7 * 32 + (seed >> 28);
        }
}

unsigned long picture_checksum(struct picture picture)
{
    unsigned long sum = 0;
    for (int i = 0; i < picture.width * picture.height; i++)
        sum = sum * 31 + picture.pixels[i];
    return sum;
}
