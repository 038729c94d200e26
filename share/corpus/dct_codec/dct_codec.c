/* Codes 8 x 8 image tiles with a fixed-point DCT, quantisation and zero runs, and decodes them.
   Arguments: tiles, coarseness, noise, passes, seed. */
#include "../common.h"

enum { N = 8, AREA = N * N, ONE = 1024 };

typedef struct {
    uint8_t zeros;
    int16_t level;
} Run;

static int basis[N][N], inverse_basis[N][N];
static uint8_t zigzag[AREA];

static void make_tables(void)
{
    static const int half_cosine[9] = {512, 502, 473, 426, 362, 284, 196, 100, 0};
    for (int u = 0; u < N; u++)
        for (int x = 0; x < N; x++) {
            int angle = u * (2 * x + 1) % 32;
            if (angle > 16)
                angle = 32 - angle;
            int value = angle > 8 ? -half_cosine[16 - angle] : half_cosine[angle];
            basis[u][x] = inverse_basis[x][u] = u ? value : half_cosine[4];
        }
    for (int diagonal = 0, at = 0; diagonal < 2 * N - 1; diagonal++)
        for (int k = 0; k <= diagonal; k++) {
            int row = diagonal % 2 ? k : diagonal - k, column = diagonal - row;
            if (row < N && column < N)
                zigzag[at++] = row * N + column;
        }
}

/* Transforms the rows and transposes, so two calls make the 2-D transform. */
static void transform(int matrix[N][N], const int16_t *in, int16_t *out)
{
    for (int row = 0; row < N; row++)
        for (int u = 0; u < N; u++) {
            int total = 0;
            for (int x = 0; x < N; x++)
                total += matrix[u][x] * in[row * N + x];
            out[u * N + row] = total / ONE;
        }
}

static int encode_tile(const uint8_t *pixels, const int *steps, Run *runs)
{
    int16_t block[AREA], half[AREA];
    for (int i = 0; i < AREA; i++)
        block[i] = pixels[i] - 128;
    transform(basis, block, half);
    transform(basis, half, block);
    int count = 0, zeros = 0;
    for (int k = 0; k < AREA; k++) {
        int level = block[zigzag[k]] / steps[k];
        if (level) {
            runs[count++] = (Run){zeros, level};
            zeros = 0;
        } else {
            zeros++;
        }
    }
    return count;
}

static void decode_tile(const Run *runs, int count, const int *steps, uint8_t *pixels)
{
    int16_t block[AREA] = {0}, half[AREA];
    for (int i = 0, k = 0; i < count; i++, k++) {
        k += runs[i].zeros;
        block[zigzag[k]] = runs[i].level * steps[k];
    }
    transform(inverse_basis, block, half);
    transform(inverse_basis, half, block);
    for (int i = 0; i < AREA; i++) {
        int value = block[i] + 128;
        pixels[i] = value < 0 ? 0 : value > 255 ? 255 : value;
    }
}

int main(int argc, char **argv)
{
    int tiles = int_arg(argc, argv, 1, 1, 1000000);
    int coarseness = int_arg(argc, argv, 2, 1, 100);
    int noise = int_arg(argc, argv, 3, 1, 128);
    int passes = int_arg(argc, argv, 4, 1, 100000);
    Rng rng = rng_arg(argc, argv, 5);

    make_tables();
    uint8_t (*image)[AREA] = allocate(tiles, sizeof *image);
    for (int tile = 0; tile < tiles; tile++) {
        int slope = rng_below(&rng, 16);
        for (int i = 0; i < AREA; i++)
            image[tile][i] = i % N * slope + i / N * (16 - slope) + rng_below(&rng, noise);
    }

    uint64_t sum = 0;
    while (passes--) {
        int steps[AREA];
        for (int k = 0; k < AREA; k++)
            steps[k] = 2 + coarseness * k / 16 + rng_below(&rng, 4);
        for (int tile = 0; tile < tiles; tile++) {
            Run runs[AREA];
            uint8_t decoded[AREA];
            int count = encode_tile(image[tile], steps, runs);
            decode_tile(runs, count, steps, decoded);
            sum = mix_bytes(mix(sum, count), decoded, AREA);
        }
    }
    print_checksum(sum);
    free(image);
    return 0;
}
