/* Sends messages in several scripts through UTF-8 and base 64, and back.
   Arguments: longest message, per cent of words beyond ASCII, messages, seed. */
#include "../common.h"
#include "transcode.h"

enum { POOL = 200000 };

static void write_words(uint32_t *points, int foreign, Rng *rng)
{
    static const uint32_t scripts[] = {0x3b1, 0x430, 0x915, 0x4e00, 0x1f600};
    uint32_t first = 'a';
    for (int i = 0; i < POOL; i++) {
        if (rng_below(rng, 7) == 0) {
            points[i] = ' ';
            first = rng_below(rng, 100) < foreign ? scripts[rng_below(rng, 5)] : 'a';
        } else {
            points[i] = first + rng_below(rng, 24);
        }
    }
}

int main(int argc, char **argv)
{
    int longest = int_arg(argc, argv, 1, 1, POOL / 2);
    int foreign = int_arg(argc, argv, 2, 0, 100);
    int messages = int_arg(argc, argv, 3, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 4);

    uint32_t *pool = allocate(POOL, sizeof *pool), *copy = allocate(longest, sizeof *copy);
    uint8_t *bytes = allocate(longest, 4);
    char *armoured = allocate(longest + 1, 6);
    write_words(pool, foreign, &rng);

    uint64_t sum = 0;
    while (messages--) {
        const uint32_t *message = pool + rng_below(&rng, POOL - longest);
        size_t count = 1 + rng_below(&rng, longest);
        size_t length = base64_encode(bytes, utf8_encode(message, count, bytes), armoured);
        size_t size = base64_decode(armoured, length, bytes);
        if (size == INVALID || utf8_decode(bytes, size, copy) != count ||
            memcmp(message, copy, count * sizeof *copy) != 0)
            fail("the message came back changed");
        sum = mix_bytes(sum, armoured, length);
    }
    print_checksum(sum);

    free(pool);
    free(copy);
    free(bytes);
    free(armoured);
    return 0;
}
