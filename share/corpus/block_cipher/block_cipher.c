/* Encrypts a buffer in chained mode with a toy substitute-and-rotate cipher under a
   series of keys, each derived from the last ciphertext. Arguments: blocks, rounds, keys, seed. */
#include "../common.h"

#define BLOCK 4 /* in 32-bit words */
#define MAX_ROUNDS 32

static uint8_t substitution[256];
static uint32_t round_keys[MAX_ROUNDS][BLOCK];

static void shuffle_substitution(Rng *rng)
{
    for (int i = 0; i < 256; i++) {
        int j = rng_below(rng, i + 1);
        substitution[i] = substitution[j];
        substitution[j] = (uint8_t)i;
    }
}

static uint32_t rotate(uint32_t word, int bits)
{
    return (word << bits) | (word >> (32 - bits));
}

static uint32_t substitute(uint32_t word)
{
    uint32_t result = 0;
    for (int shift = 0; shift < 32; shift += 8)
        result |= (uint32_t)substitution[(word >> shift) & 255] << shift;
    return result;
}

static void expand_key(const uint32_t *key, int rounds)
{
    memcpy(round_keys[0], key, sizeof round_keys[0]);
    for (int r = 1; r < rounds; r++)
        for (int i = 0; i < BLOCK; i++)
            round_keys[r][i] = rotate(substitute(round_keys[r - 1][(i + 1) % BLOCK]), 3) ^ r;
}

static void encrypt_block(uint32_t *block, int rounds)
{
    uint32_t a = block[0], b = block[1], c = block[2], d = block[3];
    for (int r = 0; r < rounds; r++) {
        const uint32_t *key = round_keys[r];
        a += rotate(substitute(b ^ key[0]), 5);
        c += rotate(substitute(d ^ key[1]), 11);
        b = rotate(b + key[2], 17) ^ c;
        d = rotate(d + key[3], 23) ^ a;
    }
    block[0] = a;
    block[1] = b;
    block[2] = c;
    block[3] = d;
}

static void encrypt_chained(uint32_t *data, int blocks, int rounds)
{
    static const uint32_t initial[BLOCK] = {0};
    const uint32_t *previous = initial;
    for (int b = 0; b < blocks; b++, data += BLOCK) {
        for (int i = 0; i < BLOCK; i++)
            data[i] ^= previous[i];
        encrypt_block(data, rounds);
        previous = data;
    }
}

int main(int argc, char **argv)
{
    int blocks = int_arg(argc, argv, 1, 1, 1000000);
    int rounds = int_arg(argc, argv, 2, 1, MAX_ROUNDS);
    int keys = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    uint32_t *data = allocate(blocks, BLOCK * sizeof *data);
    for (int i = 0; i < blocks * BLOCK; i++)
        data[i] = rng_next(&rng);
    shuffle_substitution(&rng);

    for (int k = 0; k < keys; k++) {
        expand_key(data + (blocks - 1) * BLOCK, rounds);
        encrypt_chained(data, blocks, rounds);
    }
    print_checksum(mix_bytes(0, data, blocks * BLOCK * sizeof *data));
    free(data);
    return 0;
}
