/* Packs and unpacks blocks of skewed bytes, each with a Huffman code of its own.
   Arguments: block size, skew, blocks, seed. */
#include "../common.h"
#include "huffman.h"

int main(int argc, char **argv)
{
    int size = int_arg(argc, argv, 1, 1, MAX_BLOCK);
    int skew = int_arg(argc, argv, 2, 1, 8);
    int blocks = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    uint8_t *data = allocate(2 * size, 1), *packed = allocate(size, 4), *copy = allocate(size, 1);
    for (int i = 0; i < 2 * size; i++)
        data[i] = rng_below(&rng, SYMBOLS >> rng_below(&rng, skew));

    uint64_t sum = 0;
    while (blocks--) {
        const uint8_t *block = data + rng_below(&rng, size);
        Code code;
        code_build(&code, block, size);
        sum = mix_bytes(sum, packed, huffman_pack(&code, block, size, packed));
        huffman_unpack(&code, packed, copy, size);
        if (memcmp(block, copy, size) != 0)
            fail("the block came back changed");
    }
    print_checksum(sum);

    free(data);
    free(packed);
    free(copy);
    return 0;
}
