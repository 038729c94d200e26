#include "picture.h"

#include <stdlib.h>

void soften(struct picture to, struct picture from)
{
    int w = from.width;
    for (int y = 1; y < from.height - 1; y++) {
        const unsigned char *in = from.pixels + y * w;
        unsigned char *out = to.pixels + y * w;
        for (int x = 1; x < w - 1; x++)
            out[x] = (4 * in[x] + in[x - 1] + in[x + 1] + in[x - w] + in[x + w] + 4) / 8;
    }
}

void trace_edges(struct picture to, struct picture from)
{
    int w = from.width;
    for (int y = 1; y < from.height - 1; y++) {
        const unsigned char *in = from.pixels + y * w;
        unsigned char *out = to.pixels + y * w;
        for (int x = 1; x < w - 1; x++) {
            int slope = abs(in[x + 1] - in[x - 1]) + abs(in[x + w] - in[x - w]);
            out[x] = slope > 63 ? 0 : 255 - 4 * slope;
        }
    }
}

void blend(struct picture to, struct picture from, int share_of_256)
{
    for (int i = 0; i < to.width * to.height; i++)
        to.pixels[i] = (from.pixels[i] * share_of_256 + to.pixels[i] * (256 - share_of_256)) >> 8;
}
