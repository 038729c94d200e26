/* Estimates motion between video frames by sums of absolute differences over blocks.
   Arguments: blocks across, blocks down, block size, search range, frames, seed. */
#include <limits.h>

#include "../common.h"

typedef struct {
    int across, down, block, range;
    int stride, rows; /* these include a margin of `range` pixels all round */
} Format;

static unsigned absolute_error(const uint8_t *a, const uint8_t *b, int size, int stride)
{
    unsigned total = 0;
    for (int y = 0; y < size; y++, a += stride, b += stride)
        for (int x = 0; x < size; x++)
            total += abs(a[x] - b[x]);
    return total;
}

static int64_t residual_variance(const uint8_t *a, const uint8_t *b, int size, int stride)
{
    int total = 0, squares = 0;
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++) {
            int error = a[y * stride + x] - b[y * stride + x];
            total += error;
            squares += error * error;
        }
    return squares - (int64_t)total * total / (size * size);
}

static int best_offset(const Format *format, const uint8_t *block, const uint8_t *reference)
{
    unsigned lowest = UINT_MAX;
    int best = 0;
    for (int dy = -format->range; dy <= format->range; dy++)
        for (int dx = -format->range; dx <= format->range; dx++) {
            int offset = dy * format->stride + dx;
            unsigned cost = 2 * (abs(dx) + abs(dy)) +
                            absolute_error(block, reference + offset, format->block,
                                           format->stride);
            if (cost < lowest) {
                lowest = cost;
                best = offset;
            }
        }
    return best;
}

static void pan(const Format *format, const uint8_t *old, uint8_t *frame, Rng *rng)
{
    int size = format->stride * format->rows;
    int source = rng_below(rng, format->range) * format->stride;
    source += rng_below(rng, format->range);
    for (int i = 0; i < size; i++) {
        frame[i] = old[source] ^ (rng_next(rng) & 3);
        if (++source == size)
            source = 0;
    }
}

int main(int argc, char **argv)
{
    Format format;
    format.across = int_arg(argc, argv, 1, 1, 200);
    format.down = int_arg(argc, argv, 2, 1, 200);
    format.block = int_arg(argc, argv, 3, 2, 64);
    format.range = int_arg(argc, argv, 4, 1, 64);
    int frames = int_arg(argc, argv, 5, 1, 100000);
    Rng rng = rng_arg(argc, argv, 6);

    format.stride = format.across * format.block + 2 * format.range;
    format.rows = format.down * format.block + 2 * format.range;
    int size = format.stride * format.rows;
    uint8_t *old = allocate(size, 1), *frame = allocate(size, 1);
    for (int i = 1; i < size; i++)
        old[i] = (3 * old[i - 1] + rng_below(&rng, 256)) / 4;

    uint64_t sum = 0;
    while (frames--) {
        pan(&format, old, frame, &rng);
        for (int row = 0; row < format.down; row++)
            for (int column = 0; column < format.across; column++) {
                int at = (row * format.block + format.range) * format.stride +
                         column * format.block + format.range;
                int match = at + best_offset(&format, frame + at, old + at);
                sum = mix(sum, match);
                sum = mix(sum, residual_variance(frame + at, old + match, format.block,
                                                 format.stride));
            }
        memcpy(old, frame, size);
    }
    print_checksum(sum);

    free(old);
    free(frame);
    return 0;
}
