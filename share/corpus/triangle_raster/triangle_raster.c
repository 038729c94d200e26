/* Draws textured, partly translucent triangles into a frame with a depth buffer.
   Arguments: width, height, reach of a triangle, triangles, seed. */
#include "../common.h"

enum { TEXTURE = 64, PER_FRAME = 2000 };

typedef struct {
    uint8_t red, green, blue, alpha;
} Colour;

typedef struct {
    int x, y;
    float depth, u, v;
} Vertex;

typedef struct {
    int width, height;
    Colour *pixels;
    float *depths;
} Frame;

static Colour texture[TEXTURE][TEXTURE];

static int least(int a, int b) { return a < b ? a : b; }
static int most(int a, int b) { return a > b ? a : b; }

static int edge(const Vertex *from, const Vertex *to, int x, int y)
{
    return (to->x - from->x) * (y - from->y) - (to->y - from->y) * (x - from->x);
}

static Colour blend(Colour over, Colour under)
{
    int rest = 255 - over.alpha;
    under.red = (over.red * over.alpha + under.red * rest) / 255;
    under.green = (over.green * over.alpha + under.green * rest) / 255;
    under.blue = (over.blue * over.alpha + under.blue * rest) / 255;
    return under;
}

static void draw(Frame *frame, const Vertex *a, const Vertex *b, const Vertex *c)
{
    int area = edge(a, b, c->x, c->y);
    if (area <= 0) {
        if (area < 0)
            draw(frame, a, c, b);
        return;
    }
    int left = most(0, least(a->x, least(b->x, c->x)));
    int top = most(0, least(a->y, least(b->y, c->y)));
    int right = least(frame->width - 1, most(a->x, most(b->x, c->x)));
    int bottom = least(frame->height - 1, most(a->y, most(b->y, c->y)));
    float scale = 1.0f / area;
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            int wa = edge(b, c, x, y), wb = edge(c, a, x, y), wc = area - wa - wb;
            if ((wa | wb | wc) < 0)
                continue;
            int at = y * frame->width + x;
            float depth = scale * (wa * a->depth + wb * b->depth + wc * c->depth);
            if (depth >= frame->depths[at])
                continue;
            int u = scale * (wa * a->u + wb * b->u + wc * c->u);
            int v = scale * (wa * a->v + wb * b->v + wc * c->v);
            Colour texel = texture[v % TEXTURE][u % TEXTURE];
            if (texel.alpha == 255) {
                frame->pixels[at] = texel;
                frame->depths[at] = depth;
            } else {
                frame->pixels[at] = blend(texel, frame->pixels[at]);
            }
        }
}

int main(int argc, char **argv)
{
    Frame frame;
    frame.width = int_arg(argc, argv, 1, 1, 4000);
    frame.height = int_arg(argc, argv, 2, 1, 4000);
    int reach = int_arg(argc, argv, 3, 1, 4000);
    int triangles = int_arg(argc, argv, 4, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 5);

    int count = frame.width * frame.height;
    frame.pixels = allocate(count, sizeof(Colour));
    frame.depths = allocate(count, sizeof(float));
    for (int v = 0; v < TEXTURE; v++)
        for (int u = 0; u < TEXTURE; u++)
            texture[v][u] = (Colour){4 * u, 4 * v, rng_below(&rng, 256), (u ^ v) & 32 ? 255 : 90};

    uint64_t sum = 0;
    for (; triangles > 0; triangles -= PER_FRAME) {
        for (int i = 0; i < count; i++)
            frame.depths[i] = 1.0f;
        for (int i = 0; i < least(triangles, PER_FRAME); i++) {
            int x = rng_below(&rng, frame.width), y = rng_below(&rng, frame.height);
            Vertex corners[3];
            for (int k = 0; k < 3; k++) {
                corners[k].x = x + rng_below(&rng, 2 * reach) - reach;
                corners[k].y = y + rng_below(&rng, 2 * reach) - reach;
                corners[k].depth = rng_unit(&rng);
                corners[k].u = k == 1 ? 2 * TEXTURE : 0;
                corners[k].v = k == 2 ? 2 * TEXTURE : 0;
            }
            draw(&frame, &corners[0], &corners[1], &corners[2]);
        }
        sum = mix_bytes(sum, frame.pixels, count * sizeof(Colour));
    }
    print_checksum(sum);

    free(frame.pixels);
    free(frame.depths);
    return 0;
}
