#ifndef PICTURE_H
#define PICTURE_H

struct picture {
    int width, height;
    unsigned char *pixels;
};

struct picture picture_new(int width, int height);
void picture_paint_scene(struct picture picture, unsigned seed);
unsigned long picture_checksum(struct picture picture);

void soften(struct picture to, struct picture from);
void trace_edges(struct picture to, struct picture from);
void blend(struct picture to, struct picture from, int share_of_256);

#endif
