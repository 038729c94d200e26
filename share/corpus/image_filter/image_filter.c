/* Repeatedly blurs, sharpens, edge-shades, equalises and dithers an 8-bit greyscale image.
   Arguments: width, height, passes, seed. */
#include "../common.h"

typedef struct {
    int width, height;
    uint8_t *pixels;
} Image;

static const int blur_kernel[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};

static uint8_t clamp_byte(int value)
{
    return value < 0 ? 0 : value > 255 ? 255 : value;
}

static void convolve(const Image *in, Image *out, const int kernel[3][3], int shift)
{
    int width = in->width, height = in->height;
    for (int y = 1; y < height - 1; y++) {
        for (int x = 1; x < width - 1; x++) {
            int total = 0;
            for (int k = 0; k < 3; k++) {
                const uint8_t *p = in->pixels + (y + k - 1) * width + x;
                total += kernel[k][0] * p[-1] + kernel[k][1] * p[0] + kernel[k][2] * p[1];
            }
            out->pixels[y * width + x] = clamp_byte(total >> shift);
        }
    }
}

static void unsharp_mask(uint8_t *pixels, const uint8_t *blurred, int count, int amount)
{
    for (int i = 0; i < count; i++)
        pixels[i] = clamp_byte(blurred[i] + (pixels[i] - blurred[i]) * amount / 16);
}

static void shade_edges(const uint8_t *in, uint8_t *out, int width, int height)
{
    for (int y = 1; y < height - 1; y++) {
        const uint8_t *row = in + y * width;
        for (int x = 1; x < width - 1; x++) {
            int slope = abs(row[x + 1] - row[x - 1]) + abs(row[x + width] - row[x - width]);
            out[y * width + x] = clamp_byte(row[x] + 2 - slope / 8);
        }
    }
}

static void equalise(uint8_t *pixels, int count)
{
    int histogram[256] = {0};
    uint8_t curve[256];
    for (int i = 0; i < count; i++)
        histogram[pixels[i]]++;
    int64_t darker = 0;
    for (int level = 0; level < 256; level++) {
        darker += histogram[level];
        curve[level] = (uint8_t)(darker * 255 / count);
    }
    for (int i = 0; i < count; i++)
        pixels[i] = curve[pixels[i]];
}

/* Rounds to multiples of `step` and passes each rounding error to the right and downwards. */
static void dither(uint8_t *pixels, int width, int height, int step)
{
    for (int y = 0; y < height - 1; y++) {
        uint8_t *row = pixels + y * width;
        int carried = 0;
        for (int x = 0; x < width; x++) {
            int wanted = row[x] + carried;
            uint8_t shown = clamp_byte((wanted + step / 2) / step * step);
            row[x] = shown;
            carried = (wanted - shown) / 2;
            row[x + width] = clamp_byte(row[x + width] + carried);
        }
    }
}

static Image new_image(int width, int height)
{
    Image image = {width, height, allocate(width, height)};
    return image;
}

int main(int argc, char **argv)
{
    int width = int_arg(argc, argv, 1, 3, 8000);
    int height = int_arg(argc, argv, 2, 3, 8000);
    int passes = int_arg(argc, argv, 3, 1, 10000);
    Rng rng = rng_arg(argc, argv, 4);

    Image image = new_image(width, height);
    Image blurred = new_image(width, height);
    Image shaded = new_image(width, height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            image.pixels[y * width + x] = (x / 24 + y / 16) % 4 * 50 + rng_below(&rng, 40);

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        convolve(&image, &blurred, blur_kernel, 4);
        unsharp_mask(image.pixels, blurred.pixels, width * height, 14 + pass % 8);
        shade_edges(image.pixels, shaded.pixels, width, height);
        equalise(shaded.pixels, width * height);
        dither(shaded.pixels, width, height, 5 + pass % 12);
        sum = mix_bytes(sum, shaded.pixels, (size_t)width * height);
        Image spare = image;
        image = shaded;
        shaded = spare;
    }
    print_checksum(sum);

    free(image.pixels);
    free(blurred.pixels);
    free(shaded.pixels);
    return 0;
}
