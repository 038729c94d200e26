/* make_images WIDTH HEIGHT SEED QUALITY NAME writes a photograph-like NAME.png, .jpg and .rgb. */
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    int width = atoi(argv[1]), height = atoi(argv[2]), seed = atoi(argv[3]);
    unsigned char *pixels = malloc((size_t)width * height * 3), *next = pixels;
    unsigned state = seed;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            /* Smooth light, objects with hard edges, and a sensor's grain. */
            int object = (int)(3 * sin(x * 0.011 + seed) + 3 * cos(y * 0.014 - x * 0.003 * seed));
            for (int channel = 0; channel < 3; channel++) {
                state = state * 1664525u + 1013904223u;
                double light = 50 * sin(x * 0.02 * (1 + object % 3) + channel) * cos(y * 0.017 + seed);
                *next++ = (unsigned char)(125 + light + 11 * object + (state >> 29));
            }
        }
    char png[256], jpg[256], rgb[256];
    snprintf(png, sizeof png, "%s.png", argv[5]);
    snprintf(jpg, sizeof jpg, "%s.jpg", argv[5]);
    snprintf(rgb, sizeof rgb, "%s.rgb", argv[5]);
    FILE *raw = fopen(rgb, "wb");
    int written = raw && fwrite(pixels, next - pixels, 1, raw) && fclose(raw) == 0 &&
                  stbi_write_png(png, width, height, 3, pixels, width * 3) &&
                  stbi_write_jpg(jpg, width, height, 3, pixels, atoi(argv[4]));
    free(pixels);
    return !written;
}
